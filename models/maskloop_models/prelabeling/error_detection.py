"""Finds likely fragmentations, identity switches and false positives in a pre-labeler's tracks."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, permutations
from typing import Literal, NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from maskloop_models.prelabeling.interface import MaskProposal
from maskloop_models.tracking.interface import DetectedObject, DetectionTrack
from maskloop_models.tracking.matching import compute_box_iou, stack_boxes
from maskloop_models.tracking.trackers.motion import FrameIndexes, estimate_velocity, select_best_links

_MIN_PROBABILITY = 0.25
_APPEARANCE_WINDOW = 8  # Detections on each side whose mean embeddings are compared.
_MAX_GAP_FRAMES = 40
_SWITCH_WINDOW = 3  # Detections on each side of a switch that measure how abrupt it is.
_MIN_CHANGE_RATIO = 1.3  # The appearance change at a switch, relative to the change beside it.
_CROSSING_IOU = 0.1
_MAX_DISTANCE_RATIO = 0.7  # The later embeddings' distance to the other track, relative to their own track.
_SHORT_TRACK_FRAMES = 6

OverlappingTracks = Mapping[DetectedObject, list[DetectionTrack]]  # The other tracks that a detection overlaps.


class TrackErrorCandidate(NamedTuple):
    kind: Literal["merge", "split", "delete"]
    track_id: int
    frame: int
    probability: float
    reason: str
    other_track_id: int | None = None  # For a merge, the later track.


def find_track_errors(
    proposals: Mapping[int, Sequence[MaskProposal]], frames: Sequence[int], complete_track_ids: Set[int]
) -> list[TrackErrorCandidate]:
    """Return the likely errors in `proposals`, which is keyed by track ID.

    Only the tracks in `complete_track_ids` are known from their start, so only they can be reported as false.
    """
    frame_indexes = {frame: frame_index for frame_index, frame in enumerate(frames)}
    tracks = {
        track_id: [proposal.detection for proposal in track_proposals]
        for track_id, track_proposals in proposals.items()
    }
    detection_groups = defaultdict(list)
    for detection in chain(*tracks.values()):
        detection_groups[detection.frame, detection.class_name].append(detection)
    median_distance = _compute_median_distance(detection_groups.values())
    overlapping_tracks = _find_overlapping_tracks(tracks.values(), detection_groups.values())
    exiting_track_ids = {
        track_id for track_id, track_proposals in proposals.items() if _is_at_edge(track_proposals[-1])
    }
    candidates = [
        *_find_fragmentations(tracks, exiting_track_ids, frame_indexes, median_distance),
        *(
            switch
            for track_id, track in tracks.items()
            for switch in _find_identity_switches(track_id, track, overlapping_tracks, frame_indexes, median_distance)
        ),
        *(_score_false_track(track_id, proposals[track_id]) for track_id in complete_track_ids),
    ]
    return [
        candidate._replace(probability=min(candidate.probability, 0.95))
        for candidate in candidates
        if candidate.probability >= _MIN_PROBABILITY
    ]


def _find_fragmentations(
    tracks: Mapping[int, DetectionTrack],
    exiting_track_ids: Set[int],
    frame_indexes: FrameIndexes,
    median_distance: float,
) -> Iterator[TrackErrorCandidate]:
    """Yield merge candidates, scored by motion, appearance and size, with each track endpoint used at most once."""
    candidates = []
    for (track_id, track), (other_track_id, later_track) in permutations(tracks.items(), 2):
        last, first = track[-1], later_track[0]
        gap = frame_indexes[first.frame] - frame_indexes[last.frame]
        # A track that exits the frame is not continued, even by a similar object that enters at that position.
        if 0 < gap <= _MAX_GAP_FRAMES and track_id not in exiting_track_ids and last.class_name == first.class_name:
            displacement = np.subtract(first.box.center, last.box.center)
            predictions = (
                estimate_velocity(endpoint, frame_indexes).reshape(2, 2).mean(0) * gap
                for endpoint in (track[-_APPEARANCE_WINDOW:], later_track[:_APPEARANCE_WINDOW])
            )
            error = min(math.hypot(*(displacement - prediction)) for prediction in (0, *predictions))
            size = math.sqrt(max(last.box.area, first.box.area))
            motion_score = math.exp(-((error / size / (0.6 + 0.04 * gap)) ** 2))
            appearance_score = (
                1
                - _normalize_distance(
                    _compute_appearance_distance(track[-_APPEARANCE_WINDOW:], later_track[:_APPEARANCE_WINDOW]),
                    median_distance,
                )
                / 2
            )
            size_score = (min(last.box.area, first.box.area) / size**2) ** 0.25
            candidates.append((motion_score * appearance_score * size_score, track_id, other_track_id))
    for probability, track_id, other_track_id in select_best_links(candidates):
        yield TrackErrorCandidate(
            "merge",
            track_id,
            tracks[other_track_id][0].frame,
            probability,
            "may continue an earlier track",
            other_track_id,
        )


def _is_at_edge(proposal: MaskProposal) -> bool:
    box, mask = proposal.detection.box, proposal.mask
    return min(box.x0, mask.width - box.x1) < box.width / 2 or min(box.y0, mask.height - box.y1) < 1


def _find_identity_switches(
    track_id: int,
    track: DetectionTrack,
    overlapping_tracks: OverlappingTracks,
    frame_indexes: FrameIndexes,
    median_distance: float,
) -> Iterator[TrackErrorCandidate]:
    """Yield split candidates at abrupt appearance changes.

    A switch needs a gap or an overlap with another track, and a rotating object changes only gradually.
    """

    def compute_change(split_index: int, window: int) -> float:
        return _compute_appearance_distance(
            track[max(0, split_index - window) : split_index], track[split_index : split_index + window]
        )

    def is_closer_to_other_track(split_index: int) -> bool:
        """Distinguish a switch from a lighting change, which is also abrupt but rarely resembles a neighbor."""
        other_tracks = (
            other_track
            for detection in track[split_index - _SWITCH_WINDOW : split_index + 1]
            for other_track in overlapping_tracks.get(detection, ())
        )
        histories = (
            [detection for detection in other_track if detection.frame < track[split_index].frame][-_APPEARANCE_WINDOW:]
            for other_track in other_tracks
        )
        return any(
            0
            < _compute_appearance_distance(history, track[split_index : split_index + _APPEARANCE_WINDOW])
            < _MAX_DISTANCE_RATIO * compute_change(split_index, _APPEARANCE_WINDOW)
            for history in histories
        )

    probabilities = {}
    for split_index in range(2 * _SWITCH_WINDOW, len(track) - 2 * _SWITCH_WINDOW + 1):
        before, after = track[split_index - 1 : split_index + 1]
        has_gap = frame_indexes[after.frame] - frame_indexes[before.frame] > 1
        if has_gap or before in overlapping_tracks or after in overlapping_tracks:
            background_change = max(
                compute_change(split_index - _SWITCH_WINDOW, _SWITCH_WINDOW),
                compute_change(split_index + _SWITCH_WINDOW, _SWITCH_WINDOW),
            )
            if compute_change(split_index, _SWITCH_WINDOW) > _MIN_CHANGE_RATIO * background_change and (
                has_gap or is_closer_to_other_track(split_index)
            ):
                probabilities[split_index] = _normalize_distance(
                    compute_change(split_index, _APPEARANCE_WINDOW), median_distance
                )
    for split_index, probability in probabilities.items():
        if split_index == max(
            (
                neighbor_index
                for neighbor_index in range(split_index - _APPEARANCE_WINDOW, split_index + _APPEARANCE_WINDOW)
                if neighbor_index in probabilities
            ),
            key=probabilities.__getitem__,
        ):
            yield TrackErrorCandidate(
                "split", track_id, track[split_index].frame, probability, "may switch to another object"
            )


def _score_false_track(track_id: int, proposals: Sequence[MaskProposal]) -> TrackErrorCandidate:
    """Return a delete candidate whose probability is higher for a short or low-confidence track."""
    confidence = sorted(proposal.detection.score * (1 - proposal.uncertainty.probability) for proposal in proposals)[
        len(proposals) * 3 // 4
    ]
    probability = 1 - confidence * min(1, len(proposals) / _SHORT_TRACK_FRAMES) ** 0.5
    return TrackErrorCandidate("delete", track_id, proposals[-1].detection.frame, probability, "may be a false track")


def _compute_appearance_distance(before: DetectionTrack, after: DetectionTrack) -> float:
    """Return the Euclidean distance between the mean embeddings of `before` and `after`, or 0 if either has none."""
    sides = [[detection.embedding for detection in side if detection.embedding is not None] for side in (before, after)]
    return math.dist(*(np.mean(side, 0) for side in sides)) if all(sides) else 0.0


def _normalize_distance(distance: float, median_distance: float) -> float:
    """Scale `distance` to between 0 (the same appearance) and 1 (as far apart as two distinct objects)."""
    return float(np.clip(2 * distance / median_distance - 1, 0, 1)) if median_distance else 0.0


def _compute_median_distance(detection_groups: Iterable[DetectionTrack]) -> float:
    """Return the median embedding distance between two objects of one class in one frame, or 0 if there is no pair."""
    embeddings = (
        [detection.embedding for detection in group if detection.embedding is not None] for group in detection_groups
    )
    distances = [pdist(group_embeddings) for group_embeddings in embeddings if len(group_embeddings) > 1]
    return float(np.median(np.concatenate(distances))) if distances else 0.0


def _find_overlapping_tracks(
    tracks: Iterable[DetectionTrack], detection_groups: Iterable[DetectionTrack]
) -> OverlappingTracks:
    track_by_detection = {detection: track for track in tracks for detection in track}
    overlapping_tracks = defaultdict(list)
    for group in detection_groups:
        for row, column in np.argwhere(compute_box_iou(stack_boxes(group), stack_boxes(group)) > _CROSSING_IOU):
            if row != column:
                overlapping_tracks[group[row]].append(track_by_detection[group[column]])
    return overlapping_tracks
