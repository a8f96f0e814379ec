"""Tunes a trained TrackR-CNN's thresholds on the training clips and evaluates it on the held-out clips."""

import math
from collections.abc import Sequence

from maskloop.metrics import MetricScores
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.prelabeling.evaluation import aggregate_scores, evaluate_prelabeler, evaluate_tracks
from maskloop_models.prelabeling.labeled_clips import LabeledClip
from maskloop_models.tracking.interface import DetectionsByFrame
from maskloop_models.trackrcnn.prelabeler import TrackRcnnPrelabeler
from maskloop_models.trackrcnn.threshold_search import tune_thresholds

_MAX_TUNING_FRAMES = 6000  # All of KITTI MOTS's training split.


def detect_objects_in_clips(
    prelabeler: TrackRcnnPrelabeler, clips: Sequence[LabeledClip], progress: ProgressCallback = ignore_progress
) -> list[tuple[LabeledClip, DetectionsByFrame]]:
    """Detect objects in `clips`. Above `_MAX_TUNING_FRAMES` in total, use the same leading fraction of each clip."""
    fraction = min(1, _MAX_TUNING_FRAMES / sum(len(clip.frames) for clip in clips))
    clips = [clip.select_frames(clip.frames[: math.ceil(fraction * len(clip.frames))]) for clip in clips]
    clip_detections: list[tuple[LabeledClip, DetectionsByFrame]] = []
    completed, total = 0, sum(len(clip.frames) for clip in clips)
    for clip in clips:
        detections = {}
        for frame, frame_detections in zip(
            clip.frames, prelabeler.detect_objects(clip.frame_source, clip.frames), strict=True
        ):
            detections[frame] = frame_detections
            progress("Detecting, to tune the thresholds", completed := completed + 1, total)
        clip_detections.append((clip, detections))
    return clip_detections


def tune_thresholds_and_evaluate(
    prelabeler: TrackRcnnPrelabeler,
    training_clips: Sequence[LabeledClip],
    validation_clips: Sequence[LabeledClip],
    progress: ProgressCallback = ignore_progress,
) -> dict[str, MetricScores]:
    """Store thresholds tuned on `training_clips` in the network's config, and return scores on `validation_clips`."""
    network, config = prelabeler.network, prelabeler.network.config
    if config.baseline == "boxes":
        return aggregate_scores(
            evaluate_tracks(clip, prelabeler.segment_ground_truth_boxes(clip).items()) for clip in validation_clips
        )
    thresholds = tune_thresholds(
        detect_objects_in_clips(prelabeler, training_clips, progress), config.classes, config.mechanism, progress
    )
    network.config = config.model_copy(update={"thresholds": thresholds})
    return evaluate_prelabeler(
        prelabeler, validation_clips, lambda _, *counts: progress("Scoring held-out frames", *counts)
    )
