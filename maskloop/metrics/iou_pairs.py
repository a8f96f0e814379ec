"""The sparse IoU matrix of one class in one sequence, which is the input of every metric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from maskloop.labels import Label

IndexArray = NDArray[np.intp]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)  # TrackEval's tolerance at each threshold.


class ObjectSet(NamedTuple):
    """The objects of the ground truth or of the results, sorted by frame. Both arrays have shape (len(labels),)."""

    labels: Sequence[Label]
    frames: IndexArray
    tracks: IndexArray  # Renumbered from 0.

    @classmethod
    def from_labels(cls, labels: Sequence[Label]) -> Self:
        tracks = np.unique(np.array([label.track for label in labels], np.intp), return_inverse=True)[1]
        return cls(labels, np.array([label.frame for label in labels], np.intp), tracks)

    def select_objects(self, is_selected: BoolArray) -> "ObjectSet":
        """Return the objects for which `is_selected`, bool of shape (N,), is True, with renumbered tracks."""
        tracks = np.unique(self.tracks[is_selected], return_inverse=True)[1]
        return ObjectSet(list(compress(self.labels, is_selected.tolist())), self.frames[is_selected], tracks)

    def get_frame_slice(self, frame: int) -> slice:
        return slice(*self.frames.searchsorted([frame, frame + 1]).tolist())

    def get_frame_slices(self) -> dict[int, slice]:
        frames, starts, counts = np.unique(self.frames, return_index=True, return_counts=True)
        return dict(zip(frames.tolist(), map(slice, starts.tolist(), (starts + counts).tolist()), strict=True))


@dataclass(frozen=True)
class SparseIouMatrix:
    """The nonzero IoUs between ground truth and results, as arrays of shape (P,) that are sorted by row.

    Pair `i` is the object `rows[i]` of `truth` and the object `columns[i]` of `results`.
    """

    truth: ObjectSet
    results: ObjectSet
    rows: IndexArray
    columns: IndexArray
    iou: FloatArray

    @classmethod
    def from_blocks(cls, truth: ObjectSet, results: ObjectSet, blocks: Iterator[tuple[int, int, FloatArray]]) -> Self:
        """Build the matrix from `blocks`: each frame's first row index, first column index and dense IoU matrix."""
        rows, columns, iou = [np.empty(0, np.intp)], [np.empty(0, np.intp)], [np.empty(0)]
        for first_row, first_column, block in blocks:
            row, column = block.nonzero()
            rows.append(row + first_row)
            columns.append(column + first_column)
            iou.append(block[row, column])
        return cls(truth, results, np.concatenate(rows), np.concatenate(columns), np.concatenate(iou))

    def select_objects(self, is_truth_selected: BoolArray, is_result_selected: BoolArray) -> "SparseIouMatrix":
        """Return the submatrix that two bool arrays select, with one element per object of their side."""
        is_pair_selected = is_truth_selected[self.rows] & is_result_selected[self.columns]
        rows, columns = (
            (is_truth_selected.cumsum() - 1)[self.rows[is_pair_selected]],
            (is_result_selected.cumsum() - 1)[self.columns[is_pair_selected]],
        )
        return SparseIouMatrix(
            self.truth.select_objects(is_truth_selected),
            self.results.select_objects(is_result_selected),
            rows,
            columns,
            self.iou[is_pair_selected],
        )

    @cached_property
    def frames(self) -> IndexArray:
        return self.truth.frames[self.rows]

    @cached_property
    def track_pairs(self) -> tuple[IndexArray, IndexArray, IndexArray]:
        """The truth and result tracks of overlapping track pairs, each (T,), and each pair's index into them, (P,)."""
        width = len(self.results.tracks) + 1
        pair_keys = self.truth.tracks[self.rows] * width + self.results.tracks[self.columns]
        pair_keys, track_pair_indices = np.unique(pair_keys, return_inverse=True)
        return pair_keys // width, pair_keys % width, track_pair_indices

    def get_frame_slice(self, frame: int) -> slice:
        return slice(*self.frames.searchsorted([frame, frame + 1]).tolist())

    def is_above_iou_threshold(self) -> BoolArray:
        return self.iou >= 0.5 - EPSILON
