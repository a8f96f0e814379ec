"""CLEAR matching, from which sMOTSA, MOTSA, MOTA, identity switches and fragmentations are computed."""

from typing import NamedTuple

import numpy as np

from maskloop.masks.rle_batch import deduplicate_sorted
from maskloop.metrics.assignment import solve_frame_assignment
from maskloop.metrics.iou_pairs import BoolArray, IndexArray, SparseIouMatrix

_CONTINUITY_WEIGHT = 1000  # Outweighs any IoU, so a pair that matched in the previous frame stays matched.


class ClearMatches(NamedTuple):
    pair_indices: IndexArray  # Sorted by ground-truth track, then by frame.
    switch_indices: IndexArray  # Indices into `pair_indices` at which a track's matched result track changes.
    fragment_count: int
    mostly_tracked_count: int
    partly_tracked_count: int
    mostly_lost_count: int


def compute_clear_matches(pairs: SparseIouMatrix, is_eligible: BoolArray) -> ClearMatches:
    """Match objects frame by frame, among the pairs for which `is_eligible`, bool of shape (P,), is True."""
    # As in TrackEval, a frame in which either side is empty does not interrupt a track.
    scored_frames = np.intersect1d(
        deduplicate_sorted(pairs.truth.frames), deduplicate_sorted(pairs.results.frames), assume_unique=True
    )
    pair_indices = np.flatnonzero(_select_matches(pairs, is_eligible, scored_frames))
    pair_indices = pair_indices[np.argsort(pairs.truth.tracks[pairs.rows[pair_indices]], kind="stable")]
    truth_tracks, result_tracks = (
        pairs.truth.tracks[pairs.rows[pair_indices]],
        pairs.results.tracks[pairs.columns[pair_indices]],
    )
    is_same_track = truth_tracks[1:] == truth_tracks[:-1]
    track_lengths = np.bincount(pairs.truth.tracks)
    tracked_fractions = np.bincount(truth_tracks, minlength=len(track_lengths)) / track_lengths
    return ClearMatches(
        pair_indices,
        switch_indices=np.flatnonzero(is_same_track & (result_tracks[1:] != result_tracks[:-1])) + 1,
        fragment_count=int(
            (is_same_track & (np.diff(scored_frames.searchsorted(pairs.frames[pair_indices])) > 1)).sum()
        ),
        mostly_tracked_count=int((tracked_fractions > 0.8).sum()),
        partly_tracked_count=int(((tracked_fractions >= 0.2) & (tracked_fractions <= 0.8)).sum()),
        mostly_lost_count=int((tracked_fractions < 0.2).sum()),
    )


def _select_matches(pairs: SparseIouMatrix, is_eligible: BoolArray, scored_frames: IndexArray) -> BoolArray:
    """Return whether each pair is matched, bool of shape (P,), preferring the matches of the previous scored frame."""
    candidate_counts = (
        np.bincount(pairs.rows, is_eligible)[pairs.rows] + np.bincount(pairs.columns, is_eligible)[pairs.columns]
    )
    is_ambiguous, track_pair_indices = is_eligible & (candidate_counts > 2), pairs.track_pairs[2]
    is_matched = is_eligible & ~is_ambiguous
    for frame in deduplicate_sorted(pairs.frames[is_ambiguous]).tolist():
        frame_index, frame_slice = scored_frames.searchsorted(frame), pairs.get_frame_slice(frame)
        previous_slice = pairs.get_frame_slice(scored_frames[frame_index - 1]) if frame_index else slice(0)
        previous_matches = set(track_pair_indices[previous_slice][is_matched[previous_slice]].tolist())
        is_continued = np.array([pair in previous_matches for pair in track_pair_indices[frame_slice].tolist()])
        weights = (_CONTINUITY_WEIGHT * is_continued + pairs.iou[frame_slice]) * is_eligible[frame_slice]
        is_matched[frame_slice] = solve_frame_assignment(
            pairs, frame, weights, is_matched[frame_slice], is_ambiguous[frame_slice]
        )
    return is_matched
