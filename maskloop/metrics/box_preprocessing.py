"""Compares boxes as the MOTChallenge and KITTI benchmarks do."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from operator import attrgetter

import numpy as np

from maskloop.formats.readers import kitti_tracking, mot
from maskloop.labels import IGNORE, Label, LabelFile
from maskloop.masks.mask import Mask
from maskloop.metrics.assignment import match_pairs_per_frame
from maskloop.metrics.iou_pairs import EPSILON, BoolArray, FloatArray, ObjectSet, SparseIouMatrix

# A result that matches an object of a distractor class is neither a true nor a false positive.
_MOT17_DISTRACTORS = {"pedestrian": {"person on vehicle", "static person", "distractor", "reflection"}}
_MOT20_DISTRACTORS = {"pedestrian": _MOT17_DISTRACTORS["pedestrian"] | {"non-motorised vehicle"}}
_KITTI_DISTRACTORS = {"car": {"van"}, "pedestrian": {"person", "person sitting"}}
_KITTI_MIN_HEIGHT = 25


def compare_boxes(truth_file: LabelFile, result_file: LabelFile, mot20: bool) -> Iterator[tuple[str, SparseIouMatrix]]:
    """Yield each class name with its box IoUs, without the objects and results that the benchmark does not score."""
    is_kitti, is_motchallenge = truth_file.format == kitti_tracking.NAME, truth_file.format == mot.NAME
    distractors = _KITTI_DISTRACTORS if is_kitti else _MOT20_DISTRACTORS if mot20 else _MOT17_DISTRACTORS
    all_truth, all_results = (sorted(file.labels, key=attrgetter("frame")) for file in (truth_file, result_file))
    regions = [label for label in all_truth if label.class_name == IGNORE]
    region_boxes = ObjectSet.from_labels([label._replace(track=0) for label in regions if label.box or not label.mask])
    region_masks = [label for label in regions if label.mask and not label.box]

    def is_enabled(label: Label) -> bool:
        # MOTChallenge truncates its flag to an integer, so 0.9 disables the object.
        return not (label.switched_off or (is_motchallenge and label.score is not None and abs(label.score) < 1))

    class_names = {label.class_name for label in all_truth if is_enabled(label)} - set().union(*distractors.values())
    for class_name in sorted((class_names | {label.class_name for label in all_results}) - {IGNORE}):
        distractor_classes = distractors.get(class_name, set())
        # MOTChallenge matches results to the boxes of every class, and KITTI only to these.
        candidates = [
            label
            for label in all_truth
            if is_motchallenge or label.class_name == class_name or label.class_name in distractor_classes
        ]
        truth = ObjectSet.from_labels([label for label in candidates if label.class_name != IGNORE])
        results = ObjectSet.from_labels([label for label in all_results if label.class_name == class_name])
        pairs = SparseIouMatrix.from_blocks(truth, results, _compute_iou_blocks(truth, results))
        is_distractor = np.array(
            [label.class_name in distractor_classes or label.difficult for label in truth.labels], bool
        )
        is_scored = np.array([label.class_name == class_name and is_enabled(label) for label in truth.labels], bool)
        is_dropped = _is_inside_region_boxes(results, region_boxes) | _is_inside_region_masks(results, region_masks)
        if is_kitti:
            is_dropped |= np.diff(_to_corner_array(results.labels)[:, 1::2])[:, 0] <= _KITTI_MIN_HEIGHT + EPSILON
        if is_distractor.any() or is_dropped.any():
            is_matched = match_pairs_per_frame(pairs, pairs.iou * pairs.is_above_iou_threshold())
            is_dropped[pairs.columns[is_matched]] = is_distractor[pairs.rows[is_matched]]
        yield class_name, pairs.select_objects(is_scored & ~is_distractor, ~is_dropped)


def list_distractor_classes(truth: LabelFile, names: Collection[str]) -> set[str]:
    """Return the distractor classes that the benchmark of `truth` defines for the classes `names`."""
    tables = {kitti_tracking.NAME: _KITTI_DISTRACTORS, mot.NAME: _MOT17_DISTRACTORS}
    return {
        distractor
        for name, distractors in tables.get(truth.format, {}).items()
        if name in names
        for distractor in distractors
    }


def compute_box_ious(rows: Sequence[Label], columns: Sequence[Label]) -> FloatArray:
    """Return the IoUs of the labels' boxes, float64 of shape (len(rows), len(columns))."""
    row_corners, column_corners = _to_corner_array(rows).T, _to_corner_array(columns).T
    intersections = _compute_intersection_areas(row_corners[:, :, None], column_corners[:, None, :])
    return intersections / np.maximum(
        _compute_areas(row_corners)[:, None] + _compute_areas(column_corners) - intersections, EPSILON
    )


def _to_corner_array(labels: Sequence[Label]) -> FloatArray:
    """Return the boxes of `labels` as (x0, y0, x1, y1) in pixels, float64 of shape (N, 4)."""
    return np.fromiter(chain.from_iterable(label.box or label.effective_box for label in labels), float).reshape(-1, 4)


def _compute_areas(corners: FloatArray) -> FloatArray:
    """Return the areas in square pixels, shape (N,), of `corners`, shape (4, N)."""
    return np.asarray((corners[2] - corners[0]) * (corners[3] - corners[1]))


def _compute_intersection_areas(row_corners: FloatArray, column_corners: FloatArray) -> FloatArray:
    """Return the intersection areas, shape (N, M), of `row_corners`, (4, N, 1), and `column_corners`, (4, 1, M)."""
    width, height = np.maximum(
        np.minimum(row_corners[2:], column_corners[2:]) - np.maximum(row_corners[:2], column_corners[:2]), 0
    )
    return np.asarray(width * height)


def _compute_iou_blocks(
    rows: ObjectSet, columns: ObjectSet, *, normalize_by_row_area: bool = False
) -> Iterator[tuple[int, int, FloatArray]]:
    """Yield each frame's first row index, first column index and IoU matrix.

    With `normalize_by_row_area`, each intersection is divided by the area of the row's box instead of the union.
    """
    row_corners, column_corners = _to_corner_array(rows.labels).T.copy(), _to_corner_array(columns.labels).T.copy()
    row_areas, column_areas = _compute_areas(row_corners), _compute_areas(column_corners)
    column_slices = columns.get_frame_slices()
    for frame, row_slice in rows.get_frame_slices().items():
        if column_slice := column_slices.get(frame):
            intersections = _compute_intersection_areas(
                row_corners[:, row_slice, None], column_corners[:, None, column_slice]
            )
            denominators = (
                row_areas[row_slice, None]
                if normalize_by_row_area
                else row_areas[row_slice, None] + column_areas[column_slice] - intersections
            )
            yield row_slice.start, column_slice.start, intersections / np.maximum(denominators, EPSILON)


def _is_inside_region_boxes(results: ObjectSet, regions: ObjectSet) -> BoolArray:
    """Return whether more than half of each result's box lies in one of the `regions`' boxes, bool of shape (N,)."""
    is_inside = np.zeros(len(results.labels), bool)
    for first_row, _, fractions in (
        _compute_iou_blocks(results, regions, normalize_by_row_area=True) if regions.labels else ()
    ):
        is_inside[first_row : first_row + len(fractions)] = (fractions > 0.5 + EPSILON).any(axis=1)
    return is_inside


def _is_inside_region_masks(results: ObjectSet, regions: Sequence[Label]) -> BoolArray:
    """Return whether more than half of each result's box lies in one of the `regions`' masks, bool of shape (N,).

    Pixels are compared, because the bounding box of a scattered region can cover most of a frame.
    """
    is_inside = np.zeros(len(results.labels), bool)
    for frame, region in ((label.frame, label.mask) for label in regions if label.mask):
        for index in range(len(results.labels))[results.get_frame_slice(frame)]:
            box = Mask.from_box(results.labels[index].effective_box, region.height, region.width)
            is_inside[index] |= (box & region).area > box.area / 2
    return is_inside
