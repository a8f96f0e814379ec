"""Traverses a dataset's directory tree, within limits on its file count and depth."""

import os
from pathlib import Path

from maskloop.errors import InputError
from maskloop.formats.originals import list_exported_originals
from maskloop.formats.readers.interface import FileProbe
from maskloop.media.image_io import is_image, is_system_file

MAX_FILES = 5_000_000
MAX_DEPTH = 16
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".wmv", ".flv", ".ogv", ".mxf", ".3gp", ".y4m", ".h264", ".hevc"),
}


def is_video_file(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def scan_directory_tree(root: Path) -> tuple[list[Path], list[Path]]:
    """Return the image directories below `root`, and all other files.

    A directory is not an image directory if a descendant has more images, or if it has at least as many videos as
    images, which are then thumbnails. Its images are returned among the other files.
    """
    image_counts: dict[Path, int] = {}
    files: list[Path] = []
    visited, entry_count = set(), 0
    for directory_name, subdirectories, file_names in os.walk(root, followlinks=True):
        directory, entry_count = Path(directory_name), entry_count + len(file_names) + 1
        if entry_count > MAX_FILES or len(directory.parts) - len(root.parts) > MAX_DEPTH:
            raise InputError(f"{root.name} holds more than {MAX_FILES:,} files, or folders over {MAX_DEPTH} deep")
        visited.add(directory.resolve())
        unvisited = {
            name for name in subdirectories if not is_system_file(name) and (directory / name).resolve() not in visited
        }
        subdirectories[:] = sorted(unvisited - set(list_exported_originals(directory) if directory != root else ()))
        paths = [directory / name for name in sorted(file_names) if not is_image(name) and not is_system_file(name)]
        files += [path for path in paths if path.is_file()]
        image_counts[directory] = sum(map(is_image, file_names))
    video_parents = [file.parent for file in files if is_video_file(file)]
    excluded = {
        ancestor
        for directory, count in image_counts.items()
        for ancestor in directory.parents
        if image_counts.get(ancestor, 0) < count
    }
    excluded |= {parent for parent in video_parents if image_counts[parent] <= video_parents.count(parent)}
    for directory in sorted(excluded):
        if image_counts.get(directory):
            files += [directory / name for name in FileProbe(directory).file_names if is_image(name)]
    return [directory for directory, count in image_counts.items() if count and directory not in excluded], files
