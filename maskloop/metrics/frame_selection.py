"""Restricts scoring to labeled frames, since only those assert that an object is absent."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Literal

from maskloop.errors import InputError
from maskloop.labels import IGNORE, LabelFile

# "all" treats frames without ground truth as empty, and frames without results as missed. "labelled" omits both.
FrameSelection = Literal["auto", "all", "labelled"]

_MIN_SAMPLED_FRAMES = 3  # The number of frames needed to infer a constant stride.
_MIN_GAP_LENGTH = 3  # Shorter runs of frames without ground truth are common in fully labelled sequences.
_MAX_UNLISTED_FRACTION = 0.2  # The fraction of true objects that may be on frames that the results do not list.
_OPTIONS_HINT = 'choose --frames labelled to leave those frames out, or --frames all {} (in the browser, "Frames")'


def select_scored_frames(
    truth: LabelFile,
    results: LabelFile,
    selection: FrameSelection,
    notes: list[str],
    *,
    is_complete: bool = False,
    trims_continued_tracks: bool = False,
) -> tuple[LabelFile, LabelFile]:
    """Return both sides, which must number their frames alike, without the frames that either has not labelled.

    `is_complete` says that a seqmap states the sequence's length. With `trims_continued_tracks`, ground truth that
    lists no frames is taken to end where its labels end, if the results' tracks go on past that frame.
    """
    truth_frames, result_frames = (set(map(attrgetter("frame"), file.labels)) for file in (truth, results))
    covered_frames = set(truth.frames) if truth.frames else None
    if selection == "labelled":
        covered_frames = truth_frames
    elif selection == "auto" and truth_frames and not (truth.image_names or truth.source_frames):
        has_gaps = not result_frames <= truth_frames
        if has_gaps and _is_sampled(truth_frames, truth.frames or results.frames, result_frames):
            covered_frames = truth_frames
        elif has_gaps and covered_frames is None and not is_complete:
            if trims_continued_tracks:
                covered_frames = _trim_to_span(truth_frames, results)
            _validate_gaps(truth, truth_frames, _filter_frames(results, covered_frames))
    if results.frames and (results.source_frames or selection == "labelled"):
        covered_frames = set(results.frames) if covered_frames is None else covered_frames.intersection(results.frames)
    elif (
        results.frames
        and selection == "auto"
        and not (covered_frames and _excludes_all_frames(results, covered_frames))
    ):
        _validate_unlisted_frames(truth, results, notes)
    kept_truth = truth if covered_frames and truth_frames <= covered_frames else _filter_frames(truth, covered_frames)
    kept_results = (
        results if covered_frames and result_frames <= covered_frames else _filter_frames(results, covered_frames)
    )
    if covered_frames is not None and (
        not covered_frames or (truth.labels and not kept_truth.labels) or _excludes_all_frames(results, covered_frames)
    ):
        raise InputError(
            f"{truth.name} and {results.name} have no labelled frame in common: the first has "
            f"{_describe_frames(truth)}, and the second {_describe_frames(results)}"
        )
    for file, kept_file, labeled_frames, side, other_side in (
        (results, kept_results, result_frames, "result", "the ground truth does"),
        (truth, kept_truth, truth_frames, "ground-truth", "the results do"),
    ):
        frames = labeled_frames.union(file.frames or ()) - covered_frames if covered_frames else ()
        if frames:
            notes.append(
                f"Left out {len(frames):,} frames that {other_side} not cover, "
                f"with {len(file.labels) - len(kept_file.labels):,} {side} labels."
            )
    return kept_truth, kept_results


def _filter_frames(file: LabelFile, frames: set[int] | None) -> LabelFile:
    return file if frames is None else replace(file, labels=[label for label in file.labels if label.frame in frames])


def _excludes_all_frames(results: LabelFile, covered_frames: set[int]) -> bool:
    return covered_frames.isdisjoint(results.frames) if results.frames else False


def _is_sampled(truth_frames: set[int], all_frames: Sequence[int] | None, result_frames: set[int]) -> bool:
    """Return whether the ground truth lies on every nth frame, and the results also on most frames between."""
    first, last = min(truth_frames), max(truth_frames)
    step = math.gcd(*(frame - first for frame in truth_frames))
    if step < 2 or len(truth_frames) < _MIN_SAMPLED_FRAMES:
        return False
    intermediate_frames = {frame for frame in all_frames or () if first < frame < last and (frame - first) % step}
    intermediate_count = len(intermediate_frames) if all_frames else (last - first) // step * (step - 1)
    intermediate_result_frames = {frame for frame in result_frames if first < frame < last and (frame - first) % step}
    return len(intermediate_result_frames) > intermediate_count / 2


def _trim_to_span(truth_frames: set[int], results: LabelFile) -> set[int]:
    """Return the results' frames, without those before or after the ground truth into which most tracks continue."""
    frames = sorted(results.frames or {label.frame for label in results.labels})
    leading_frames = [frame for frame in frames if frame < min(truth_frames)]
    trailing_frames = [frame for frame in frames if frame > max(truth_frames)]
    kept_frames = frames[len(leading_frames) : len(frames) - len(trailing_frames)]

    def has_continuing_tracks(frame: int, adjacent_frame: int) -> bool:
        frame_tracks, adjacent_tracks = (
            {label[1:3] for label in results.labels if label.frame == number} for number in (frame, adjacent_frame)
        )
        return len(frame_tracks & adjacent_tracks) > len(frame_tracks) / 2

    if kept_frames and leading_frames and not has_continuing_tracks(kept_frames[0], leading_frames[-1]):
        kept_frames = leading_frames + kept_frames
    if kept_frames and trailing_frames and not has_continuing_tracks(kept_frames[-1], trailing_frames[0]):
        kept_frames = kept_frames + trailing_frames
    return set(kept_frames)


def _validate_gaps(truth: LabelFile, truth_frames: set[int], results: LabelFile) -> None:
    """Raise `InputError` if so many results are on frames without ground truth that those may be unlabeled."""
    objects = [label for label in results.labels if label.class_name != IGNORE]
    labeled_frame_results = [label for label in objects if label.frame in truth_frames]
    gap_results = [label for label in objects if label.frame not in truth_frames]
    sorted_frames, tracks = sorted(truth_frames), {label[1:3] for label in labeled_frame_results}
    gap_by_frame = {label.frame: bisect(sorted_frames, label.frame) for label in gap_results}
    gap_lengths = Counter(gap_by_frame.values())
    continued_results = [
        label
        for label in gap_results
        if label[1:3] in tracks and gap_lengths[gap_by_frame[label.frame]] >= _MIN_GAP_LENGTH
    ]
    if len(gap_by_frame) >= _MIN_GAP_LENGTH and (
        len(gap_results) > len(labeled_frame_results) or len(continued_results) >= len(labeled_frame_results) / 2
    ):
        raise InputError(
            f"{truth.name} has no labels on {len(gap_by_frame):,} frames that hold {len(gap_results):,} of the "
            f"{len(objects):,} results, and does not say whether they are empty or unlabelled; "
            + _OPTIONS_HINT.format("to count those results as false positives")
        )


def _validate_unlisted_frames(truth: LabelFile, results: LabelFile, notes: list[str]) -> None:
    """Raise `InputError` if `results` omits the frames of many objects. A few count as misses, and add to `notes`."""
    listed_frames = set(results.frames or ())
    objects = [label for label in truth.labels if label.class_name != IGNORE and not label.switched_off]
    if not (unlisted_count := sum(label.frame not in listed_frames for label in objects)):
        return
    message = f"{unlisted_count:,} of the {len(objects):,} ground-truth objects lie on frames that {results.name} lacks"
    if unlisted_count > _MAX_UNLISTED_FRACTION * len(objects):
        raise InputError(f"{message}; " + _OPTIONS_HINT.format("to count those objects as misses"))
    notes.append(f"{message}, and count as misses.")


def _describe_frames(file: LabelFile) -> str:
    frames = file.frames or [label.frame for label in file.labels]
    return f"frames {min(frames)} to {max(frames)}" if frames else "none"
