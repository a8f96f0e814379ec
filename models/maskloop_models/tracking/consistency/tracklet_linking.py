"""The second pass: links tracklets across gaps, using appearance and motion from both sides."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from maskloop_models.tracking.consistency.association_scorer import AssociationScorer, Tracklet, get_history_indexes
from maskloop_models.tracking.consistency.tracklet_generation import MIN_TRACKLET_LENGTH, AssignmentSolver
from maskloop_models.tracking.consistency.transitions import MASKED_LOGIT
from maskloop_models.tracking.consistency.window_sampler import MAX_FRAME_GAP

ENDPOINT_LENGTH = 32  # Detections at a tracklet's end that give its appearance and motion.
# (maximum gap in frames, minimum appearance log odds). Motion may override appearance only across a short gap.
_LINKING_STAGES = ((MAX_FRAME_GAP // 8, -2.5), (MAX_FRAME_GAP // 2, 0), (MAX_FRAME_GAP, 0))
_VELOCITY_WINDOW = 8
_PAIR_BATCH_SIZE = 1 << 15


class TrackletLinkScores(NamedTuple):
    """(pairs,) tensors for the tracklet pairs in which the later one starts after the earlier one ends."""

    earlier_indexes: Tensor
    later_indexes: Tensor
    appearance_log_odds: Tensor
    motion_log_odds: Tensor


def link_tracklets(scorer: AssociationScorer, tracklets: list[Tracklet], solver: AssignmentSolver) -> list[Tracklet]:
    """Link `tracklets` in stages, short gaps first, because longer tracklets score long gaps more reliably."""
    long_tracklets = [tracklet for tracklet in tracklets if len(tracklet) >= MIN_TRACKLET_LENGTH]
    for max_gap, min_appearance_log_odds in _LINKING_STAGES:
        link_scores = score_tracklet_links(scorer, long_tracklets, max_gap)
        successors = select_tracklet_links(
            link_scores,
            (link_scores.appearance_log_odds + link_scores.motion_log_odds)
            * (link_scores.appearance_log_odds >= min_appearance_log_odds),
            solver,
        )
        for earlier in sorted(successors, reverse=True):
            long_tracklets[earlier] = long_tracklets[earlier] + long_tracklets[successors[earlier]]
        merged_indexes = set(successors.values())
        long_tracklets = [tracklet for index, tracklet in enumerate(long_tracklets) if index not in merged_indexes]
    return sorted(long_tracklets + [tracklet for tracklet in tracklets if len(tracklet) < MIN_TRACKLET_LENGTH])


def score_tracklet_links(scorer: AssociationScorer, tracklets: Sequence[Tracklet], max_gap: int) -> TrackletLinkScores:
    """Score all pairs at most `max_gap` frames apart. `tracklets` must be sorted by their first detection."""
    ends = _TrackletEndpoints(scorer, [tracklet[-ENDPOINT_LENGTH:] for tracklet in tracklets])
    starts = _TrackletEndpoints(scorer, [tracklet[:ENDPOINT_LENGTH][::-1] for tracklet in tracklets])
    lower_bounds, upper_bounds = (
        torch.searchsorted(starts.frame_indexes, ends.frame_indexes + gap, right=True) for gap in (0, max_gap)
    )
    counts = upper_bounds - lower_bounds
    earlier = torch.repeat_interleave(counts)
    later = torch.arange(len(earlier)) + (upper_bounds - counts.cumsum(0))[earlier]
    appearance_batches, motion_batches = [], []
    for earlier_batch, later_batch in zip(earlier.split(_PAIR_BATCH_SIZE), later.split(_PAIR_BATCH_SIZE), strict=True):
        appearance_batches.append(
            scorer.score_appearance(
                ends.embeddings[earlier_batch, None], starts.embeddings[later_batch, None]
            ).flatten()
        )
        motion_batches.append(
            (
                ends.score_motion(earlier_batch, starts, later_batch)
                + starts.score_motion(later_batch, ends, earlier_batch)
            )
            / 2
        )
    return TrackletLinkScores(earlier, later, torch.cat(appearance_batches), torch.cat(motion_batches))


def select_tracklet_links(
    link_scores: TrackletLinkScores, affinities: Tensor, solver: AssignmentSolver
) -> dict[int, int]:
    """Map each linked tracklet's index to its successor's.

    Connected components are solved separately, to keep the matrices small.
    """
    earlier, later, positive_affinities = (
        tensor[affinities > 0].numpy()
        for tensor in (link_scores.earlier_indexes, link_scores.later_indexes, affinities)
    )
    if not len(positive_affinities):
        return {}
    count = later.max() + 1
    _, groups = connected_components(
        coo_array((positive_affinities, (earlier, later + count)), (2 * count, 2 * count)), False
    )
    order = np.argsort(groups[earlier], kind="stable")
    successors: dict[int, int] = {}
    for group in np.split(order, np.flatnonzero(np.diff(groups[earlier][order])) + 1):
        (rows, row_indexes), (columns, column_indexes) = (
            np.unique(indexes[group], return_inverse=True) for indexes in (earlier, later)
        )
        matrix = np.zeros((len(rows), len(columns)))
        matrix[row_indexes, column_indexes] = positive_affinities[group]
        successors |= {int(rows[row]): int(columns[column]) for row, column in solver(matrix)}
    return successors


class _TrackletEndpoints:
    """The state at the last element of each tracklet, which may be in forward or reverse time order."""

    def __init__(self, scorer: AssociationScorer, tracklets: Sequence[Tracklet]) -> None:
        self._scorer = scorer
        sequence, spatial = scorer.sequence, scorer.matchers.spatial
        history_indexes = get_history_indexes(tracklets, range(ENDPOINT_LENGTH, 0, -1))
        self.frame_indexes = sequence.frame_indexes[history_indexes[-1]]
        self.boxes = sequence.stabilized_boxes[history_indexes[-1]]
        self._states = spatial.initialize_states(sequence.stabilized_boxes[history_indexes[0]])
        embedding_sum = sequence.embeddings[history_indexes[0]]
        for before, after in pairwise(history_indexes):
            gaps = (sequence.frame_indexes[after] - sequence.frame_indexes[before]).abs().float()
            has_step = (after != before)[:, None]
            self._states = torch.where(
                has_step, spatial.update_states(self._states, gaps, sequence.stabilized_boxes[after]), self._states
            )
            embedding_sum = embedding_sum + sequence.embeddings[after] * has_step
        self.embeddings = embedding_sum / torch.tensor([len(tracklet) for tracklet in tracklets])[:, None]
        velocity_indexes = history_indexes[[-_VELOCITY_WINDOW - 1, -1]]
        top_left, bottom_right = sequence.image_boxes[velocity_indexes].split(2, -1)
        earlier_centers, self._centers = (top_left + bottom_right) / 2
        self._box_sizes = (bottom_right - top_left).amax(0)
        elapsed_frames = sequence.frame_indexes[velocity_indexes].diff(dim=0).abs().clamp(min=1).T
        self._velocities = (self._centers - earlier_centers) / elapsed_frames

    def score_motion(self, indexes: Tensor, other_endpoints: "_TrackletEndpoints", other_indexes: Tensor) -> Tensor:
        """Return the (pairs,) log odds that each of `indexes` reaches the box of `other_indexes` within the frame."""
        gaps = (other_endpoints.frame_indexes[other_indexes] - self.frame_indexes[indexes]).abs().float()[:, None]
        log_odds = self._scorer.score_motion(
            self._states[indexes, None], gaps, other_endpoints.boxes[other_indexes, None]
        ).flatten()
        if self._scorer.cues == "visual":
            return log_odds
        # A track that exits the frame is not continued, even by a similar object that enters at that position.
        predicted_centers = self._centers[indexes] + (self._velocities[indexes] * gaps).clamp(
            -self._box_sizes[indexes], self._box_sizes[indexes]
        )
        exits_frame = (
            (predicted_centers < 0) | (predicted_centers > torch.tensor(self._scorer.sequence.frame_size))
        ).any(-1)
        return log_odds.masked_fill(exits_frame, MASKED_LOGIT)
