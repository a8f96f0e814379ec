"""Maximum-weight bipartite matching on sparse pairs.

Dominant pairs are selected first, and small remainders are solved by dynamic programming. Only the rest is passed to
SciPy, which is slow to import; docs/data-speed.md has the measurement. SciPy receives whole frames, as in TrackEval, so
that ties are broken identically.
"""

from collections import defaultdict

import numpy as np

from maskloop.masks.rle_batch import deduplicate_sorted
from maskloop.metrics.iou_pairs import BoolArray, FloatArray, IndexArray, SparseIouMatrix

_MAX_REDUCTION_ROUNDS = 8
_TIE_TOLERANCE = 1e-9
_MAX_ROWS, _MAX_STATES = 32, 128
# The two best partial matchings, as (total weight, pair indices), by the set of columns that later rows cannot use.
_MatchingsByState = dict[frozenset[int], list[tuple[float, tuple[int, ...]]]]


def _select_dominant_pairs(rows: IndexArray, columns: IndexArray, weights: FloatArray) -> tuple[BoolArray, BoolArray]:
    """Return which pairs are in every optimal matching, and which are undecided, both bool of shape (P,)."""
    is_matched, undecided_indices = np.zeros(len(rows), bool), np.flatnonzero(weights > 0)
    for _ in range(_MAX_REDUCTION_ROUNDS):
        pair_rows, pair_columns = rows[undecided_indices], columns[undecided_indices]
        pair_weights = weights[undecided_indices]
        competing_weights = _compute_competing_weights(pair_rows, pair_weights)
        competing_weights += _compute_competing_weights(pair_columns, pair_weights)
        is_dominant = pair_weights > competing_weights * (1 + _TIE_TOLERANCE)
        if not is_dominant.any():
            break
        is_matched[undecided_indices[is_dominant]] = True
        undecided_indices = undecided_indices[
            ~np.isin(pair_rows, pair_rows[is_dominant], kind="table")
            & ~np.isin(pair_columns, pair_columns[is_dominant], kind="table")
        ]
    is_undecided = np.zeros(len(rows), bool)
    is_undecided[undecided_indices] = True
    return is_matched, is_undecided


def solve_sparse_assignment(rows: IndexArray, columns: IndexArray, weights: FloatArray) -> BoolArray:
    """Return which pairs form the maximum-weight matching, bool of shape (P,) like `rows`, `columns` and `weights`."""
    is_matched, is_undecided = _select_dominant_pairs(rows, columns, weights)
    solution = _solve_by_dynamic_programming(rows, columns, weights, is_undecided)
    if solution is not None:
        return is_matched | solution
    rows, columns = (np.unique(indices[is_undecided], return_inverse=True)[1] for indices in (rows, columns))
    is_matched[is_undecided] = _solve_with_scipy(
        rows, columns, weights[is_undecided], (rows.max() + 1, columns.max() + 1)
    )
    return is_matched


def solve_frame_assignment(
    pairs: SparseIouMatrix, frame: int, weights: FloatArray, is_dominant: BoolArray, is_undecided: BoolArray
) -> BoolArray:
    """Return which pairs of `frame` are matched, given those already selected and those undecided.

    `weights`, `is_dominant`, `is_undecided` and the result have one element per pair of that frame.
    """
    frame_slice = pairs.get_frame_slice(frame)
    solution = _solve_by_dynamic_programming(pairs.rows[frame_slice], pairs.columns[frame_slice], weights, is_undecided)
    if solution is not None:
        return is_dominant | solution
    truth_slice, result_slice = pairs.truth.get_frame_slice(frame), pairs.results.get_frame_slice(frame)
    shape = truth_slice.stop - truth_slice.start, result_slice.stop - result_slice.start
    return _solve_with_scipy(
        pairs.rows[frame_slice] - truth_slice.start, pairs.columns[frame_slice] - result_slice.start, weights, shape
    )


def match_pairs_per_frame(pairs: SparseIouMatrix, weights: FloatArray) -> BoolArray:
    """Return which `pairs` form each frame's maximum-weight matching, bool of shape (P,) like `weights`."""
    is_matched, is_undecided = _select_dominant_pairs(pairs.rows, pairs.columns, weights)
    for frame in deduplicate_sorted(pairs.frames[is_undecided]).tolist():
        frame_slice = pairs.get_frame_slice(frame)
        is_matched[frame_slice] = solve_frame_assignment(
            pairs, frame, weights[frame_slice], is_matched[frame_slice], is_undecided[frame_slice]
        )
    return is_matched


def _solve_with_scipy(rows: IndexArray, columns: IndexArray, weights: FloatArray, shape: tuple[int, int]) -> BoolArray:
    from scipy.optimize import linear_sum_assignment  # Imported on demand, since most runs never need it.

    matrix = np.zeros(shape)
    matrix[rows, columns] = weights
    column_by_row = np.full(shape[0], -1)
    matched_rows, matched_columns = linear_sum_assignment(-matrix)
    column_by_row[matched_rows] = matched_columns
    return np.asarray((column_by_row[rows] == columns) & (weights > 0))


def _solve_by_dynamic_programming(
    rows: IndexArray, columns: IndexArray, weights: FloatArray, is_undecided: BoolArray
) -> BoolArray | None:
    """Return the optimal matching of the undecided pairs, or None on a tie or above `_MAX_ROWS` or `_MAX_STATES`."""
    by_row = defaultdict(list)
    for pair, row, column in zip(
        np.flatnonzero(is_undecided).tolist(), rows[is_undecided].tolist(), columns[is_undecided].tolist(), strict=True
    ):
        by_row[row].append((pair, column, float(weights[pair])))
    if len(by_row) > _MAX_ROWS:
        return None
    last_row = {column: row for row, candidates in by_row.items() for _, column, _ in candidates}
    best_by_state: _MatchingsByState = {frozenset(): [(0.0, ())]}
    for row, candidates in by_row.items():
        finished_columns = {column for _, column, _ in candidates if last_row[column] == row}
        extended_by_state: _MatchingsByState = defaultdict(list)
        for used_columns, matchings in best_by_state.items():
            extended_by_state[used_columns - finished_columns] += matchings
            for pair, column, weight in candidates:
                if column not in used_columns:
                    extended_by_state[(used_columns | {column}) - finished_columns] += [
                        (total + weight, (*pair_indices, pair)) for total, pair_indices in matchings
                    ]
        if len(extended_by_state) > _MAX_STATES:
            return None
        best_by_state = {used_columns: sorted(matchings)[-2:] for used_columns, matchings in extended_by_state.items()}
    *alternatives, (total, pair_indices) = best_by_state[frozenset()]
    is_matched = np.zeros(len(rows), bool)
    is_matched[list(pair_indices)] = True
    return None if alternatives and total - alternatives[0][0] < _TIE_TOLERANCE else is_matched


def _compute_competing_weights(groups: IndexArray, weights: FloatArray) -> FloatArray:
    """Return, for each element of `weights`, shape (P,), the largest other weight with the same value in `groups`."""
    max_weights, second_weights = np.zeros((2, groups.max(initial=0) + 1))
    np.maximum.at(max_weights, groups, weights)
    is_max = weights == max_weights[groups]
    is_unique_max = is_max & (np.bincount(groups, is_max, len(max_weights))[groups] == 1)
    np.maximum.at(second_weights, groups[~is_unique_max], weights[~is_unique_max])
    return np.asarray(np.where(is_unique_max, second_weights[groups], max_weights[groups]))
