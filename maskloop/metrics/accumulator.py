"""Scores one sequence's labels, and combines sequences by adding their counts."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from maskloop.errors import InputError
from maskloop.labels import IGNORE, Label, LabelFile, normalize_name
from maskloop.metrics import clear
from maskloop.metrics.box_preprocessing import compare_boxes
from maskloop.metrics.hota import HOTA_SUMS_SHAPE, compute_hota_scores, compute_hota_sums
from maskloop.metrics.identity import compute_identity_scores, count_identity_matches
from maskloop.metrics.iou_pairs import FloatArray, SparseIouMatrix
from maskloop.metrics.mask_preprocessing import compare_masks

# Masks with an IoU of exactly 0.5 match under "trackeval", but not under the MOTS "paper".
MatchingRule = Literal["paper", "trackeval"]
TrackingErrorKind = Literal["miss", "false positive", "switch"]
MetricScores = dict[str, float]


class TrackingError(NamedTuple):
    """A miss, a false positive or an identity switch.

    The `result` of a miss and the `truth` of a false positive are the most overlapping object, or None.
    """

    kind: TrackingErrorKind
    frame: int
    truth: Label | None
    result: Label | None
    previous_result: Label | None = None  # For a switch, the result that previously matched the object.


@dataclass
class MetricAccumulator:
    """The counts and sums from which one class's metrics are computed."""

    is_box_evaluation: bool
    counts: Counter[str] = field(default_factory=Counter)
    matched_iou_sum: float = 0.0
    hota_sums: FloatArray = field(default_factory=lambda: np.zeros(HOTA_SUMS_SHAPE))
    mistakes: list[TrackingError] = field(default_factory=list)  # Sorted by frame; empty if `is_combined`.
    is_combined: bool = False

    def scores(self) -> MetricScores:
        """Return the metrics by name. Ratios are in percent, and the other values are counts."""
        counts = self.counts
        truth_count, result_count, error_count = (
            counts["TP"] + counts["FN"],
            counts["TP"] + counts["FP"],
            counts["FP"] + counts["IDS"],
        )
        # As in TrackEval, a sequence without truth scores 0, but its false positives count when it is combined.
        scale = 100 if truth_count or self.is_combined else 0
        accuracy = (counts["TP"] - error_count) * scale / max(1, truth_count)
        precision = 100 * self.matched_iou_sum / max(1, counts["TP"])
        soft_accuracy = (self.matched_iou_sum - error_count) * scale / max(1, truth_count) + 0.0
        return (
            (
                {"MOTA": accuracy, "MOTP": precision}
                if self.is_box_evaluation
                else {"sMOTSA": soft_accuracy, "MOTSA": accuracy, "MOTSP": precision}
            )
            | compute_hota_scores(self.hota_sums, truth_count, result_count)
            | compute_identity_scores(counts["IDTP"], truth_count, result_count)
            | {name: counts[name] for name in ("TP", "FP", "FN", "IDS", "MT", "PT", "ML", "Frag")}
        )


def accumulate_metrics(
    truth: LabelFile | Iterable[Label],
    results: LabelFile | Iterable[Label],
    *,
    rule: MatchingRule = "paper",
    boxes: bool | None = None,
    mot20: bool = False,
) -> dict[str, MetricAccumulator]:
    """Return an accumulator per lowercase class name. `truth` and `results` must share frame numbers and class names.

    Boxes are scored if `boxes` is True or, if it is None, if `truth` has no masks.
    """
    truth, results = _normalize_labels(truth, "the ground truth"), _normalize_labels(results, "the results")
    if boxes is None:
        boxes = not is_segmentation(truth if truth.labels else results)
    if not boxes and results.labels and not is_segmentation(results):
        raise InputError(
            f"{results.name} holds {results.format} boxes, but the ground truth holds masks; to score boxes, "
            'choose --boxes (in the browser, "Score boxes instead of masks")'
        )
    class_pairs = compare_boxes(truth, results, mot20) if boxes else compare_masks(truth, results)
    return {name: _accumulate_class(pairs, boxes, rule) for name, pairs in class_pairs}


def is_segmentation(file: LabelFile) -> bool:
    """Return whether any object has a mask or, where there are only ignore regions, any of those."""
    if any(label.class_name != IGNORE for label in filter(attrgetter("mask"), file.labels)):
        return True
    return all(label.class_name == IGNORE for label in file.labels) and file.has_masks


def to_label_file(labels: LabelFile | Iterable[Label], name: str) -> LabelFile:
    return labels if isinstance(labels, LabelFile) else LabelFile(name, "only", list(labels))


def combine(sequences: Iterable[Mapping[str, MetricAccumulator]]) -> dict[str, MetricAccumulator]:
    """Sum the accumulators of several `sequences` by class name."""
    totals: dict[str, MetricAccumulator] = {}
    for accumulators in sequences:
        for name, accumulator in accumulators.items():
            total = totals.setdefault(name, MetricAccumulator(accumulator.is_box_evaluation, is_combined=True))
            if total.is_box_evaluation != accumulator.is_box_evaluation:
                raise InputError(
                    f"For the class {name}, some sequences hold masks and others only boxes; "
                    "score them apart, or all as boxes"
                )
            total.counts.update(accumulator.counts)
            total.matched_iou_sum += accumulator.matched_iou_sum
            total.hota_sums += accumulator.hota_sums
    return dict(sorted(totals.items()))


def _normalize_labels(labels: LabelFile | Iterable[Label], name: str) -> LabelFile:
    """Return `labels` with normalized class names. Reject a track id that is missing or repeats in a frame."""
    file = to_label_file(labels, name)
    keys = {name: normalize_name(name) for name in {label.class_name for label in file.labels}}
    if any(key != name for name, key in keys.items()):
        file = replace(file, labels=[label._replace(class_name=keys[label.class_name]) for label in file.labels])
    objects = [label for label in file.labels if label.class_name != IGNORE]
    if len({label[:3] for label in objects if label.track is not None}) == len(objects):
        return file
    first_indices: dict[object, int] = {}
    label = next(
        candidate
        for index, candidate in enumerate(objects)
        if candidate.track is None or first_indices.setdefault(candidate[:3], index) != index
    )
    if label.track is None:
        raise InputError(f"{file.describe_location(label)}: a detection without a track id cannot be scored")
    raise InputError(f"{file.describe_location(label)}: id {label.track} appears twice in frame {label.frame}")


def _accumulate_class(pairs: SparseIouMatrix, boxes: bool, rule: MatchingRule) -> MetricAccumulator:
    matches = clear.compute_clear_matches(
        pairs, pairs.iou > 0.5 if rule == "paper" and not boxes else pairs.is_above_iou_threshold()
    )
    truth, results = pairs.truth.labels, pairs.results.labels
    rows, columns = pairs.rows[matches.pair_indices], pairs.columns[matches.pair_indices]
    is_missed, is_false_positive = (
        np.bincount(rows, minlength=len(truth)) == 0,
        np.bincount(columns, minlength=len(results)) == 0,
    )
    missed_rows, false_columns = np.flatnonzero(is_missed).tolist(), np.flatnonzero(is_false_positive).tolist()
    # Sort by ascending IoU, so that the dictionaries keep each object's largest overlap.
    unmatched_pairs = np.flatnonzero(is_missed[pairs.rows] | is_false_positive[pairs.columns])
    unmatched_pairs = unmatched_pairs[np.argsort(pairs.iou[unmatched_pairs])]
    overlaps = list(zip(pairs.rows[unmatched_pairs].tolist(), pairs.columns[unmatched_pairs].tolist(), strict=True))
    nearest_result_by_row = {row: results[column] for row, column in overlaps}
    nearest_truth_by_column = {column: truth[row] for row, column in overlaps}
    errors = [
        TrackingError("miss", truth[row].frame, truth[row], nearest_result_by_row.get(row)) for row in missed_rows
    ]
    errors += [
        TrackingError("false positive", results[index].frame, nearest_truth_by_column.get(index), results[index])
        for index in false_columns
    ]
    errors += [
        TrackingError(
            "switch", truth[rows[index]].frame, truth[rows[index]], results[columns[index]], results[columns[index - 1]]
        )
        for index in matches.switch_indices
    ]
    counts = Counter(
        TP=len(rows),
        FP=len(false_columns),
        FN=len(missed_rows),
        IDS=len(matches.switch_indices),
        MT=matches.mostly_tracked_count,
        PT=matches.partly_tracked_count,
        ML=matches.mostly_lost_count,
        Frag=matches.fragment_count,
        IDTP=count_identity_matches(pairs),
    )
    errors.sort(key=lambda error: error.frame)
    return MetricAccumulator(
        boxes, counts, float(pairs.iou[matches.pair_indices].sum()), compute_hota_sums(pairs), errors
    )
