"""Maps the frame numbers of a label file to those of a sequence."""

import re
from collections.abc import Callable, Mapping, Sequence

from maskloop.config.read_options import describe_option
from maskloop.errors import InputError
from maskloop.labels import Label, LabelFile
from maskloop.media.frame_numbering import has_common_template, remove_mask_marker, restore_original_stems

FrameMapping = Callable[[int], int | None]


def build_frame_mapping(file: LabelFile, frames: Sequence[int], names: Sequence[str] | None = None) -> FrameMapping:
    """Return a function that maps the file's frame numbers to `frames`. Raise `InputError` if that is ambiguous.

    `names` are the stems of the sequence's images, if they are known.
    """
    file_frames, first_number = file.frames or (), file.counted_from
    if file.is_count_explicit and first_number is not None:
        if len(file_frames) == len(frames) and file_frames[0] == first_number:
            return dict(zip(file_frames, frames, strict=True)).get
        return _enumerate_frames(frames, first_number).get
    if file.source_frames and set(file.source_frames) <= set(frames):
        return dict(zip(file_frames, file.source_frames, strict=True)).get
    if file_image_names := file.get_image_names():
        matches = _match_names(file_image_names, frames, names) if names else None
        if matches and _is_offset_by_one(list(file_image_names), frames):  # One may be 0-based, one 1-based.
            raise _create_pairing_error(file, frames, names)
        return (matches or _pair_unmatched_images(file, frames, names)).get
    if first_number is None and file.video_start == 1 and frames[0] == 0:
        return _enumerate_frames(frames, 1).get
    if len(file_frames) == len(frames) and (
        first_number is not None or (not names and _is_offset_by_one(file_frames, frames))
    ):
        return dict(zip(file_frames, frames, strict=True)).get
    if first_number is None or (
        first_number == 0 and file_frames and frames[0] != 1 and set(frames) <= set(file_frames)
    ):
        return dict(zip(frames, frames, strict=True)).get
    return _enumerate_frames(frames, first_number).get


def _enumerate_frames(frames: Sequence[int], first_number: int) -> dict[int, int]:
    """Return the mapping from consecutive numbers that start at `first_number` to `frames`."""
    if frames[0] <= 1 and len(frames) > 1 and frames[1] == frames[0] + 1:
        # Map by frame number, so that a missing image does not shift the later labels.
        return {frame - frames[0] + first_number: frame for frame in frames}
    return dict(enumerate(frames, start=first_number))


def _match_names(file_image_names: Mapping[int, str], frames: Sequence[int], names: Sequence[str]) -> dict[int, int]:
    """Match images by their stems or, if none match, by the stems without upload tokens and mask markers."""

    def restore_stems(stems: Sequence[str]) -> list[str]:
        return list(map(remove_mask_marker, restore_original_stems(stems)))

    for normalize in (lambda stems: list(map(str.casefold, stems)), restore_stems):
        file_stems, frame_by_stem = (
            normalize(list(file_image_names.values())),
            dict(zip(normalize(names), frames, strict=True)),
        )
        if len(frame_by_stem) == len(frames) and len(set(file_stems)) == len(file_stems):
            pairs = zip(file_image_names, file_stems, strict=True)
            if matches := {file_frame: frame_by_stem[stem] for file_frame, stem in pairs if stem in frame_by_stem}:
                return matches
    return {}


def _is_offset_by_one(file_frames: Sequence[int], frames: Sequence[int]) -> bool:
    """Return whether both lists are the same frames, 0-based in one and 1-based in the other."""
    if len(file_frames) != len(frames) or {file_frames[0], frames[0]} != {0, 1}:
        return False
    return all(
        file_frame - file_frames[0] == frame - frames[0] for file_frame, frame in zip(file_frames, frames, strict=True)
    )


def _pair_unmatched_images(file: LabelFile, frames: Sequence[int], names: Sequence[str] | None) -> dict[int, int]:
    """Map the file's images to `frames` whose `names` differ from the file's or are unknown."""
    file_image_names = file.get_image_names()
    file_frames, file_stems = list(file_image_names), restore_original_stems(list(file_image_names.values()))
    stems, identity_mapping = restore_original_stems(names or ()), dict(zip(frames, frames, strict=True))
    if file.counted_from is not None:  # The names contain no frame numbers, but timestamps still define an order.
        if not names and len(file_frames) == len(frames) and has_common_template(file_stems):
            return dict(zip(file_frames, frames, strict=True))
    elif not names or has_common_template(stems) or len(frames) == 1:
        are_nested = not names or set(file_frames) <= set(frames) or set(frames) <= set(file_frames)
        if file_frames == list(frames) or (file_frames[0] == frames[0] == 0 and are_nested):
            return identity_mapping
        if _is_offset_by_one(file_frames, frames):
            return dict(zip(file_frames, frames, strict=True))
        if file.video_start is not None and frames[0] == 0 and are_nested:
            return _enumerate_frames(frames, file.video_start) if file.video_start else identity_mapping
        has_different_start = frames[0] == 1 and 0 in (file_frames[0], file.video_start)
        if (
            are_nested
            and not has_different_start
            and (not names or _find_trailing_numbers(file_stems) & _find_trailing_numbers(stems))
        ):
            return identity_mapping
    raise _create_pairing_error(file, frames, names)


def _find_trailing_numbers(stems: Sequence[str]) -> set[str]:
    """Return the last number of each stem with its zero padding, which identifies the program that named it."""
    return {digits for stem in stems for digits in re.findall(r"\d+", stem)[-1:]}


def _create_pairing_error(file: LabelFile, frames: Sequence[int], names: Sequence[str] | None) -> InputError:
    file_image_names = list(file.get_image_names().values())
    frame_range = f"{names[0]} to {names[-1]}" if names else f"{frames[0]} to {frames[-1]}"
    hint = (
        describe_option("count_from", "the number that the labels give the first frame")
        if file.counted_from is None
        else f"to pair them in the order of their names, {describe_option('count_from', 0)}"
    )
    return InputError(
        f"{file.name} labels the images {file_image_names[0]!r:.60} to {file_image_names[-1]!r:.60}, "
        f"whose names do not match the {len(frames)} frames {frame_range:.120}. "
        f"Import it together with its own images, or {hint}"
    )


def align_labels(
    file: LabelFile, frames: Sequence[int], names: Sequence[str] | None = None, size: tuple[int, int] | None = None
) -> list[Label]:
    """Return the file's labels with the sequence's frame numbers.

    Raise `InputError` if a label has no frame, or was annotated at another size than `size` (height, width).
    """
    map_frame, aligned_labels = build_frame_mapping(file, frames, names), []
    for label in file.labels:
        if (frame := map_frame(label.frame)) is None:
            name = file.get_image_names().get(label.frame)
            name_suffix = f" ({name!r:.60})" if name else ""
            raise InputError(
                f"{file.describe_location(label)}: there is no image for frame {label.frame}{name_suffix}; "
                f"the {len(frames)} images are numbered {frames[0]} to {frames[-1]}. If the labels count differently, "
                + describe_option("count_from", "the number that they give the first frame")
            )
        label_size = (label.mask.height, label.mask.width) if label.mask else file.size
        if size and label_size and label_size != size:
            subject = "the mask is" if label.mask else "the box was drawn at"
            raise InputError(
                f"{file.describe_location(label)}: {subject} {label_size[1]}x{label_size[0]}, "
                f"but the frames are {size[1]}x{size[0]}"
            )
        aligned_labels.append(label if frame == label.frame else label._replace(frame=frame))
    return aligned_labels
