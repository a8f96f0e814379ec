"""The identity metrics IDF1, IDR and IDP (Ristani et al. 2016)."""

import numpy as np

from maskloop.metrics.assignment import solve_sparse_assignment
from maskloop.metrics.iou_pairs import SparseIouMatrix


def count_identity_matches(pairs: SparseIouMatrix) -> int:
    """Return IDTP, the maximum number of matched objects under a one-to-one assignment of whole tracks."""
    rows, columns, track_pair_indices = pairs.track_pairs
    weights = np.bincount(track_pair_indices, pairs.iou >= 0.5).astype(float)
    match_count, unchanged_pass_count = 0.0, 0
    # A track that overlaps only one other is that track's fallback match, so its other pairs weigh only the excess.
    # Each pass swaps the two sides, and the loop ends when neither has such a track.
    while unchanged_pass_count < 2:
        rows, columns, weights = columns[weights > 0], rows[weights > 0], weights[weights > 0]
        is_leaf = np.bincount(columns)[columns] == 1
        fallback_weights = np.zeros(rows.max(initial=0) + 1)
        np.maximum.at(fallback_weights, rows[is_leaf], weights[is_leaf])
        match_count, weights, unchanged_pass_count = (
            match_count + fallback_weights.sum(),
            weights - fallback_weights[rows],
            0 if is_leaf.any() else unchanged_pass_count + 1,
        )
    return int(match_count + weights[solve_sparse_assignment(rows, columns, weights)].sum())


def compute_identity_scores(match_count: int, truth_count: int, result_count: int) -> dict[str, float]:
    """Return IDF1, IDR and IDP in percent."""
    return {
        "IDF1": 200 * match_count / max(1, truth_count + result_count),
        "IDR": 100 * match_count / max(1, truth_count),
        "IDP": 100 * match_count / max(1, result_count),
    }
