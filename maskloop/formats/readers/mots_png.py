"""Reads MOTS masks from 16-bit PNGs, in which a pixel value is class x 1000 + instance."""

import re
from pathlib import Path

from maskloop.config.read_options import LabelFormat, describe_option
from maskloop.errors import InputError
from maskloop.formats.readers.mots_text import IDS_PER_CLASS
from maskloop.formats.readers.png_directory import has_cvat_frame_names
from maskloop.formats.sidecars import CLASS_NAMES, IGNORE_CLASS, read_class_list, read_numbered_classes
from maskloop.labels import IGNORE, Label, LabelFile
from maskloop.masks.mask import Mask

NAME = "MOTS PNG"
MAX_UINT16 = 65535


def has_class_ids(directory: Path, values: set[int], label_format: LabelFormat | None) -> bool:
    """Return whether the nonzero pixel `values` are MOTS ids rather than plain object numbers."""
    if label_format in ("mots-png", "id-png"):
        return label_format == "mots-png"
    if min(values, default=IDS_PER_CLASS) >= IDS_PER_CLASS:
        return values != {MAX_UINT16}
    max_value = max(values - {MAX_UINT16})
    if max_value < IDS_PER_CLASS or max_value <= 4 * len(values):  # At least 1000 objects, numbered consecutively.
        return False
    raise InputError(
        f"{directory.name} has the pixel value {min(values)}, which is no MOTS id, and {max_value}, "
        "which could be one. "
        f"To say what they are, {describe_option('label_format', 'id-png', 'mots-png', 'binary-png')}"
    )


def add_labels(file: LabelFile, directory: Path, objects: list[tuple[int, int, Mask]]) -> None:
    """Append a label to `file` for each `(frame, mots_id, mask)` in `objects`."""
    class_list_paths = (
        path for path in (directory / "labels.txt", directory.absolute().parent / "labels.txt") if path.is_file()
    )
    declared_classes = next(map(read_class_list, class_list_paths), None)
    classes = declared_classes or read_numbered_classes(directory)
    names = {IGNORE_CLASS: IGNORE} if declared_classes else dict(CLASS_NAMES)
    names |= {number: IGNORE if name == "ignored" else name for number, name in classes.items()}
    file.classes = {
        number: name
        for number, name in classes.items()
        if names[number] != IGNORE and not re.fullmatch(r"unused_\d+", name)
    }
    file.format, file.ids_hold_class = NAME, True
    for frame, object_id, mask in objects:
        number = object_id // IDS_PER_CLASS
        file.labels.append(Label(frame, names.get(number) or str(number), object_id, mask=mask))
    if declared_classes and file.counted_from is None:  # CVAT writes no PNG for a frame without masks.
        file.video_start = 0 if has_cvat_frame_names(file) else None
        file.mark_all_frames_labeled()
