"""Aligns the frame numbers of ground truth and results, and rejects numberings that are ambiguous."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from maskloop.errors import InputError
from maskloop.formats.readers import mot, mots_text
from maskloop.labels import IGNORE, Label, LabelFile
from maskloop.metrics.box_preprocessing import compute_box_ious

_SAMPLED_FRAME_COUNT = 100
_MIN_AGREEMENT = 0.25  # The mean IoU that a numbering needs if it is not the formats' default.
_MIN_AGREEMENT_MARGIN = 0.02
_MIN_SHARED_FRACTION = 0.6


class FrameNumbering(NamedTuple):
    """A mapping from one file's frame numbers to another's. `get_frame` returns None for a frame out of range."""

    description: str
    get_frame: Callable[[int], int | None]


class AlignmentTarget(NamedTuple):
    """The sequence to whose frame numbers a label file is aligned."""

    name: str
    frames: Sequence[int]
    labels: Sequence[Label] = ()  # Their overlap decides between numberings that fit `frames` equally.
    is_video: bool = False  # `frames` are indices from 0 into a video.
    video_length: int | None = None
    is_renumbered: bool = False  # An export numbered the images of `frames` by position.


_BY_NUMBER = FrameNumbering("by their numbers", lambda frame: frame)


def align_frames(truth: LabelFile, results: LabelFile, notes: list[str]) -> tuple[LabelFile, LabelFile]:
    """Return both sides with the same frame numbers. Labels on frames that the other side lacks may remain."""
    if truth.image_names and results.image_names and (truth.counted_from, results.counted_from) != (None, None):
        frames_by_name = {
            name.casefold(): frame for name, frame in zip(truth.image_names, truth.frames or (), strict=True)
        }
        result_names = dict(zip(results.frames or (), map(str.casefold, results.image_names), strict=True))
        if frames_by_name.keys() & result_names.values():
            # The ground truth does not list negative frames, so results on its unlisted images are left out.
            return truth, renumber_frames(results, lambda frame: frames_by_name.get(result_names[frame], -1 - frame))
    if truth.source_frames and results.source_frames:
        return _restore_source_frames(truth), _restore_source_frames(results)
    target_is_truth = _rank_as_target(truth) >= _rank_as_target(results)
    target, source = (truth, results) if target_is_truth else (results, truth)
    is_video = _has_video_indices(target)
    is_renumbered = bool(target.source_frames) and list(target.frames or ()) != list(target.source_frames or ())
    if target.source_frames or is_video:
        target = replace(_restore_source_frames(target), counted_from=None)
    target_first, source_first = _get_first_number(target), _get_first_number(source)
    if target_first is not None and source_first is not None and not (target.image_names or source.image_names):
        # Of two sides that list different lengths, the shorter may lack the first frames rather than the last.
        end_numberings = (
            [_build_offset_numbering(target.frames[-1] - source.frames[-1])] if target.frames and source.frames else []
        )
        alignment_target = AlignmentTarget(target.name, target.frames or (), target.labels)
        numbering = _choose_numbering(
            source, alignment_target, end_numberings, _build_offset_numbering(target_first - source_first), notes
        )
        source = renumber_frames(source, numbering.get_frame)
        source = replace(source, counted_from=target.counted_from)
    elif not target.frames or (target_first is not None and source_first is None):
        counted_file, named_file = (target, source) if target.counted_from else (source, target)
        if counted_file.counted_from and truth.labels and results.labels:
            raise InputError(
                f"{counted_file.name} counts frames from 1, but {named_file.name} goes by its images' names; "
                "give its data set's root with the images, or both in one format"
            )
    elif source_first is not None or target.source_frames or not _has_frames_within(source, target.frames):
        numbering = find_numbering(
            source, AlignmentTarget(target.name, target.frames, target.labels, is_video, None, is_renumbered), notes
        )
        source = renumber_frames(source, numbering.get_frame)
    return (target, source) if target_is_truth else (source, target)


def find_numbering(file: LabelFile, target: AlignmentTarget, notes: list[str]) -> FrameNumbering:
    """Return how to read the frame numbers of `file` as those of `target`."""
    return _choose_numbering(file, target, *_list_numberings(file, target), notes)


def _choose_numbering(
    file: LabelFile,
    target: AlignmentTarget,
    candidates: list[FrameNumbering],
    default: FrameNumbering | None,
    notes: list[str],
) -> FrameNumbering:
    """Return `default`, unless the labels of the two sides overlap clearly better under one of `candidates`."""
    if default and not candidates:
        return default
    labeled_frames = sorted({label.frame for label in file.labels})
    distinct_numberings = {
        tuple(map(candidate.get_frame, labeled_frames)): candidate
        for candidate in (*candidates, *filter(None, [default]))
    }
    if len(distinct_numberings) == 1:
        return default or candidates[0]
    ranked_numberings = sorted(
        zip(
            _measure_agreement(file, target, list(distinct_numberings.values())),
            distinct_numberings.values(),
            strict=True,
        ),
        key=lambda entry: -entry[0],
    )
    (best_iou, best_numbering), (second_iou, second_numbering) = ranked_numberings[:2]
    default_iou = next((iou for iou, numbering in ranked_numberings if numbering is default), None)
    if default and default_iou is not None and (best_iou < max(_MIN_AGREEMENT, default_iou + _MIN_AGREEMENT_MARGIN)):
        return default
    if best_iou >= max(_MIN_AGREEMENT, second_iou + _MIN_AGREEMENT_MARGIN):
        notes.append(
            f"The frames of {file.name} are read {best_numbering.description}, which fits the other side best "
            f"(mean IoU {best_iou:.2f}, against {second_iou:.2f} {second_numbering.description})."
        )
        return best_numbering
    raise InputError(
        f"The frames of {file.name} could be read {best_numbering.description} or {second_numbering.description}, "
        "and the labels do not decide it. Give it with its images, or with a seqinfo.ini "
        f"whose seqLength is {len(target.frames)} if it "
        f"counts the frames of {target.name}"
    )


def renumber_frames(file: LabelFile, get_frame: Callable[[int], int | None]) -> LabelFile:
    """Return `file` with new frame numbers, which then need no further interpretation."""
    numbers = {frame: get_frame(frame) for frame in {label.frame for label in file.labels}.union(file.frames or ())}
    mapped_numbers = {frame: number for frame, number in numbers.items() if number is not None}
    if unmapped_label := next((label for label in file.labels if label.frame not in mapped_numbers), None):
        raise InputError(
            f"{file.describe_location(unmapped_label)}: frame {unmapped_label.frame} lies past the end of its sequence"
        )
    if all(frame == number for frame, number in mapped_numbers.items()):
        return replace(file, counted_from=None)
    labels = [label._replace(frame=mapped_numbers[label.frame]) for label in file.labels]
    return replace(
        file, labels=labels, frames=file.frames and [mapped_numbers[frame] for frame in file.frames], counted_from=None
    )


def has_stated_length(file: LabelFile) -> bool:
    """Return whether `file.frames` are the 1 to `seqLength` of a `seqinfo.ini`."""
    is_motchallenge = file.format in (mot.NAME, mots_text.NAME) and not (file.image_names or file.source_frames)
    return is_motchallenge and bool(file.frames) and _is_range(file.frames or (), first=1)


def _list_numberings(file: LabelFile, target: AlignmentTarget) -> tuple[list[FrameNumbering], FrameNumbering | None]:
    """Return the numberings that are possible, and the one that the formats suggest, if any."""
    frames, listed_frames = target.frames, file.frames or ()
    if file.source_frames:
        is_reimported = list(listed_frames) == list(frames)
        source_by_frame = dict(zip(listed_frames, file.source_frames, strict=True))
        exported = FrameNumbering("as the export renumbered them", source_by_frame.get)
        return [exported], _BY_NUMBER if is_reimported and not set(file.source_frames) <= set(frames) else exported
    if _has_video_indices(file) and (target.is_video or frames[0] == 0):
        return [], _BY_NUMBER
    if (first := _get_first_number(file)) is not None:
        return _list_counted_numberings(file, first, target)
    if listed_frames:
        media_length = target.video_length or (len(frames) if _is_range(frames) else None)
        if _is_range(listed_frames, first=1) and len(listed_frames) == media_length:
            return [], _build_offset_numbering(
                -1
            )  # Images that a tool has extracted from a video, and numbered from 1.
        if list(listed_frames) == list(frames):
            return [], _BY_NUMBER
        candidates = [_build_offset_numbering(-1)] if target.is_video and listed_frames[0] > 0 else []
        if len(listed_frames) == len(frames) and listed_frames[0] <= 1 and _is_range(listed_frames, listed_frames[0]):
            candidates.append(_build_index_numbering(frames, listed_frames[0]))
        return candidates, _BY_NUMBER
    labeled_frames = [label.frame for label in file.labels]
    if not labeled_frames:
        return [], _BY_NUMBER
    candidates, default = [_BY_NUMBER], _BY_NUMBER
    fits_by_number = _has_frames_within(file, frames)
    if max(labeled_frames) < len(frames) and not fits_by_number:
        candidates.append(_build_index_numbering(frames, 0))
    if (
        file.format == mots_text.NAME and min(labeled_frames) > 0
    ):  # MOTS20 counts from 1, in the same text as KITTI MOTS.
        counted_numberings, counted_default = _list_counted_numberings(file, 1, target)
        candidates += [*counted_numberings, *filter(None, [counted_default])]
        if file.name == "gt.txt" and counted_default:
            return candidates, counted_default
    return candidates, default if fits_by_number or max(labeled_frames) > len(frames) else None


def _list_counted_numberings(
    file: LabelFile, first: int, target: AlignmentTarget
) -> tuple[list[FrameNumbering], FrameNumbering | None]:
    """Return the candidate numberings and the default, if any, for a `file` that counts frames from `first`.

    It counts either the frames of `target`, or all frames of the media from which they were sampled.
    """
    frames = target.frames
    length = (
        (file.frames[-1] if file.frames else max((label.frame for label in file.labels), default=first)) - first + 1
    )
    by_index, from_zero, from_one = (
        _build_index_numbering(frames, first),
        _build_offset_numbering(-first),
        _build_offset_numbering(1 - first),
    )
    if file.frames and length == len(frames):
        return [], by_index
    if length == target.video_length:
        return [], from_zero
    if file.image_names:
        raise InputError(
            f"{file.name} labels {length} images that have no frame numbers, but {target.name} has {len(frames)} "
            "frames; give the images of both sides the same names"
        )
    media_numberings = [from_zero] if target.is_video or frames[0] == 0 else [from_one, from_zero]
    starts_at_media_start = frames[0] == 0 or (frames[0] == 1 and not target.is_video)
    if length <= len(frames):
        if target.is_renumbered or not (starts_at_media_start and _is_range(frames[:2], frames[0])):
            return media_numberings, by_index
        # Counting by number, one missing image cannot shift all the later labels.
        may_lack_first_frame = bool(file.frames) and frames[0] == 0
        return [by_index, *[from_one] * may_lack_first_frame], media_numberings[0]
    if not target.is_video and _is_range(frames, frames[0]):
        media_numberings.append(_build_offset_numbering(frames[0] - first))
    return media_numberings, media_numberings[
        0
    ] if starts_at_media_start or target.is_video or file.counted_from is None else None


def _measure_agreement(file: LabelFile, target: AlignmentTarget, numberings: list[FrameNumbering]) -> list[float]:
    """Return, for each numbering, the mean over sampled labels of the best box IoU with a label of the target."""
    file_objects, target_objects = _group_objects(file.labels), _group_objects(target.labels)
    agreements, shared_counts = [], []
    for numbering in numberings:
        shared_frames = [
            (frame, number)
            for frame in sorted(file_objects)
            if (number := numbering.get_frame(frame)) in target_objects
        ]
        ious = [
            iou
            for frame, number in shared_frames[:: max(1, len(shared_frames) // _SAMPLED_FRAME_COUNT)]
            for iou in compute_box_ious(file_objects[frame], target_objects[number or 0]).max(axis=1).tolist()
        ]
        agreements.append(sum(ious) / max(1, len(ious)))
        shared_counts.append(len(shared_frames))
    # Two numberings may coincide on a few frames, so one that pairs far fewer frames than another is discounted.
    expected_count = max(1, _MIN_SHARED_FRACTION * max(shared_counts))
    return [iou * min(1, count / expected_count) for iou, count in zip(agreements, shared_counts, strict=True)]


def _group_objects(labels: Sequence[Label]) -> dict[int, list[Label]]:
    by_frame = defaultdict(list)
    for label in labels:
        if label.class_name != IGNORE and not label.switched_off:
            by_frame[label.frame].append(label)
    return dict(by_frame)


def _rank_as_target(file: LabelFile) -> tuple[bool, ...]:
    """Return a sort key that is larger for a `file` with more frame metadata. The larger side keeps its numbers."""
    is_numbered = _get_first_number(file) is None or _has_video_indices(file)
    return bool(file.source_frames), bool(file.frames) and is_numbered, bool(file.frames)


def _get_first_number(file: LabelFile) -> int | None:
    """Return the number from which `file` counts frames, or None if it goes by the numbers of their images."""
    return 1 if has_stated_length(file) else file.counted_from


def _has_video_indices(file: LabelFile) -> bool:
    """Return whether `file` uses the video's frame indices, as a CVAT task with a start frame or a step does."""
    return file.counted_from == 0 and bool(file.frames) and not _is_range(file.frames or ())


def _restore_source_frames(file: LabelFile) -> LabelFile:
    if not file.source_frames:
        return file
    return renumber_frames(file, dict(zip(file.frames or (), file.source_frames, strict=True)).get)


def _has_frames_within(file: LabelFile, frames: Sequence[int]) -> bool:
    return set(frames).issuperset(file.frames or (label.frame for label in file.labels))


def _is_range(frames: Sequence[int], first: int = 0) -> bool:
    return (frames[0], frames[-1]) == (first, first + len(frames) - 1)


def _build_offset_numbering(offset: int) -> FrameNumbering:
    description = f"as their numbers {'plus' if offset > 0 else 'minus'} {abs(offset)}"
    return FrameNumbering(description, lambda frame: frame + offset) if offset else _BY_NUMBER


def _build_index_numbering(frames: Sequence[int], first: int) -> FrameNumbering:
    return FrameNumbering(
        f"as positions from {first} among the {len(frames)} frames", dict(enumerate(frames, first)).get
    )
