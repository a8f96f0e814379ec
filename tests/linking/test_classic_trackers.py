"""The IoU and SORT trackers, assignment, and pre- and post-processing."""

from itertools import chain

import numpy as np
import pytest

from maskloop.boxes import Box
from maskloop_models.tracking.interface import DetectedObject
from maskloop_models.tracking.matching import solve_assignment, solve_greedy_assignment
from maskloop_models.tracking.postprocessing import postprocess_tracks
from maskloop_models.tracking.preprocessing import normalize_scores
from maskloop_models.tracking.trackers.iou import IouTracker
from maskloop_models.tracking.trackers.sort import SortTracker


def make_track(frames, y=0, score=1.0, class_name="car"):
    return [DetectedObject(frame, Box(6 * frame, y, 6 * frame + 20, y + 20), score, class_name) for frame in frames]


def run_tracker(tracker, *tracks):
    return tracker.associate_detections(
        {frame: [detection for detection in chain(*tracks) if detection.frame == frame] for frame in range(30)}, None
    )


@pytest.mark.parametrize("tracker", [IouTracker(), SortTracker()])
def test_adjacent_objects_and_different_classes_get_separate_tracks(tracker):
    tracks = [make_track(range(10)), make_track(range(10), y=15), make_track(range(10, 20), class_name="pedestrian")]
    assert run_tracker(tracker, *tracks) == tracks


def test_sort_extrapolates_velocity_across_a_gap_and_iou_does_not():
    before, after = make_track(range(10)), make_track(range(20, 30))
    assert run_tracker(SortTracker(), before, after) == [before + after]
    assert (
        run_tracker(SortTracker(max_age=9), before, after)
        == run_tracker(IouTracker(), before, after)
        == [before, after]
    )


def test_greedy_assignment_takes_the_best_pair_first():
    affinities = np.array([[3.0, 2], [2, -1]])
    assert (solve_greedy_assignment(affinities), solve_assignment(affinities)) == ([(0, 0)], [(0, 1), (1, 0)])


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.05, 0.05, 0.1, 0.9], [0.05, 0.05, 0.1, 0.9]),
        ([-3, 20, 80, 140], [0, 0.25, 1, 1]),
        ([0.1, 0.2, 0.4], [0.5, 1, 1]),
        ([-1, -1], [1, 1]),
        ([None, 0.2, 0.9], [1, 0.2, 0.9]),
        ([], []),
    ],
)
def test_scores_on_any_scale_are_normalized(scores, expected):
    assert normalize_scores(scores) == pytest.approx(expected)


def test_postprocessing_drops_short_and_low_score_tracks_and_interpolates_gaps():
    (track,) = postprocess_tracks(
        [make_track([0, 1, 2]), make_track(range(9), score=0.4), make_track([0, 1, 5, 6])], range(10)
    )
    assert [(detection.box.x0, detection.is_interpolated) for detection in track] == [
        (6 * frame, 1 < frame < 5) for frame in range(7)
    ]
