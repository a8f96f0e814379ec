"""Classifies an image directory as masks or media, by its name and its first image."""

from pathlib import Path
from typing import Literal

from maskloop.formats.directory_names import LABEL_DIRECTORY_NAMES, MEDIA_DIRECTORY_NAMES
from maskloop.formats.manifest import find_sequence_entry
from maskloop.formats.readers.interface import FileProbe
from maskloop.formats.readers.png_encodings import is_mask_like


def _get_role(directory: Path, root: Path) -> Literal["media", "labels"] | None:
    """Return the role that the nearest ancestor name such as `images` or `masks` implies for `directory`."""
    for name in map(str.lower, reversed([root.name, *directory.relative_to(root).parts])):
        if name in MEDIA_DIRECTORY_NAMES | LABEL_DIRECTORY_NAMES:
            return "labels" if name in LABEL_DIRECTORY_NAMES else "media"
    return None


def is_mask_directory(probe: FileProbe, root: Path) -> bool:
    """Return whether the directory of `probe` contains masks.

    Grayscale media use the same PNG modes as masks, but lack large uniform regions. A single-channel PNG needs either a
    label directory name or mask-like content, and a color PNG needs both.
    """
    if entry := find_sequence_entry(probe.path):
        return any(probe.path.as_posix().endswith(f"/{path}") for path in entry.label_paths)
    if probe.png_mode is None or (role := _get_role(probe.path, root)) == "media":
        return False
    if probe.png_mode in ("I;16", "P", "L", "1"):
        return role == "labels" or is_mask_directory_candidate(probe, root)
    return role == "labels" and is_mask_directory_candidate(probe, root)


def is_mask_directory_candidate(probe: FileProbe, root: Path) -> bool:
    """Return whether the first image is a mask-like PNG outside a media directory."""
    is_candidate = probe.png_mode is not None and _get_role(probe.path, root) != "media"
    return is_candidate and is_mask_like(probe.path / probe.mask_names[0])
