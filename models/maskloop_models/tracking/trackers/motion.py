"""A training-free tracker that links tracklets by forward and backward motion, highest scores first."""

import math
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.tracking.interface import DetectionsByFrame, DetectionTrack
from maskloop_models.tracking.matching import FloatMatrix, compute_box_iou, solve_assignment, stack_boxes
from maskloop_models.tracking.optical_flow import BoxVelocities, estimate_box_velocities
from maskloop_models.tracking.postprocessing import interpolate_gaps

FrameIndexes = dict[int, int]  # Maps a frame number to its index.
TrackletLink = tuple[float, int, int]  # (affinity, earlier tracklet index, later tracklet index)


class AssociationStage(NamedTuple):
    min_score: float  # Detections with at least this score are included.
    max_gap: int  # The maximum frame distance between linked tracklets.
    min_affinity: float


# Low-score detections are added last, because in a crowd they would cause switches in confident tracks.
_STAGES = (
    *(
        AssociationStage(0.85, 1, 0.7),
        AssociationStage(0.85, 2, 0.5),
        AssociationStage(0.85, 5, 0.4),
        AssociationStage(0.85, 20, 0.3),
    ),
    *(AssociationStage(0.5, 2, 0.5), AssociationStage(0.5, 6, 0.33)),
    *(AssociationStage(0.2, 2, 0.5), AssociationStage(0.2, 30, 0.2)),
)
_ENDPOINT_LENGTH = 6  # Detections at a tracklet's end that give its velocity and appearance.
_BOX_EXPANSION = 0.15  # Boxes are expanded by this fraction on each side before their IoU is computed.
_GAP_DECAY = 0.98
_DUPLICATE_IOU = 0.45


class MotionTracker:
    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback = ignore_progress
    ) -> list[DetectionTrack]:
        frame_indexes = {frame: frame_index for frame_index, frame in enumerate(detections)}
        flow_velocities = estimate_box_velocities(detections, frame_source, progress)
        tracklets: list[DetectionTrack] = []
        previous_min_score = math.inf
        for min_score, max_gap, min_affinity in _STAGES:
            progress("Linking", len(detections), len(detections))
            if min_score < previous_min_score:
                new_detections = {
                    frame: [
                        detection for detection in frame_detections if min_score <= detection.score < previous_min_score
                    ]
                    for frame, frame_detections in detections.items()
                }
                tracklets, previous_min_score = _add_detections(tracklets, new_detections), min_score
            tracklets = _merge_tracklets(
                tracklets,
                select_best_links(
                    _find_link_candidates(tracklets, frame_indexes, flow_velocities, max_gap, min_affinity)
                ),
            )
        return tracklets


def select_best_links(candidates: Iterable[TrackletLink]) -> Iterator[TrackletLink]:
    """Yield `candidates` by descending affinity, using each tracklet's start and end at most once."""
    linked_ends, linked_starts = set(), set()
    for affinity, earlier, later in sorted(candidates, reverse=True):
        if earlier not in linked_ends and later not in linked_starts:
            linked_ends.add(earlier)
            linked_starts.add(later)
            yield affinity, earlier, later


def estimate_velocity(tracklet: DetectionTrack, frame_indexes: FrameIndexes) -> FloatMatrix:
    """Return the (4,) xyxy velocity in pixels per frame. Size is noisier than position, so its change is halved."""
    if len(tracklet) == 1:
        return np.zeros(4)
    edge_velocities = np.subtract(tracklet[-1].box, tracklet[0].box) / (
        frame_indexes[tracklet[-1].frame] - frame_indexes[tracklet[0].frame]
    )
    return np.asarray((edge_velocities + np.tile((edge_velocities[:2] + edge_velocities[2:]) / 2, 2)) / 2)


def _add_detections(tracklets: list[DetectionTrack], new_detections: DetectionsByFrame) -> list[DetectionTrack]:
    """Add each of `new_detections` to a tracklet's gap, drop it as a duplicate, or start a tracklet with it."""
    frames, existing_by_frame = list(new_detections), defaultdict(list)
    for tracklet in tracklets:
        for detection in interpolate_gaps(tracklet, frames, len(frames)):
            existing_by_frame[detection.frame, detection.class_name].append((tracklet, detection))
    new_tracklets = []
    for frame, frame_detections in new_detections.items():
        for class_name in sorted({detection.class_name for detection in frame_detections}):
            class_detections = [detection for detection in frame_detections if detection.class_name == class_name]
            existing = existing_by_frame[frame, class_name]
            ious = compute_box_iou(stack_boxes(class_detections), stack_boxes(detection for _, detection in existing))
            gap_matches = dict(
                solve_assignment(ious * [detection.is_interpolated for _, detection in existing] - _DUPLICATE_IOU)
            )
            for row, detection in enumerate(class_detections):
                if row in gap_matches:
                    insort(existing[gap_matches[row]][0], detection, key=lambda detection: detection.frame)
                elif ious[row].max(initial=0) < _DUPLICATE_IOU:
                    new_tracklets.append([detection])
    return tracklets + new_tracklets


class _EndpointIndex(NamedTuple):
    """The first or the last endpoint of every tracklet."""

    indexes_by_frame: dict[tuple[str, int], list[int]]  # Keyed by (class name, frame index).
    boxes: FloatMatrix
    velocities: FloatMatrix  # (tracklets, 2 hypotheses, 4) xyxy, in pixels per frame.
    embeddings: FloatMatrix


def _index_endpoints(
    tracklets: list[DetectionTrack], frame_indexes: FrameIndexes, flow_velocities: BoxVelocities, end_index: int
) -> _EndpointIndex:
    """Index the starts (`end_index` 0) or the ends (`end_index` -1) of `tracklets`."""
    indexes_by_frame = defaultdict(list)
    for index, tracklet in enumerate(tracklets):
        indexes_by_frame[tracklet[end_index].class_name, frame_indexes[tracklet[end_index].frame]].append(index)
    endpoints = [tracklet[-_ENDPOINT_LENGTH:] if end_index else tracklet[:_ENDPOINT_LENGTH] for tracklet in tracklets]
    embeddings = np.array(
        [
            np.mean([np.ones(1) if detection.embedding is None else detection.embedding for detection in endpoint], 0)
            for endpoint in endpoints
        ]
    )
    velocities = np.array(
        [_get_velocity_hypotheses(endpoint, frame_indexes, flow_velocities) for endpoint in endpoints]
    )
    unit_embeddings = embeddings / np.linalg.norm(embeddings, axis=-1, keepdims=True)
    return _EndpointIndex(
        indexes_by_frame, stack_boxes(tracklet[end_index] for tracklet in tracklets), velocities, unit_embeddings
    )


def _get_velocity_hypotheses(
    endpoint: DetectionTrack, frame_indexes: FrameIndexes, flow_velocities: BoxVelocities
) -> tuple[FloatMatrix, FloatMatrix]:
    """Return two velocity hypotheses.

    A single detection is either static or follows the optical flow, which can be wrong.
    """
    velocity = estimate_velocity(endpoint, frame_indexes)
    return velocity, flow_velocities.get(endpoint[0], velocity) if len(endpoint) == 1 else velocity


def _find_link_candidates(
    tracklets: list[DetectionTrack],
    frame_indexes: FrameIndexes,
    flow_velocities: BoxVelocities,
    max_gap: int,
    min_affinity: float,
) -> Iterator[TrackletLink]:
    """Yield links scored by extrapolating the earlier tracklet forward and the later one backward."""
    ends = _index_endpoints(tracklets, frame_indexes, flow_velocities, -1)
    starts = _index_endpoints(tracklets, frame_indexes, flow_velocities, 0)
    # A short tracklet's velocity is unreliable, so the other tracklet's prediction is weighted higher.
    weights = np.array([min(len(tracklet), _ENDPOINT_LENGTH) - 0.9 for tracklet in tracklets])
    scores = np.array([sum(detection.score for detection in tracklet) / len(tracklet) for tracklet in tracklets])
    for (class_name, frame_index), rows in ends.indexes_by_frame.items():
        for gap in range(1, max_gap + 1):
            if columns := starts.indexes_by_frame.get((class_name, frame_index + gap)):
                before, after = ends.boxes[rows], starts.boxes[columns]
                forward = _compute_motion_iou(before, gap * ends.velocities[rows], after)
                backward = _compute_motion_iou(after, -gap * starts.velocities[columns], before).T
                forward_weight = weights[rows, None] / (weights[rows, None] + weights[columns])
                affinities = (forward_weight * forward + (1 - forward_weight) * backward) * _GAP_DECAY ** (gap - 1)
                affinities *= np.minimum(scores[rows, None], scores[columns]) ** 0.25
                affinities *= (
                    np.maximum(np.einsum("rv,cv->rc", ends.embeddings[rows], starts.embeddings[columns]), 0) ** 2
                )
                for row, column in np.argwhere(affinities >= min_affinity):
                    yield float(affinities[row, column]), rows[row], columns[column]


def _compute_motion_iou(boxes: FloatMatrix, displacements: FloatMatrix, target_boxes: FloatMatrix) -> FloatMatrix:
    """Return the (boxes, targets) IoU, maximized over the (boxes, hypotheses, 4) `displacements`."""
    ious = compute_box_iou(_expand_boxes((boxes[:, None] + displacements).reshape(-1, 4)), _expand_boxes(target_boxes))
    return np.asarray(ious.reshape(len(boxes), -1, len(target_boxes)).max(1))


def _expand_boxes(boxes: FloatMatrix) -> FloatMatrix:
    margins = _BOX_EXPANSION * np.maximum(boxes[:, 2:] - boxes[:, :2], 0)
    return boxes + np.hstack([-margins, margins])


def _merge_tracklets(tracklets: list[DetectionTrack], links: Iterable[TrackletLink]) -> list[DetectionTrack]:
    successors = {earlier: later for _, earlier, later in links}
    tracks = []
    for index in sorted(set(range(len(tracklets))) - set(successors.values())):
        tracks.append(list(tracklets[index]))
        while index in successors:
            index = successors[index]
            tracks[-1] += tracklets[index]
    return tracks
