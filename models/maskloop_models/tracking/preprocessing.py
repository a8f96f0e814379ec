"""Score normalization, grouping and filtering of detections, shared by all trackers."""

from collections.abc import Iterable, Sequence
from statistics import median

import numpy as np
from numpy.typing import NDArray

from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame
from maskloop_models.tracking.matching import compute_box_iou, stack_boxes

TRACK_ACTIVATION_THRESHOLD = 0.6  # A detection with a lower score may continue a track, but not start one.
_MATCH_IOU_THRESHOLD = 0.5


def normalize_scores(scores: Sequence[float | None]) -> list[float]:
    """Map one sequence's `scores` to the range 0 to 1, with None as 1.

    Margins, percentages and scores that never reach `TRACK_ACTIVATION_THRESHOLD` are divided by their positive median.
    """
    known_scores = [score for score in scores if score is not None]
    positive_scores = [score for score in known_scores if score > 0]
    if len(set(known_scores)) < 2 or not positive_scores:  # A constant column, such as -1, 0 or 1, is uninformative.
        return [1.0] * len(scores)
    divisor = 1 if TRACK_ACTIVATION_THRESHOLD <= max(known_scores) <= 1 else median(positive_scores)
    return [1.0 if score is None else min(max(score / divisor, 0), 1) for score in scores]


def group_by_frame(detections: Iterable[DetectedObject], frames: Sequence[int]) -> dict[int, list[DetectedObject]]:
    grouped: dict[int, list[DetectedObject]] = {frame: [] for frame in frames}
    for detection in detections:
        grouped[detection.frame].append(detection)
    return grouped


def select_matched_detections(
    detections: Sequence[DetectedObject], references: Sequence[DetectedObject]
) -> list[DetectedObject]:
    """Return the `detections` that overlap one of `references` of their class by at least `_MATCH_IOU_THRESHOLD`."""
    ious = compute_box_iou(stack_boxes(detections), stack_boxes(references)) * compute_same_class_matrix(
        detections, references
    )
    return [
        detection
        for detection, max_iou in zip(detections, ious.max(1, initial=0), strict=True)
        if max_iou >= _MATCH_IOU_THRESHOLD
    ]


def filter_low_scores(detections: DetectionsByFrame) -> DetectionsByFrame:
    return {
        frame: [detection for detection in frame_detections if detection.score >= TRACK_ACTIVATION_THRESHOLD / 2]
        for frame, frame_detections in detections.items()
    }


def compute_same_class_matrix(rows: Sequence[DetectedObject], columns: Sequence[DetectedObject]) -> NDArray[np.bool_]:
    row_classes, column_classes = (
        np.array([detection.class_name for detection in group], str) for group in (rows, columns)
    )
    return np.asarray(row_classes[:, None] == column_classes)
