"""The four association distances of the TrackR-CNN paper, between detections and those of earlier frames."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from maskloop.config.trackrcnn import AssociationMechanism
from maskloop.masks.mask import compute_iou_matrix
from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame
from maskloop_models.tracking.matching import FloatMatrix, compute_box_iou, stack_boxes
from maskloop_models.tracking.optical_flow import FlowField, compute_optical_flow, shift_box, warp_mask


class FrameDistances(NamedTuple):
    """The distances of one frame's detections. Indexes count detections across all frames, in order."""

    detections: Sequence[DetectedObject]
    first_row_index: int  # The index of the detection in row 0 of `distances`.
    distances: FloatMatrix  # (earlier detections within the maximum gap, `detections`)


def compute_frame_distances(
    detections: DetectionsByFrame,
    frame_source: FrameSource,
    mechanism: AssociationMechanism,
    max_gap: int,
    progress: ProgressCallback = ignore_progress,
) -> list[FrameDistances]:
    """Compare each frame with the `max_gap + 1` before it.

    The IoU mechanisms first warp those along the optical flow.
    """
    recent_detections: deque[Sequence[DetectedObject]] = deque(maxlen=max_gap + 1)
    frame_distances: list[FrameDistances] = []
    detection_count, previous_pixels = 0, None
    for frame, new_detections in detections.items():
        progress("Linking", len(frame_distances), len(detections))
        if mechanism in ("mask-iou", "box-iou") and (new_detections or any(recent_detections)):
            pixels = frame_source.read_frame(frame)
            if previous_pixels is not None and any(recent_detections):
                flow = compute_optical_flow(previous_pixels, pixels)
                recent_detections = deque(
                    (
                        [_warp_detection(detection, flow, mechanism) for detection in frame_detections]
                        for frame_detections in recent_detections
                    ),
                    max_gap + 1,
                )
            previous_pixels = pixels
        old_detections = [detection for frame_detections in recent_detections for detection in frame_detections]
        distances = (
            _compute_distances(old_detections, new_detections, mechanism, frame_source)
            if old_detections and new_detections
            else np.zeros((len(old_detections), len(new_detections)))
        )
        frame_distances.append(FrameDistances(new_detections, detection_count - len(old_detections), distances))
        recent_detections.append(new_detections)
        detection_count += len(new_detections)
    return frame_distances


def _warp_detection(detection: DetectedObject, flow: FlowField, mechanism: AssociationMechanism) -> DetectedObject:
    if mechanism == "box-iou":
        return replace(detection, box=shift_box(detection.box, flow))
    return replace(detection, mask=detection.mask and warp_mask(detection.mask, flow))


def _compute_distances(
    old_detections: Sequence[DetectedObject],
    new_detections: Sequence[DetectedObject],
    mechanism: AssociationMechanism,
    frame_source: FrameSource,
) -> FloatMatrix:
    match mechanism:
        case "association":
            return np.asarray(
                cdist(
                    [detection.embedding for detection in old_detections],
                    [detection.embedding for detection in new_detections],
                )
            )
        case "mask-iou":
            return 1 - compute_iou_matrix(
                *(
                    [detection.mask for detection in group if detection.mask]
                    for group in (old_detections, new_detections)
                )
            )
        case "box-iou":
            return 1 - compute_box_iou(stack_boxes(old_detections), stack_boxes(new_detections))
        case "box-centre":  # In frame diagonals, so that one threshold serves every resolution.
            pixel_distances = cdist(
                [detection.box.center for detection in old_detections],
                [detection.box.center for detection in new_detections],
            )
            return np.asarray(pixel_distances / math.hypot(frame_source.height, frame_source.width))
