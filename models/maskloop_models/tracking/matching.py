"""Pairwise box IoU and one-to-one assignment."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pycocotools import mask as coco
from scipy.optimize import linear_sum_assignment

from maskloop_models.tracking.interface import DetectedObject

FloatMatrix = NDArray[np.float64]


def stack_boxes(detections: Iterable[DetectedObject]) -> FloatMatrix:
    """Return the boxes of `detections` as a (count, 4) float64 xyxy array, in pixels."""
    return np.array([detection.box for detection in detections], np.float64).reshape(-1, 4)


def compute_box_iou(rows: ArrayLike, columns: ArrayLike, *, normalize_by_row_area: bool = False) -> FloatMatrix:
    """Return the (rows, columns) IoU of xyxy boxes.

    `normalize_by_row_area` divides by the row box's area instead of the union.
    """
    row_boxes, column_boxes = (np.array(boxes, np.float64).reshape(-1, 4) for boxes in (rows, columns))
    if not len(row_boxes) or not len(column_boxes):
        return np.zeros((len(row_boxes), len(column_boxes)))
    for boxes in (row_boxes, column_boxes):
        boxes[:, 2:] -= boxes[:, :2]
    return np.asarray(coco.iou(row_boxes, column_boxes, [normalize_by_row_area] * len(column_boxes)))


def solve_assignment(affinities: FloatMatrix) -> list[tuple[int, int]]:
    """Return the (row, column) pairs that maximize the sum of `affinities`, using only positive entries."""
    rows, columns = linear_sum_assignment(np.maximum(affinities, 0), maximize=True)
    return [
        (row, column)
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        if affinities[row, column] > 0
    ]


def solve_greedy_assignment(affinities: FloatMatrix) -> list[tuple[int, int]]:
    """Like `solve_assignment`, but select pairs greedily by descending affinity."""
    rows, columns = np.nonzero(affinities > 0)
    order = np.argsort(-affinities[rows, columns], kind="stable")
    column_by_row: dict[int, int] = {}
    used_columns = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in column_by_row and column not in used_columns:
            column_by_row[row] = column
            used_columns.add(column)
    return list(column_by_row.items())
