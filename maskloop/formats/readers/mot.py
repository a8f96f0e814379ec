"""Reads MOTChallenge boxes: `frame, id, left, top, width, height, flag or score, class, visibility`."""

from collections.abc import Container, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from maskloop.boxes import Box
from maskloop.config.read_options import LabelFormat, ReadOptions, describe_option
from maskloop.errors import InputError
from maskloop.formats.numeric_fields import parse_float_or_nan
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.sidecars import apply_seqinfo, find_sidecar, read_class_list
from maskloop.formats.table_parser import ColumnBlock, read_blocks
from maskloop.labels import IGNORE, Label, LabelFile

NAME = "MOT"
_COLUMN_PATTERNS = {0: "frame", 1: "id|track", 2: "left|x", 3: "top|y", 4: r"width|(\b|_)w\b", 5: r"height|(\b|_)h\b"}
_create_tuple = tuple.__new__  # This takes half the time of a named tuple's constructor.
MOT17_CLASSES = {
    1: "pedestrian",
    2: "person on vehicle",
    3: "car",
    4: "bicycle",
    5: "motorbike",
    6: "non-motorised vehicle",
    7: "static person",
    8: "distractor",
    9: "occluder",
    10: "occluder on ground",
    11: "full occluder",
    12: "reflection",
    13: "crowd",
}
_VISDRONE_CLASSES = dict(
    enumerate(
        (
            IGNORE,
            "pedestrian",
            "people",
            "bicycle",
            "car",
            "van",
            "truck",
            "tricycle",
            "awning-tricycle",
            "bus",
            "motor",
            "others",
        )
    )
)
_MAX_FIELD_COUNT = 16
_MAX_CLASS_NUMBER = 2000


class _MotDialect(NamedTuple):
    """The meaning of the fields after the box, which differs between the programs that write MOT."""

    class_names: Mapping[int, str]
    class_field_counts: Container[int]  # Rows of these lengths have a class in their eighth field.
    attributes: tuple[tuple[int, str, tuple[int, ...]], ...]  # Field index, name and placeholder values.
    declares_classes: bool = False


_VISIBILITY_ATTRIBUTES = ((8, "visibility", (-1, 1)), (9, "in field 10", (-1, 0)))
_WORLD_POSITION_ATTRIBUTES = ((7, "world position", (-1, 0, 1)),)
_CLASS_FIELD_COUNTS = range(8, _MAX_FIELD_COUNT + 1)
_VISDRONE_DIALECT = _MotDialect(
    _VISDRONE_CLASSES, _CLASS_FIELD_COUNTS, ((8, "truncation", (-1, 0)), (9, "occlusion", (-1, 0))), True
)


def matches_format(probe: FileProbe) -> bool:
    """Match rows of 6 to 10 fields. Longer rows must start with two integers, which excludes camera poses."""
    fields = probe.first_row.fields if probe.first_row else []
    if 10 < len(fields) <= _MAX_FIELD_COUNT:
        return all(parse_float_or_nan(field).is_integer() for field in fields[:2])
    return 6 <= len(fields) <= 10


def list_sources(probe: FileProbe) -> list[LabelSource]:
    return [LabelSource(probe.path, NAME, partial(read_label_file, probe.path, probe.options))]


def read_label_file(path: Path, options: ReadOptions) -> LabelFile:
    blocks = read_blocks(path, NAME, _COLUMN_PATTERNS, options.decimal_mark)
    _check_field_counts(blocks)
    class_list_path = find_sidecar(path, "labels.txt", 1)
    dialect = _detect_dialect(
        blocks, read_class_list(class_list_path) if class_list_path else None, options.label_format
    )
    file = LabelFile(path.name, NAME)
    for block in blocks:
        file.labels += _parse_block(dialect, block)
        has_class = len(block.columns) in dialect.class_field_counts
        for index, name, placeholders in dialect.attributes if has_class else _WORLD_POSITION_ATTRIBUTES:
            file.unread[f"attribute {name}"] += block.count_values(index, placeholders)
    file.unread = +file.unread
    if dialect.declares_classes:
        used_names = {label.class_name for label in file.labels} - {IGNORE}
        file.classes = {number: name for number, name in dialect.class_names.items() if name in used_names}
    if dialect is _VISDRONE_DIALECT:
        file.notes.append("its classes were read as VisDrone's")
    if file.labels and all(0 < label.effective_box.width < 1 > label.effective_box.height for label in file.labels):
        raise InputError(f"{path.name}: every box is smaller than a pixel, but MOT's coordinates are in pixels")
    apply_seqinfo(file, path)
    file.counted_from = _detect_first_frame(file, blocks) if options.count_from is None else options.count_from
    if file.frames:
        file.frames = range(file.counted_from, file.counted_from + len(file.frames))
    return file


def _check_field_counts(blocks: list[ColumnBlock]) -> None:
    """Raise `InputError` for an invalid field count, or a number that an unquoted thousands separator has split."""
    min_field_count = min((len(block.columns) for block in blocks), default=0)
    for block in blocks:
        block.validate_column_count(6, _MAX_FIELD_COUNT, f"a MOT row has 6 to {_MAX_FIELD_COUNT} fields")
        if len(block.columns) == min_field_count + 1:
            for line, thousands, remainder in zip(block.lines, *block.columns[2:4], strict=True):
                if len(thousands) == 1 and len(remainder.partition(".")[0]) == 3:
                    raise InputError(
                        f"{block.file_name}, line {line}: the row has one field more than others, "
                        f"so {thousands},{remainder} may be one number; save the file without thousands separators"
                    )


def _collect_values(blocks: list[ColumnBlock], index: int) -> set[float]:
    texts = {text for block in blocks if index < len(block.columns) for text in block.columns[index]}
    return set(map(parse_float_or_nan, texts))


def _detect_dialect(
    blocks: list[ColumnBlock], declared_classes: Mapping[int, str] | None, label_format: LabelFormat | None
) -> _MotDialect:
    if label_format == "visdrone":
        return _VISDRONE_DIALECT
    if label_format in ("mot15", "mot17"):
        return _MotDialect(
            declared_classes or MOT17_CLASSES,
            _CLASS_FIELD_COUNTS if label_format == "mot17" else (),
            _VISIBILITY_ATTRIBUTES,
            bool(declared_classes),
        )
    # In MOTChallenge's ten-field rows, the eighth field is a world coordinate or a placeholder.
    long_blocks = [block for block in blocks if len(block.columns) >= 10]
    flags, class_numbers, ninth_values, tenth_values = (_collect_values(long_blocks, index) for index in range(6, 10))
    are_classes = all(number.is_integer() and -1 <= number < _MAX_CLASS_NUMBER for number in class_numbers) and all(
        -1 <= value <= 2 for value in ninth_values | tenth_values
    )
    if are_classes and (
        len(class_numbers) > 1 or max(class_numbers, default=0) > 1 or (class_numbers and declared_classes)
    ):
        is_ground_truth = (
            flags <= {0, 1} and ninth_values | tenth_values <= {0, 1, 2} and class_numbers <= _VISDRONE_CLASSES.keys()
        )
        if is_ground_truth and not declared_classes and all(len(block.columns) == 10 for block in blocks):
            return _VISDRONE_DIALECT
        return _MotDialect(
            declared_classes or {int(number): f"MOT class {number:.0f}" for number in class_numbers},
            _CLASS_FIELD_COUNTS,
            _VISIBILITY_ATTRIBUTES,
            True,
        )
    # MOT17 has no class 0, so a 0 indicates a detector's class numbering.
    is_detector_output = 0 in _collect_values([block for block in blocks if len(block.columns) < 10], 7)
    return _MotDialect(
        declared_classes or ({} if is_detector_output else MOT17_CLASSES),
        (8, 9),
        _VISIBILITY_ATTRIBUTES,
        bool(declared_classes),
    )


def _detect_first_frame(file: LabelFile, blocks: list[ColumnBlock]) -> int:
    """Return the number of the first frame: 0 for DarkLabel, and otherwise 1.

    DarkLabel is recognized by -1 in all four fields after the box. In any other file, frame 0 is an error.
    """
    if not (label := next((label for label in file.labels if label.frame == 0), None)):
        return 1
    if all(_collect_values(blocks, index) == {-1} for index in range(6, 10)):
        file.notes.append("its frames were counted from 0, as DarkLabel counts them")
        return 0
    raise InputError(
        f"{file.describe_location(label)}: the frame is 0, but must be a whole number from 1. "
        f"If the file counts from 0, {describe_option('count_from', 0)}"
    )


def _parse_block(dialect: _MotDialect, block: ColumnBlock) -> Iterator[Label]:
    has_class = len(block.columns) in dialect.class_field_counts
    class_numbers = block.parse_ints(7, "class", minimum=-1) if has_class else [-1] * len(block.lines)
    names = {
        number: "pedestrian" if number < 0 else dialect.class_names.get(number) or f"MOT class {number}"
        for number in set(class_numbers)
    }
    for line, frame, track, number, left, top, width, height, score in zip(
        block.lines,
        block.parse_ints(0, "frame"),
        block.parse_ints(1, "track id", minimum=-1),
        class_numbers,
        block.parse_floats(2, "left edge"),
        block.parse_floats(3, "top edge"),
        block.parse_floats(4, "width"),
        block.parse_floats(5, "height"),
        block.parse_floats(6, "flag or score") if len(block.columns) > 6 else [None] * len(block.lines),
        strict=True,
    ):
        box = _create_tuple(Box, (left - 1, top - 1, left - 1 + width, top - 1 + height))  # MOT pixels are 1-based.
        is_ignored = track >= 0 and score == 0 and names[number] != IGNORE
        yield _create_tuple(
            Label,
            (frame, names[number], None if track < 0 else track, box, None, score, 0, is_ignored, False, line, None),
        )
