"""The Hungarian and motion trackers, and gap interpolation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop_models.tracking.interface import DetectedObject
from maskloop_models.tracking.postprocessing import interpolate_gaps, remove_short_tracks
from maskloop_models.tracking.trackers.hungarian import AssociationThresholds, HungarianTracker
from maskloop_models.tracking.trackers.motion import MotionTracker

HEIGHT, WIDTH, PAN_SPEED = 96, 256, 8
TEXTURE = gaussian_filter(np.random.default_rng(0).random((HEIGHT, WIDTH)), 2)
TEXTURE = np.repeat(np.interp(TEXTURE, (TEXTURE.min(), TEXTURE.max()), (0, 255)).astype(np.uint8)[..., None], 3, 2)
PANNING_SOURCE = FrameSource("panning", HEIGHT, WIDTH, lambda frame: np.roll(TEXTURE, PAN_SPEED * frame, 1))


def make_detection(frame, x, appearance_index=0, score=0.95, width=20, class_name="car"):
    box = Box(x, 30, x + width, 60)
    return DetectedObject(
        frame, box, score, class_name, Mask.from_box(box, HEIGHT, WIDTH), np.eye(3, dtype="f")[appearance_index]
    )


def has_expected_tracks(tracker, *expected_tracks, frames=None):
    """Return whether `tracker` produces exactly `expected_tracks` from their detections."""
    all_detections = [detection for track in expected_tracks for detection in track]
    frames = frames or range(max(detection.frame for detection in all_detections) + 1)
    tracks = tracker.associate_detections(
        {frame: [detection for detection in all_detections if detection.frame == frame] for frame in frames},
        PANNING_SOURCE,
    )
    return set(map(tuple, tracks)) == set(map(tuple, expected_tracks))


@pytest.mark.parametrize(
    ("mechanism", "distance"), [("association", 0.5), ("mask-iou", 0.6), ("box-iou", 0.6), ("box-centre", 0.1)]
)
def test_each_mechanism_bridges_gaps_up_to_its_limit(mechanism, distance):
    # The objects move by their width per frame, so the IoU mechanisms match them only after flow warping.
    first = [make_detection(frame, 40 + PAN_SPEED * frame, 0, width=PAN_SPEED) for frame in (0, 1, 4, 5)]
    second = [make_detection(frame, 140 + PAN_SPEED * frame, 1, width=PAN_SPEED) for frame in range(6)]
    assert has_expected_tracks(
        HungarianTracker(mechanism, {"car": AssociationThresholds(0.5, distance, 2)}), first, second
    )
    assert has_expected_tracks(
        HungarianTracker(mechanism, {"car": AssociationThresholds(0.5, distance, 1)}), first[:2], first[2:], second
    )


def test_matching_is_globally_optimal_and_per_class():
    # Greedily, the second would take the detection at 52, and the first would get none.
    first, second = [make_detection(0, 40), make_detection(1, 52)], [make_detection(0, 60), make_detection(1, 70)]
    pedestrian = [make_detection(1, 40, class_name="pedestrian")]
    thresholds = AssociationThresholds(0.5, 0.09, 0)
    assert has_expected_tracks(
        HungarianTracker("box-centre", {"car": thresholds, "pedestrian": thresholds}), first, second, pedestrian
    )
    assert not HungarianTracker("box-centre", {"car": thresholds}).associate_detections(
        {0: [make_detection(0, 0, score=0.4)]}, PANNING_SOURCE
    )


def test_motion_preserves_identities_through_a_crossing():
    frames = [frame for frame in range(21) if not 8 <= frame <= 12]
    assert has_expected_tracks(
        MotionTracker(),
        [make_detection(frame, 40 + 6 * frame) for frame in frames],
        [make_detection(frame, 160 - 6 * frame) for frame in frames],
    )


def test_a_fast_entry_is_linked_by_backward_extrapolation():
    track = [make_detection(0, 0), *(make_detection(frame, 7 * frame) for frame in range(5, 12))]
    assert has_expected_tracks(MotionTracker(), track)


def test_objects_that_move_by_their_own_width_are_linked_along_the_flow():
    # One object is at the position that the other had three frames earlier.
    first, second = (
        [make_detection(frame, x + PAN_SPEED * frame, width=PAN_SPEED) for frame in range(8)]
        for x in (40, 40 + 3 * PAN_SPEED)
    )
    assert has_expected_tracks(MotionTracker(), first, second)


def test_appearance_separates_consecutive_objects_at_one_position():
    assert has_expected_tracks(
        MotionTracker(),
        [make_detection(frame, 50, 0) for frame in range(5)],
        [make_detection(frame, 50, 1) for frame in range(5, 10)],
    )


def test_a_low_score_detection_fills_a_gap_and_a_duplicate_is_dropped():
    track = [make_detection(frame, 50, score=0.3 if frame == 3 else 0.95) for frame in range(7)]
    detections = {detection.frame: [detection, make_detection(detection.frame, 53, score=0.25)] for detection in track}
    assert MotionTracker().associate_detections(detections, PANNING_SOURCE) == [track]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 60), st.floats(0.01, 1), st.booleans()), max_size=25))
def test_tracks_are_always_well_formed(rows):
    all_detections = [
        make_detection(3 * frame_index, x, score=score, class_name=str(class_flag))
        for frame_index, x, score, class_flag in rows
    ]
    detections = {
        frame: [detection for detection in all_detections if detection.frame == frame] for frame in range(0, 30, 3)
    }
    for tracker in (MotionTracker(), HungarianTracker("box-centre", {"True": AssociationThresholds(0.1, 0.1, 3)})):
        tracks = tracker.associate_detections(detections, PANNING_SOURCE)
        tracked_detections = [detection for track in tracks for detection in track]
        assert len(tracked_detections) == len(set(tracked_detections)) and set(tracked_detections) <= set(
            all_detections
        )
        for track in tracks:
            assert [detection.frame for detection in track] == sorted({detection.frame for detection in track})
            assert len({detection.class_name for detection in track}) == 1


def test_gaps_are_measured_in_frame_indexes_and_short_tracks_are_removed():
    frames = [0, 10, 20, 30, 40, 50, 60, 70]
    interpolated = interpolate_gaps(
        [make_detection(0, 0), make_detection(30, 30), make_detection(70, 70)], frames, max_gap=2
    )
    assert [(detection.frame, round(detection.box.x0), detection.is_interpolated) for detection in interpolated] == [
        *[(0, 0, False), (10, 10, True), (20, 20, True), (30, 30, False), (70, 70, False)]
    ]
    assert remove_short_tracks([interpolated], 3) == [interpolated] and not remove_short_tracks([interpolated], 4)
