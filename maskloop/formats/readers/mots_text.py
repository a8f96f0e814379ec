"""Reads MOTS masks as text: `frame id class height width rle`. The `kitti_mots` and `mots20` writers produce it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from maskloop.config.read_options import ReadOptions
from maskloop.errors import InputError
from maskloop.formats.numeric_fields import parse_float, parse_int
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.sidecars import CLASS_NAMES, IGNORE_CLASS, apply_seqinfo, read_numbered_classes
from maskloop.formats.table_parser import ColumnBlock, read_blocks
from maskloop.labels import Label, LabelFile
from maskloop.masks.mask import Mask
from maskloop.masks.rle_batch import are_canonical

NAME = "MOTS text"
IDS_PER_CLASS = 1000
IGNORE_ID = IGNORE_CLASS * IDS_PER_CLASS
_COLUMN_PATTERNS = {0: "frame|time", 1: "id|track", 2: "class|cat", 3: r"height|(\b|_)h\b", 4: r"width|(\b|_)w\b"}
_FIELD_NAMES = ("frame", "id", "class", "height", "width")


def matches_format(probe: FileProbe) -> bool:
    """Match a MOTS row. A MOT row can also have six fields, but its last field is a plain number."""
    row = probe.first_row
    if row is None or len(row.fields) < 6:
        return False
    try:
        _, height, width = map(parse_int, row.fields[2:5], _FIELD_NAMES[2:])
    except InputError:
        return False
    try:
        parse_float(row.fields[5], "height")
    except InputError:
        return True
    return len(row.fields) == 6 and are_canonical([Mask(height, width, row.fields[5])])


def list_sources(probe: FileProbe) -> list[LabelSource]:
    return [LabelSource(probe.path, NAME, partial(read_label_file, probe.path, probe.options))]


def read_label_file(path: Path, options: ReadOptions) -> LabelFile:
    """Read the file at `path`. Each label's `track` is the unmodified MOTS id."""
    classes = read_numbered_classes(path)
    names = CLASS_NAMES | classes
    file = LabelFile(path.name, NAME, classes=classes, ids_hold_class=True)

    def parse_block(block: ColumnBlock) -> Iterator[Label]:
        block.validate_column_count(6, 6, "a MOTS row has 6 fields")
        frames, tracks, class_numbers, heights, widths = map(block.parse_ints, range(5), _FIELD_NAMES)
        pairs = set(zip(tracks, class_numbers, strict=True))
        if any(class_number not in (track // IDS_PER_CLASS, IGNORE_CLASS) for track, class_number in pairs):
            # A tracker's ids need not encode the class.
            file.ids_hold_class = False
        masks = list(map(Mask, heights, widths, block.columns[5]))
        if not are_canonical(masks):
            masks = block.parse_column(5, lambda row, rle: Mask.parse(heights[row], widths[row], rle))
        for line, frame, track, class_number, mask in zip(
            block.lines, frames, tracks, class_numbers, masks, strict=True
        ):
            yield Label(frame, names.get(class_number) or str(class_number), track, None, mask, line=line)

    file.labels = [
        label
        for block in read_blocks(path, NAME, _COLUMN_PATTERNS, options.decimal_mark)
        for label in parse_block(block)
    ]
    apply_seqinfo(file, path)
    return file


def assign_object_ids(class_number: int, instances: list[int]) -> dict[int, int]:
    """Return the MOTS id of each of one class's `instances`. An instance above 999 gets the lowest unused number."""
    unused_numbers = iter(sorted(set(range(IDS_PER_CLASS)) - set(instances)))
    return {
        instance: class_number * IDS_PER_CLASS + (instance if instance < IDS_PER_CLASS else next(unused_numbers))
        for instance in sorted(instances)
    }


def format_mots_row(frame: int, object_id: int, mask: Mask) -> str:
    return f"{frame} {object_id} {object_id // IDS_PER_CLASS} {mask.height} {mask.width} {mask.rle}\n"
