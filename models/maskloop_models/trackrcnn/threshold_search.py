"""Searches for each class's association thresholds that maximize sMOTSA on the training clips."""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple, TypeVar

import numpy as np

from maskloop.config.trackrcnn import AssociationMechanism
from maskloop.masks.mask import compute_iou_matrix
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.prelabeling.interface import resolve_proposal_overlaps
from maskloop_models.prelabeling.labeled_clips import LabeledClip
from maskloop_models.tracking.distances import FrameDistances, compute_frame_distances
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame
from maskloop_models.tracking.trackers.hungarian import MAX_GAP_FRAMES, AssociationThresholds, build_class_tracks
from maskloop_models.trackrcnn.prelabeler import create_proposal

CandidateT = TypeVar("CandidateT")

_SCORES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
_GAPS = (0, 1, 2, 4, 7, MAX_GAP_FRAMES)
_DISTANCES: dict[AssociationMechanism, tuple[float, ...]] = {
    "mask-iou": (0.7, 0.8, 0.9, 0.95, 0.999),
    "box-iou": (0.6, 0.7, 0.8, 0.9, 0.999),
    "box-centre": (0.01, 0.02, 0.03, 0.045, 0.06, 0.09),
}
# Embeddings have no fixed scale, so their thresholds are multiples of the median distance to the best match in an
# adjacent frame.
_EMBEDDING_DISTANCE_FACTORS = (1.5, 2, 3, 4, 6, 9)
_SWITCH_PENALTY = 1.0
# sMOTSA does not penalize one track that covers two objects in turn, but an annotator has to split it.
_TRANSFER_PENALTY = 0.1


class MatchResult(NamedTuple):
    smotsa_gain: float  # The detection's contribution to sMOTSA's numerator.
    track_id: int | None  # The matched ground-truth track.


class MatchedClip(NamedTuple):
    frame_distances: list[FrameDistances]
    match_results: dict[DetectedObject, MatchResult]


def tune_thresholds(
    clip_detections: Sequence[tuple[LabeledClip, DetectionsByFrame]],
    classes: Sequence[str],
    mechanism: AssociationMechanism,
    progress: ProgressCallback = ignore_progress,
) -> dict[str, AssociationThresholds]:
    matched_clips = [
        MatchedClip(
            compute_frame_distances(detections, clip.frame_source, mechanism, MAX_GAP_FRAMES, progress),
            _match_detections(clip, detections),
        )
        for clip, detections in clip_detections
    ]
    distances = _DISTANCES.get(mechanism) or [
        _compute_median_distance(matched_clips) * factor for factor in _EMBEDDING_DISTANCE_FACTORS
    ]
    return {
        class_name: _tune_class_thresholds(matched_clips, class_name, distances, progress) for class_name in classes
    }


def _tune_class_thresholds(
    matched_clips: list[MatchedClip], class_name: str, distances: Sequence[float], progress: ProgressCallback
) -> AssociationThresholds:
    """Tune the score threshold assuming perfect association, then the distance and gap, then the score again."""
    score_gains = [
        (detection.score, gain)
        for _, match_results in matched_clips
        for detection, (gain, _) in match_results.items()
        if detection.class_name == class_name
    ]
    # `max` returns the first of equal values, so each list is ordered from its middle outward.
    scores, distances, gaps = _sort_from_middle(_SCORES), _sort_from_middle(distances), _sort_from_middle(_GAPS)
    score = max(scores, key=lambda min_score: sum(gain for score, gain in score_gains if score >= min_score))

    def evaluate_thresholds(thresholds: AssociationThresholds) -> float:
        progress(f"Tuning the thresholds for {class_name}", 0, 1)
        return round(sum(_compute_objective(matched_clip, class_name, thresholds) for matched_clip in matched_clips), 6)

    best_thresholds = max(
        (AssociationThresholds(score, distance, gap) for distance, gap in product(distances, gaps)),
        key=evaluate_thresholds,
    )
    return max((best_thresholds._replace(score=score) for score in scores), key=evaluate_thresholds)


def _compute_objective(matched_clip: MatchedClip, class_name: str, thresholds: AssociationThresholds) -> float:
    tracks = build_class_tracks(matched_clip.frame_distances, class_name, thresholds)
    track_indexes = {detection: track_index for track_index, track in enumerate(tracks) for detection in track}
    objective, last_track_index, last_track_id = 0.0, dict[int, int](), dict[int, int]()
    for detection, (gain, track_id) in matched_clip.match_results.items():  # In frame order.
        if (track_index := track_indexes.get(detection)) is None:
            continue
        objective += gain
        if track_id is not None:
            objective -= _SWITCH_PENALTY * (last_track_index.get(track_id, track_index) != track_index)
            objective -= _TRANSFER_PENALTY * (last_track_id.get(track_index, track_id) != track_id)
            last_track_index[track_id], last_track_id[track_index] = track_index, track_id
    return objective


def _match_detections(clip: LabeledClip, detections: DetectionsByFrame) -> dict[DetectedObject, MatchResult]:
    """Match `detections` to the ground truth.

    The higher score wins overlaps, so each result holds for any score threshold that keeps its detection.
    """
    match_results = {}
    for frame, annotations in clip.masks.items():
        visible_masks = resolve_proposal_overlaps(map(create_proposal, detections[frame]))
        masks = list(visible_masks.values())
        ious = compute_iou_matrix(masks, [annotation.mask for annotation in annotations])
        ignored_flags = (
            compute_iou_matrix(
                masks, [clip.ignore_regions[frame]] if frame in clip.ignore_regions else [], normalize_by_row_area=True
            ).sum(1)
            > 0.5
        )
        for (detection, mask), iou_row, is_ignored in zip(visible_masks.items(), ious, ignored_flags, strict=True):
            match = next(
                (
                    index
                    for index in range(len(iou_row))
                    if iou_row[index] > 0.5 and annotations[index].class_name == detection.class_name
                ),
                None,
            )
            unmatched = MatchResult(0 if is_ignored or not mask.area else -1, None)
            match_results[detection] = (
                unmatched if match is None else MatchResult(iou_row[match], annotations[match].track_id)
            )
    return match_results


def _compute_median_distance(matched_clips: list[MatchedClip]) -> float:
    nearest_distances = [
        distance
        for frame_distances, _ in matched_clips
        for previous_step, step in pairwise(frame_distances)
        if previous_step.detections and step.detections
        for distance in step.distances[-len(previous_step.detections) :].min(0)
    ]
    return max(float(np.median(nearest_distances)), 1e-3) if nearest_distances else 1.0


def _sort_from_middle(candidates: Sequence[CandidateT]) -> list[CandidateT]:
    return [
        candidates[index]
        for index in sorted(range(len(candidates)), key=lambda index: abs(index - len(candidates) // 2))
    ]
