"""The zero-shot pre-labeler, its error detection, deduplication and label mapping."""

from dataclasses import replace
from functools import partial

import pytest

from harness.synthetic_clips import MovingShape, render_clip
from maskloop.active_learning.uncertainty import UncertaintyEstimate
from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.formats import read_labels
from maskloop.labels import IGNORE
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import find_frames, read_frame
from maskloop.progress import ignore_progress
from maskloop_models.detection.detector import DEFAULT_DETECTOR
from maskloop_models.detection.label_mapping import build_label_mapping
from maskloop_models.prelabeling import chunking
from maskloop_models.prelabeling.deduplication import merge_duplicate_tracks, suppress_duplicate_masks
from maskloop_models.prelabeling.error_detection import find_track_errors
from maskloop_models.prelabeling.evaluation import evaluate_prelabeler
from maskloop_models.prelabeling.interface import MaskProposal
from maskloop_models.prelabeling.labeled_clips import GroundTruthMask, LabeledClip
from maskloop_models.prelabeling.zero_shot import ZeroShotPrelabeler
from maskloop_models.runtime.hub import resolve_model_directory
from maskloop_models.segmentation.interface import MaskPrediction
from maskloop_models.tracking.appearance import compute_color_histogram
from maskloop_models.tracking.interface import DetectedObject
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.models.projects import ObjectClass, Project
from maskloop_workers.loaders.prelabelers import load_zero_shot_prelabeler

TWO_CARS = [MovingShape("car", 0, (20, 16), (100, 16), 10), MovingShape("car", 0.5, (100, 46), (30, 46), 10)]


def make_detections(clip, frame):
    boxes = {annotation.track_id: Box(*annotation.mask.bounds()) for annotation in clip.masks[frame]}
    image = clip.frame_source.read_frame(frame)
    return {
        track_id: DetectedObject(frame, box, 0.95, "car", embedding=compute_color_histogram(image, box))
        for track_id, box in boxes.items()
    }


def make_proposals(clip, *spans, uncertainty=0.01):
    """Return one track's proposals. Each of `spans` is a ground-truth track ID and the frames that show that object."""
    return [
        MaskProposal(
            make_detections(clip, frame)[track_id],
            clip.masks[frame][track_id - 1].mask,
            UncertaintyEstimate(uncertainty, ""),
        )
        for track_id, frames in spans
        for frame in frames
    ]


class FakeDetectorAndEngine:
    """A detector with one false positive that misses the first car in `missed_frames`, and a ground-truth engine."""

    def __init__(self, clip, missed_frames):
        self.clip, self.missed_frames, self.requested_frames, self.memory_frames = clip, missed_frames, [], set()

    def detect_objects(self, frame_source, frames):
        for frame in frames:
            self.requested_frames.append(frame)
            detections = [
                detection
                for track_id, detection in make_detections(self.clip, frame).items()
                if track_id > 1 or frame not in self.missed_frames
            ]
            false_positive = Box(100, 28, 120, 36)
            yield detections + [
                DetectedObject(
                    frame,
                    false_positive,
                    0.99,
                    "car",
                    embedding=compute_color_histogram(frame_source.read_frame(frame), false_positive),
                )
            ] * (frame == 5)

    def predict_masks(self, track, frames, weights):
        self.memory_frames |= track.manual_masks.keys()
        for frame in frames:
            box = Mask.from_box(track.boxes[frame], track.frame_source.height, track.frame_source.width)
            mask = max((annotation.mask for annotation in self.clip.masks[frame]), key=box.iou)
            yield MaskPrediction(frame, mask if mask.iou(box) else box, None, UncertaintyEstimate(0.01, "looks right"))


def test_missed_detections_are_recovered_and_false_positives_dropped_across_chunks(monkeypatch):
    monkeypatch.setattr(chunking, "CHUNK_FRAME_COUNT", 16)
    monkeypatch.setattr(chunking, "CONTEXT_FRAME_COUNT", 8)
    clip = render_clip("two", TWO_CARS, 60)
    fake = FakeDetectorAndEngine(clip, missed_frames={0, 1, 14, 15, 16, 17, 40, 59})
    (scores,) = evaluate_prelabeler(ZeroShotPrelabeler(fake, fake), [clip]).values()
    assert (scores["sMOTSA"], scores["IDF1"]) == (100, 100)
    assert fake.requested_frames == list(clip.frames) and fake.memory_frames
    fake.requested_frames.clear()
    next(chunking.prelabel_chunks(ZeroShotPrelabeler(fake, fake), clip.frame_source, clip.frames))
    assert len(fake.requested_frames) == 16 + 8  # It never reads further ahead.


def test_fragmentations_switches_and_false_tracks_are_detected():
    clip = render_clip("two", TWO_CARS, 40)

    make_track = partial(make_proposals, clip)

    def find_errors(*tracks):
        candidates = find_track_errors(dict(enumerate(tracks)), clip.frames, set(range(len(tracks))))
        return {
            (candidate.kind, candidate.track_id, candidate.frame, candidate.other_track_id) for candidate in candidates
        }

    first, second, early, late = make_track((1, range(40))), make_track((2, range(40))), range(18), range(20, 40)
    assert not find_errors(first, second)
    assert find_errors(first[:15], first[25:], second) == {("merge", 0, 25, 1)}
    swapped = make_track((1, early), (2, late)), make_track((2, early), (1, late))
    assert find_errors(*swapped) == {("split", 0, 20, None), ("split", 1, 20, None)}
    assert find_errors(first, make_track((2, range(3)), uncertainty=0.5)) == {("delete", 1, 2, None)}

    def move_to_x(x, proposals):
        return [
            proposal._replace(detection=replace(proposal.detection, box=Box(x, 10, x + 20, 30)))
            for proposal in proposals
        ]

    assert find_errors(move_to_x(40, first[:15]), move_to_x(40, first[25:])) == {("merge", 0, 25, 1)}
    assert not find_errors(move_to_x(0, first[:15]), move_to_x(0, first[25:]))  # One leaves, and another enters.


def test_duplicate_tracks_are_merged_but_an_occluded_track_is_not():
    clip = render_clip("two", TWO_CARS, 20)

    make_track = partial(make_proposals, clip)

    def get_deduplicated_frames(*tracks):
        return [
            [proposal.detection.frame for proposal in proposals]
            for proposals in suppress_duplicate_masks(merge_duplicate_tracks(tracks))
        ]

    assert get_deduplicated_frames(make_track((1, range(8, 20))), make_track((1, range(12)))) == [[], list(range(20))]
    passing = make_track((2, range(8)), (1, range(8, 12)), (2, range(12, 20)))
    assert get_deduplicated_frames(make_track((1, range(20))), passing) == [
        list(range(20)),
        [*range(8), *range(12, 20)],
    ]


def test_labels_map_to_classes_by_name_synonym_or_override():
    labels = ["N/A", "person", "car", "truck", "traffic light"]
    assert build_label_mapping(labels, ["Car", "pedestrian", "Traffic_Light"], {"TRUCK": "car"}) == {
        **{"person": "pedestrian", "car": "Car", "truck": "Car", "traffic light": "Traffic_Light"}
    }
    for classes, overrides, message in [
        (["cell"], {}, "knows none of the classes cell"),
        (["car"], {"van": "car"}, "no label 'van'"),
        (["car"], {"truck": "lorry"}, "no class 'lorry'"),
    ]:
        with pytest.raises(InputError, match=message):
            build_label_mapping(labels, classes, overrides)


@pytest.mark.slow
def test_zero_shot_prelabels_of_real_cars_are_accurate(data_directory, real_model, tmp_path):
    try:
        resolve_model_directory(DEFAULT_DETECTOR, ignore_progress)
    except InputError as error:
        pytest.skip(str(error))
    paths, frames = find_frames(data_directory / "kitti" / "images" / "0006"), range(50, 55)
    labels = read_labels(data_directory / "kitti" / "instances_txt" / "0006.txt").labels
    ignore_regions = {label.frame: label.mask for label in labels if label.class_name == IGNORE}
    cars = [label for label in labels if label.class_name == "car"]
    masks = {
        frame: [GroundTruthMask(label.track, "car", label.mask) for label in cars if label.frame == frame]
        for frame in frames
    }
    clip = LabeledClip(
        FrameSource("0006", 192, 640, lambda frame: read_frame(paths[frame])), frames, masks, ignore_regions
    )
    project = Project(classes=[ObjectClass(name="car")])
    app_context = AppContext(Settings(home=tmp_path, model=real_model))
    prelabeler = load_zero_shot_prelabeler(app_context, project, DEFAULT_DETECTOR, {}, None, ignore_progress)
    assert evaluate_prelabeler(prelabeler, [clip])["car"]["sMOTSA"] > 72
