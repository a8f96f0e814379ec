"""The interface that each reader module implements."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from maskloop.config.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from maskloop.errors import InputError
from maskloop.formats.table_parser import TableRow, parse_table
from maskloop.formats.text_io import read_text
from maskloop.labels import LabelFile
from maskloop.media.frame_numbering import find_companion_masks
from maskloop.media.image_io import is_image, is_system_file, open_image

_HEAD_BYTES = 1 << 14


@dataclass
class FileProbe:
    """A file or an image directory, with the cached properties that format detection uses."""

    path: Path
    options: ReadOptions = DEFAULT_READ_OPTIONS

    @cached_property
    def head_text(self) -> str:
        return "" if self.path.is_dir() else read_text(self.path, _HEAD_BYTES)

    @cached_property
    def first_character(self) -> str:
        return self.head_text.lstrip()[:1]

    @cached_property
    def first_row(self) -> TableRow | None:
        """The first data row, if the file is a table."""
        table = parse_table("" if self.first_character in "<{[" else self.head_text, self.path.name)
        return next(map(TableRow, table.lines, table.rows), None)

    @cached_property
    def json_document(self) -> Any:
        """The parsed JSON, or None if the file does not start with an object or an array."""
        if self.first_character not in ("{", "["):
            return None
        try:
            return json.loads(read_text(self.path))
        except json.JSONDecodeError as error:
            raise InputError(f"{self.path.name}, line {error.lineno}: it is not JSON ({error.msg})") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"{self.path.name} is nested too deeply, or holds an endless number") from error

    @cached_property
    def file_names(self) -> list[str]:
        """The sorted names of the directory's files, excluding system files."""
        entries = os.scandir(self.path) if self.path.is_dir() else ()
        return sorted(entry.name for entry in entries if not is_system_file(entry.name) and entry.is_file())

    @cached_property
    def mask_names(self) -> list[str]:
        """The sorted names of the directory's companion masks or, if there are none, of all its images."""
        names = list(filter(is_image, self.file_names))
        return sorted(find_companion_masks(names)) or names

    @cached_property
    def png_mode(self) -> str | None:
        """Pillow's mode for the first of `mask_names`, if that is a PNG."""
        if not self.mask_names:
            return None
        with open_image(self.path / self.mask_names[0]) as image:
            return image.mode if image.format == "PNG" else None

    def list_files(self, suffix: str) -> list[Path]:
        """Return the directory's files that have the lower-case `suffix`."""
        return [self.path / name for name in self.file_names if name.lower().endswith(suffix)]


class MediaInfo(NamedTuple):
    """The properties of the frames that a format with relative coordinates requires."""

    size: tuple[int, int]  # Height and width.
    image_names: Sequence[str] = ()  # The file names, if the media is an image directory.
    video_name: str | None = None  # The stem of the video, or the name of the sequence that was imported from one.


class LabelSource(NamedTuple):
    """A reference to one sequence's labels, which `read` parses on demand."""

    path: Path
    format: str
    read: Callable[[], LabelFile]
    names: tuple[str, ...] = ()  # The sequence names that the file declares, in descending priority.
    files: Sequence[Path] = ()  # The label files, if `path` is a directory with one file per image.
    # Set if reading depends on the media. It returns a source that reads the labels for the given media.
    bind_media: Callable[[MediaInfo], "LabelSource"] | None = None


class FormatReader(Protocol):
    NAME: str

    def matches_format(self, probe: FileProbe) -> bool: ...
    def list_sources(self, probe: FileProbe) -> list[LabelSource]: ...
