"""Prepares one sequence's ground truth and results, so that they are compared on the same frames and classes."""

from collections.abc import Iterable
from dataclasses import replace

from maskloop.errors import InputError
from maskloop.formats.readers import mot
from maskloop.labels import Label, LabelFile
from maskloop.metrics.accumulator import MatchingRule, MetricAccumulator, accumulate_metrics, to_label_file
from maskloop.metrics.class_matching import ClassMatcher
from maskloop.metrics.frame_numbering import align_frames, has_stated_length
from maskloop.metrics.frame_selection import FrameSelection, select_scored_frames


def score_labels(
    truth: LabelFile | Iterable[Label],
    results: LabelFile | Iterable[Label],
    *,
    rule: MatchingRule = "paper",
    boxes: bool | None = None,
    frames: FrameSelection = "auto",
    mot20: bool = False,
) -> dict[str, MetricAccumulator]:
    """Score one sequence, by class in lower case. Boxes are scored if `boxes` is set or the truth has no masks.

    Two files are aligned as `evaluate` aligns them. Plain labels must be numbered like the other side, and plain
    ground truth covers every frame unless `frames` is "labelled".
    """
    truth_file, result_file = to_label_file(truth, "the ground truth"), to_label_file(results, "the results")
    if isinstance(truth, LabelFile) and isinstance(results, LabelFile):
        truth_file, result_file = match_frames(truth, results, frames, [])
    elif isinstance(truth, LabelFile) or frames == "labelled":
        truth_file, result_file = select_scored_frames(truth_file, result_file, frames, [])
    matcher = ClassMatcher({}, 1, [])
    truth_file, result_file = matcher.match_classes(truth_file, result_file)
    accumulators = accumulate_metrics(truth_file, result_file, rule=rule, boxes=boxes, mot20=mot20)
    matcher.validate_matches()
    return accumulators


def match_frames(
    truth: LabelFile, results: LabelFile, selection: FrameSelection, notes: list[str], *, is_complete: bool = False
) -> tuple[LabelFile, LabelFile]:
    """Return both sides with the same frame numbers, and only on the frames that are to be scored."""
    is_bounded = has_stated_length(truth) and selection != "labelled" and not results.source_frames
    truth, results = align_frames(truth, _drop_flagged_rows(results), notes)
    if is_bounded and truth.frames and not results.frames:
        first, last = truth.frames[0], truth.frames[-1]
        if excess_label := next((label for label in results.labels if not first <= label.frame <= last), None):
            raise InputError(
                f"{results.describe_location(excess_label)}: "
                f"the frame lies outside the {len(truth.frames)} frames of {truth.name}; "
                'to score only those, choose --frames labelled (in the browser, "Frames")'
            )
    return select_scored_frames(truth, results, selection, notes, is_complete=is_complete)


def _drop_flagged_rows(results: LabelFile) -> LabelFile:
    """Drop the rows with flag 0 from a MOT export or ground-truth file, whose confidence column holds flags."""
    if results.format != mot.NAME or {label.score for label in results.labels} != {0, 1}:
        return results
    return replace(results, labels=[label for label in results.labels if not label.switched_off])
