"""The first pass: conservative frame-by-frame association into unambiguous tracklets."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from maskloop.progress import ProgressCallback
from maskloop_models.tracking.consistency.association_scorer import AssociationScorer, Tracklet, get_history_indexes
from maskloop_models.tracking.matching import FloatMatrix

AssignmentSolver = Callable[[FloatMatrix], list[tuple[int, int]]]

MIN_TRACKLET_LENGTH = 3  # Fewer detections give unreliable appearance and motion estimates.
_MAX_AGE = 4  # In frames. Longer gaps are left to tracklet linking, which uses both sides.
_HISTORY_OFFSETS = (1, 2, 4, 8, 16)
_MIN_MARGIN = 2  # In log odds.
_SPLIT_WINDOW = 32  # Detections on each side of a possible identity switch.


def generate_tracklets(
    scorer: AssociationScorer, activation_flags: Sequence[bool], solver: AssignmentSolver, progress: ProgressCallback
) -> list[Tracklet]:
    """Associate detections frame by frame, ending a tracklet where another assignment scores nearly as well.

    `activation_flags` says for each detection whether it may start a tracklet.
    """
    sequence, spatial = scorer.sequence, scorer.matchers.spatial
    tracklets: list[Tracklet] = []
    active_tracklets: list[Tracklet] = []
    states = spatial.initialize_states(sequence.stabilized_boxes[:0])
    for frame_index in sequence.frame_indexes.unique().tolist():
        progress("Linking", frame_index, sequence.frame_count)
        frame_slice = slice(sequence.frame_offsets[frame_index], sequence.frame_offsets[frame_index + 1])
        history_indexes = get_history_indexes(active_tracklets, _HISTORY_OFFSETS)
        gaps = (frame_index - sequence.frame_indexes[history_indexes[0]]).float()
        affinities = scorer.score_appearance(
            sequence.embeddings[history_indexes], sequence.embeddings[frame_slice]
        ).mean(0)
        affinities = (affinities + scorer.score_motion(states, gaps, sequence.stabilized_boxes[frame_slice])) * (
            gaps <= _MAX_AGE
        )[:, None]
        active_mask = gaps < _MAX_AGE
        unmatched_indexes = {index for index in range(frame_slice.start, frame_slice.stop) if activation_flags[index]}
        if pairs := solver(affinities.numpy()):
            rows, columns = torch.tensor(pairs).T
            states[rows] = spatial.update_states(
                states[rows], gaps[rows], sequence.stabilized_boxes[frame_slice][columns]
            )
            is_unambiguous = _compute_margins(affinities.numpy(), pairs) > _MIN_MARGIN
            active_mask[rows] = torch.from_numpy(is_unambiguous)
            for row, column in np.array(pairs)[is_unambiguous].tolist():
                active_tracklets[row].append(frame_slice.start + column)
                unmatched_indexes.discard(frame_slice.start + column)
        new_tracklets = [[index] for index in sorted(unmatched_indexes)]
        tracklets += new_tracklets
        active_tracklets = [
            tracklet for tracklet, is_active in zip(active_tracklets, active_mask.tolist(), strict=True) if is_active
        ] + new_tracklets
        states = torch.cat(
            [states[active_mask], spatial.initialize_states(sequence.stabilized_boxes[sorted(unmatched_indexes)])]
        )
    return tracklets


def _compute_margins(affinities: FloatMatrix, pairs: list[tuple[int, int]]) -> FloatMatrix:
    """Return the (pairs,) affinity that each pair's best alternative loses.

    An alternative is a swap with another pair, or with an unmatched row and column.
    """
    rows, columns = np.array(pairs).T
    affinities = np.maximum(affinities, 0)
    matched_block = affinities[rows][:, columns]
    matched_affinities = matched_block.diagonal()
    swap_affinities = matched_block + matched_block.T - matched_affinities
    np.fill_diagonal(swap_affinities, 0)
    unmatched_rows = np.delete(affinities, rows, 0)[:, columns]
    unmatched_columns = np.delete(affinities, columns, 1)[rows]
    replacement_affinities = unmatched_rows.max(0, initial=0) + unmatched_columns.max(1, initial=0)
    return np.asarray(matched_affinities - np.maximum(swap_affinities.max(1), replacement_affinities))


def split_at_appearance_changes(scorer: AssociationScorer, tracklets: list[Tracklet]) -> list[Tracklet]:
    """Split `tracklets` where the mean embedding changes: a box can drift to another object with no ambiguous step."""
    finished_tracklets, pending_tracklets = [], list(tracklets)
    while pending_tracklets:
        tracklet = pending_tracklets.pop()
        if len(tracklet) > 2 * MIN_TRACKLET_LENGTH:
            cumulative_sums = torch.nn.functional.pad(scorer.sequence.embeddings[tracklet].cumsum(0), (0, 0, 1, 0))
            split_indexes = torch.arange(MIN_TRACKLET_LENGTH, len(tracklet) - MIN_TRACKLET_LENGTH + 1)
            window_bounds = (
                (split_indexes - _SPLIT_WINDOW).clamp(min=0),
                (split_indexes + _SPLIT_WINDOW).clamp(max=len(tracklet)),
            )
            before, after = (
                ((cumulative_sums[bound] - cumulative_sums[split_indexes]) / (bound - split_indexes)[:, None])[:, None]
                for bound in window_bounds
            )
            log_odds, best_index = scorer.score_appearance(before, after).flatten().min(0)
            if log_odds < _MIN_MARGIN:
                pending_tracklets += [tracklet[: split_indexes[best_index]], tracklet[split_indexes[best_index] :]]
                continue
        finished_tracklets.append(tracklet)
    return sorted(finished_tracklets)
