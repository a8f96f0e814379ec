"""Detects the format of a label file or directory, and dispatches to its reader."""

import math
import os
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import cast

from maskloop.config.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from maskloop.errors import InputError
from maskloop.formats.manifest import apply_sequence_entry, find_sequence_entry
from maskloop.formats.readers.interface import FileProbe, FormatReader, LabelSource
from maskloop.formats.table_parser import NotTabularError
from maskloop.labels import LabelFile

EMPTY_FORMAT = "empty"
_FILE_READERS = ("kitti_tracking", "mots_text", "yolo", "mot", "cvat", "coco", "youtube_vis", "labelme")
_PER_IMAGE_READERS = {".json": "labelme", ".txt": "yolo"}
_MASK_READERS = ("object_pngs", "mask_pngs")
_MAX_NAME_LENGTH = 100
_MAX_BOX_NORM = 1e7


class UnrecognizedFormatError(InputError):
    """No reader matches the file. A file that matches a reader but is corrupt raises a plain `InputError`."""


def find_sources(path: str | os.PathLike[str], options: ReadOptions = DEFAULT_READ_OPTIONS) -> list[LabelSource]:
    """Return one source per sequence in `path`: a label file, or a directory with a label file or PNG per frame."""
    probe = FileProbe(Path(path), options)
    try:
        _ = probe.first_row
    except InputError as error:
        raise UnrecognizedFormatError(
            (isinstance(error, NotTabularError) and _describe_suffix_mismatch(probe)) or str(error)
        ) from error
    if probe.path.is_dir():
        sources = _select_first_format(find_per_image_sources(probe)) or find_mask_sources(probe)
    else:
        sources = _find_with_readers(_FILE_READERS, probe)
    if sources is not None:
        return sources
    if reason := _describe_unrecognized(probe):
        raise UnrecognizedFormatError(reason)
    return [LabelSource(probe.path, EMPTY_FORMAT, partial(LabelFile, probe.path.name, EMPTY_FORMAT))]


def find_per_image_sources(directory: FileProbe) -> list[LabelSource]:
    """Return the sources of the formats that have a label file for each image."""
    modules = [module for suffix, module in _PER_IMAGE_READERS.items() if directory.list_files(suffix)]
    return [source for module in modules for source in _find_with_readers([module], directory) or ()]


def _select_first_format(sources: list[LabelSource]) -> list[LabelSource]:
    return [source for source in sources if source.format == sources[0].format]


def find_mask_sources(directory: FileProbe) -> list[LabelSource] | None:
    return _find_with_readers(_MASK_READERS, directory)


def _find_with_readers(modules: Iterable[str], probe: FileProbe) -> list[LabelSource] | None:
    """Return the sources of the first reader in `modules` that matches `probe`, or None if none matches."""
    for module in modules:
        reader = cast(FormatReader, import_module(f"maskloop.formats.readers.{module}"))
        if reader.matches_format(probe):
            return [_wrap_source(source, probe.options) for source in reader.list_sources(probe)]
    return None


def _wrap_source(source: LabelSource, options: ReadOptions) -> LabelSource:
    """Add the format-independent validation and `options` to a reader's `source`."""
    bind_media = source.bind_media
    source = source._replace(names=tuple(filter(_is_valid_name, source.names)))
    return source._replace(
        read=lambda: _apply_count_from(_read_and_validate(source), options.count_from),
        bind_media=(lambda media_info: _wrap_source(bind_media(media_info), options)) if bind_media else None,
    )


def _apply_count_from(file: LabelFile, count_from: int | None) -> LabelFile:
    if count_from is not None:
        file.counted_from, file.is_count_explicit = count_from, True
    return file


def _describe_unrecognized(probe: FileProbe) -> str | None:
    """Return why no reader matches `probe`, or None for an empty table, which is a sequence without objects."""
    name = probe.path.name
    if probe.path.is_dir():
        return f"{name} holds no labels: no PNGs of masks, and no labelme or YOLO file for each image"
    if probe.first_character == "<":
        return f"{name} is XML, but not CVAT's"
    if probe.json_document is not None:
        return f"{name} is JSON, but lists neither COCO's images, YouTube-VIS's videos or results, nor labelme's shapes"
    if (reason := _describe_suffix_mismatch(probe)) or not (row := probe.first_row):
        return reason
    return f"{name}, line {row.line}: a row of {len(row.fields)} fields is none of KITTI tracking, MOTS text, MOT, YOLO"


def _describe_suffix_mismatch(probe: FileProbe) -> str | None:
    suffix_format = probe.path.suffix[1:].upper()
    return f"{probe.path.name} does not begin as {suffix_format} does" if suffix_format in ("JSON", "XML") else None


def _read_and_validate(source: LabelSource) -> LabelFile:
    """Read `source`, apply its manifest entry, and validate the class names and the box coordinates."""
    file = source.read()
    if entry := find_sequence_entry(source.path, source.names):
        apply_sequence_entry(file, entry)
    for name in {label.class_name for label in file.labels}.union(file.classes.values()):
        if not _is_valid_name(name):
            raise InputError(f"{file.name}: the class {name[:40]!r} needs 1 to {_MAX_NAME_LENGTH} printable characters")
    for label in file.labels:
        if label.box and not math.hypot(*label.box) < _MAX_BOX_NORM:
            raise InputError(f"{file.describe_location(label)}: the box lies far outside any image")
    return file


def _is_valid_name(text: str) -> bool:
    return 0 < len(text.strip()) <= _MAX_NAME_LENGTH and text.replace("\N{NO-BREAK SPACE}", " ").isprintable()


def read_labels(path: str | os.PathLike[str], options: ReadOptions = DEFAULT_READ_OPTIONS) -> LabelFile:
    """Read the single sequence in `path`, with the frame numbers and ids that the file uses."""
    sources = find_sources(path, options)
    if len(sources) != 1:
        raise InputError(f"{Path(path).name} holds {len(sources)} sequences, not one")
    return sources[0].read()
