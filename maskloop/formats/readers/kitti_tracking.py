"""Reads KITTI tracking boxes (`label_02`): `frame id type truncated occluded alpha left top right bottom ...`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from maskloop.boxes import Box
from maskloop.config.read_options import ReadOptions
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.table_parser import NUMBER_PATTERN, ColumnBlock, read_blocks
from maskloop.labels import IGNORE, Label, LabelFile

NAME = "KITTI tracking"
_COLUMN_PATTERNS = {
    0: "frame",
    1: "id|track",
    2: "type|class|label",
    6: "left|x",
    7: "top|y",
    8: "right|x",
    9: "bottom|y",
}
_PLACEHOLDERS = (0, -1, -10, -1000)  # The values that writers put in unused fields.


def matches_format(probe: FileProbe) -> bool:
    row = probe.first_row
    return row is not None and len(row.fields) >= 10 and not NUMBER_PATTERN.fullmatch(row.fields[2])


def list_sources(probe: FileProbe) -> list[LabelSource]:
    return [LabelSource(probe.path, NAME, partial(read_label_file, probe.path, probe.options))]


def read_label_file(path: Path, options: ReadOptions) -> LabelFile:
    file = LabelFile(path.name, NAME)
    for block in read_blocks(path, NAME, _COLUMN_PATTERNS, options.decimal_mark):
        file.labels += _parse_block(block)
        for index, name in ((3, "truncation"), (4, "occlusion"), (10, "3D box")):
            file.unread[f"attribute {name}"] += block.count_values(index, _PLACEHOLDERS)
    file.unread = +file.unread
    return file


def _parse_block(block: ColumnBlock) -> Iterator[Label]:
    block.validate_column_count(17, 18, "a KITTI tracking row has 17 or 18 fields")
    edges = (
        block.parse_floats(index, f"{side} edge") for index, side in enumerate(("left", "top", "right", "bottom"), 6)
    )
    for line, frame, track, name, truncation, occlusion, box, score in zip(
        block.lines,
        block.parse_ints(0, "frame"),
        block.parse_ints(1, "track id", minimum=-1),
        (name.strip('"') for name in block.columns[2]),
        block.parse_floats(3, "truncation"),
        block.parse_floats(4, "occlusion"),
        map(Box, *edges),
        block.parse_floats(17, "score") if len(block.columns) == 18 else [None] * len(block.lines),
        strict=True,
    ):
        name, is_difficult = IGNORE if name.casefold() == "dontcare" else name, truncation >= 1 or occlusion >= 3
        yield Label(frame, name, None if track < 0 else track, box, score=score, difficult=is_difficult, line=line)
