"""Compares masks as the MOTS benchmarks do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from operator import attrgetter

import numpy as np

from maskloop.errors import InputError
from maskloop.labels import IGNORE, Label, LabelFile, resolve_label_overlaps
from maskloop.masks.mask import Mask, compute_iou_matrix, compute_union
from maskloop.masks.rle_batch import RunIntervals
from maskloop.metrics.iou_pairs import FloatArray, IndexArray, ObjectSet, SparseIouMatrix

_BATCH_CHARACTERS = 150_000  # A batch of this many RLE characters fits in the CPU cache.


def compare_masks(truth_file: LabelFile, result_file: LabelFile) -> Iterator[tuple[str, SparseIouMatrix]]:
    """Yield each class name with its mask IoUs.

    Results that lie more than half in an ignore region are omitted. They cannot match any object.
    """
    size = truth_file.size or next(
        (
            (label.mask.height, label.mask.width)
            for file in (truth_file, result_file)
            for label in file.labels
            if label.mask
        ),
        None,
    )
    truth, results = _MaskSet(_ignore_unmasked_objects(truth_file, size), size), _MaskSet(result_file, size)
    rows, columns, intersection_areas = _compute_intersections(truth, results)
    pairs = SparseIouMatrix(
        truth.objects,
        results.objects,
        rows,
        columns,
        intersection_areas / (truth.areas[rows] + results.areas[columns] - intersection_areas),
    )
    is_scored = (
        np.bincount(columns, intersection_areas * (truth.classes == IGNORE)[rows], len(results.areas))
        <= results.areas / 2
    )
    for name in sorted({*truth.classes.tolist(), *results.classes.tolist()} - {IGNORE}):
        yield name, pairs.select_objects(truth.classes == name, (results.classes == name) & is_scored)


def _ignore_unmasked_objects(truth: LabelFile, size: tuple[int, int] | None) -> LabelFile:
    """Convert each box without a mask to an ignore region, since a result on it cannot be verified."""
    unmasked_labels = [label for label in truth.labels if label.mask is None and label.box]
    if not (unmasked_labels and size):
        return truth
    masks = defaultdict(list)
    for label in truth.labels:
        if label.mask and label.class_name != IGNORE and (label.mask.height, label.mask.width) == size:
            masks[label.frame].append(label.mask)
    regions = [
        Label(
            label.frame,
            IGNORE,
            None,
            mask=Mask.from_box(label.effective_box, *size)
            - compute_union([Mask.create_empty(*size), *masks[label.frame]]),
        )
        for label in unmasked_labels
    ]
    return replace(truth, labels=[label for label in truth.labels if label.mask] + regions)


class _MaskSet:
    """The masks of the ground truth or of the results, sorted by frame, with at most one ignore region per frame."""

    def __init__(self, file: LabelFile, size: tuple[int, int] | None) -> None:
        labels = resolve_label_overlaps(file.labels) if file.layered else file.labels
        for label in labels:
            if (mask := label.mask) and size and (mask.height, mask.width) != size:
                raise InputError(
                    f"{file.describe_location(label)}: the mask is {mask.width}x{mask.height}, "
                    f"but the ground truth is {size[1]}x{size[0]}"
                )
        objects = [label for label in labels if label.mask and label.class_name != IGNORE]
        regions = sorted(
            (label for label in labels if label.mask and label.class_name == IGNORE), key=attrgetter("frame")
        )
        for frame, group in groupby(regions, attrgetter("frame")):
            frame_regions = list(group)
            objects.append(
                Label(frame, IGNORE, 0, mask=compute_union(_collect_masks(frame_regions)), line=frame_regions[0].line)
            )
        self.file, self.objects = file, ObjectSet.from_labels(sorted(objects, key=attrgetter("frame")))
        self.masks = _collect_masks(self.objects.labels)
        self.classes = np.array([label.class_name for label in self.objects.labels], object)
        self.areas = np.zeros(len(objects))

    def decode_intervals(self, first_frame: int, end_frame: int) -> tuple[int, RunIntervals]:
        """Return the first mask's index and the intervals of frames [first_frame, end_frame), and fill in `areas`."""
        start, end = self.objects.frames.searchsorted([first_frame, end_frame]).tolist()
        intervals = RunIntervals.from_masks(self.masks[start:end], self.objects.frames[start:end])
        if not intervals.are_disjoint():
            mask_index = intervals.mask_indices[(intervals.starts[1:] < intervals.ends[:-1]).argmax()]
            raise self._build_overlap_error(self.objects.frames[start + mask_index])
        self.areas[start:end] = intervals.compute_areas(end - start)
        return start, intervals

    def _build_overlap_error(self, frame: int) -> InputError:
        labels = sorted(self.objects.labels[self.objects.get_frame_slice(frame)], key=attrgetter("line"))
        masks = _collect_masks(labels)
        later_index, earlier_index = np.argwhere(np.tril(compute_iou_matrix(masks, masks), -1))[0].tolist()
        earlier_label = labels[earlier_index]
        location = (
            f"the one on {self.file.line_word} {earlier_label.line}"
            if earlier_label.line
            else f"that of {earlier_label.class_name} {earlier_label.track}"
        )
        return InputError(f"{self.file.describe_location(labels[later_index])}: the mask overlaps {location}")


def _compute_intersections(truth: _MaskSet, results: _MaskSet) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return the truth index, the result index and the shared area in pixels of each overlapping pair, (P,) each."""
    frames = np.concatenate([truth.objects.frames, results.objects.frames])
    order = frames.argsort(kind="stable")
    batch_indices = (
        np.array([len(mask.rle) for mask in truth.masks + results.masks], int)[order].cumsum() // _BATCH_CHARACTERS
    )
    batch_boundaries = sorted(
        {*frames[order][np.diff(batch_indices, prepend=-1) > 0].tolist(), int(frames.max(initial=0)) + 1}
    )
    rows, columns, intersection_areas = [np.empty(0, np.intp)], [np.empty(0, np.intp)], [np.empty(0)]
    for frame_range in pairwise(batch_boundaries):
        (first_row, truth_intervals), (first_column, result_intervals) = (
            truth.decode_intervals(*frame_range),
            results.decode_intervals(*frame_range),
        )
        row, column, areas = truth_intervals.compute_intersections(result_intervals)
        rows.append(row + first_row)
        columns.append(column + first_column)
        intersection_areas.append(areas)
    return np.concatenate(rows), np.concatenate(columns), np.concatenate(intersection_areas)


def _collect_masks(labels: Sequence[Label]) -> list[Mask]:
    return [label.mask for label in labels if label.mask]
