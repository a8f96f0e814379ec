"""Reads DAVIS and similar formats: one PNG per frame, in which each pixel value is an object.

These formats have no classes. Class names are read from a YouTube-VOS `meta.json`, if there is one.
"""

from pathlib import Path

from maskloop.errors import InputError
from maskloop.formats.readers.interface import FileProbe
from maskloop.formats.readers.mots_png import MAX_UINT16
from maskloop.formats.readers.png_encodings import PngEncoding
from maskloop.formats.sidecars import SIDECAR_SEARCH_LEVELS, find_sidecar
from maskloop.labels import IGNORE, Label, LabelFile
from maskloop.masks.mask import Mask

NAME = "DAVIS"
VOID_INDEX = 255
DEFAULT_CLASS_NAME = "object"
_MIN_SCALED_GRAY_LEVEL = 32  # Levels from here up were scaled for display, so 255 is an object and not void.
# The PASCAL VOC palette distributes an index's bits over red, green and blue, from their most significant bit.
_INDEX_BY_COLOR = {
    sum((index >> 3 * bit + channel & 1) << 23 - 8 * channel - bit for bit in range(3) for channel in range(3)): index
    for index in range(256)
}


def add_labels(file: LabelFile, directory: Path, objects: list[tuple[int, int, Mask]], encoding: PngEncoding) -> None:
    """Append a label to `file` for each `(frame, pixel_value, mask)` in `objects`."""
    tracks, void_number = _assign_object_numbers({value for _, value, _ in objects}, encoding)
    classes = read_object_classes(directory)
    for frame, value, mask in objects:
        track = tracks.get(value, value)
        file.labels.append(
            Label(
                frame, IGNORE if track == void_number else classes.get(str(track), DEFAULT_CLASS_NAME), track, mask=mask
            )
        )
    file.format = NAME
    file.classes = dict(enumerate(sorted({label.class_name for label in file.labels} - {IGNORE}), start=1))
    if encoding == "binary":
        file.notes.append("its pixels of at least half brightness were read as one object")


def _assign_object_numbers(values: set[int], encoding: PngEncoding) -> tuple[dict[int, int], int | None]:
    """Return the track numbers of the pixel `values` that must be renumbered, and the number that means void."""
    if encoding == "color":
        if values <= _INDEX_BY_COLOR.keys():
            return _INDEX_BY_COLOR, VOID_INDEX
        return {color: number for number, color in enumerate(sorted(values), start=1)}, None
    if encoding == "palette":
        return {}, VOID_INDEX
    if values in ({VOID_INDEX}, {MAX_UINT16}):  # DAVIS 2016 is black and white.
        return dict.fromkeys(values, 1), None
    if encoding == "16-bit":
        return {}, MAX_UINT16
    return {}, VOID_INDEX if min(values, default=0) < _MIN_SCALED_GRAY_LEVEL else None


def read_object_classes(directory: Path) -> dict[str, str]:
    """Return the class names by object number from the `meta.json` above `directory`, if there is one."""
    if not (meta_path := find_sidecar(directory, "meta.json", SIDECAR_SEARCH_LEVELS)):
        return {}
    try:
        objects = FileProbe(meta_path).json_document["videos"].get(directory.absolute().name, {}).get("objects", {})
        return {index: str(metadata.get("category") or DEFAULT_CLASS_NAME) for index, metadata in objects.items()}
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{meta_path} does not list videos and their objects as YouTube-VOS does") from error
