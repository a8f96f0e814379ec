"""Reads and formats the sidecar files of labels: `seqinfo.ini`, class lists and sequence lists."""

import re
from collections.abc import Mapping
from pathlib import Path

from maskloop.errors import add_error_context
from maskloop.formats.numeric_fields import parse_float, parse_int
from maskloop.formats.text_io import read_text
from maskloop.labels import IGNORE, LabelFile
from maskloop.media.frame_numbering import MAX_FRAME_NUMBER

IGNORE_CLASS = 10
CLASS_NAMES = {1: "car", 2: "pedestrian", IGNORE_CLASS: IGNORE}
YOLO_CLASS_FILES = ("data.yaml", "data.yml", "dataset.yaml", "classes.txt", "obj.names")
SIDECAR_NAMES = ("seqinfo.ini", "labels.txt", "meta.json", "maskloop.json", "renumbered-frames.csv", *YOLO_CLASS_FILES)
SIDECAR_SEARCH_LEVELS = 3  # The number of ancestor directories that are searched for a sidecar file.


def find_sidecar(path: Path, name: str, levels: int) -> Path | None:
    """Return the nearest file called `name` in the first `levels` ancestor directories of `path`, or None."""
    candidates = (directory / name for directory in path.absolute().parents[:levels])
    return next((file for file in candidates if file.is_file() and not file.samefile(path)), None)


def apply_seqinfo(file: LabelFile, path: Path) -> None:
    """Set the frames and the frame rate of `file` from the `seqinfo.ini` of `path`, such as `SEQ/gt/gt.txt`."""
    if not (seqinfo_path := find_sidecar(path, "seqinfo.ini", 2 if path.parent.name.lower() in ("gt", "det") else 1)):
        return
    for line_number, line in enumerate(read_text(seqinfo_path).split("\n"), start=1):
        key, _, value = (part.strip(' \t"').lower() for part in line.partition("="))
        with add_error_context(f"{seqinfo_path.name}, line {line_number}"):
            if key == "seqlength":
                file.frames = range(1, min(parse_int(value, "length", minimum=1), MAX_FRAME_NUMBER) + 1)
                file.video_start = 1
            elif key == "framerate":
                file.frame_rate = max(parse_float(value, "frame rate"), 0) or None


def find_yolo_image_directory(label_directory: Path) -> Path | None:
    """Return Ultralytics' image directory: `label_directory` with its last `labels` replaced by `images`."""
    parts = label_directory.absolute().parts
    for index in range(len(parts) - 1, max(len(parts) - SIDECAR_SEARCH_LEVELS - 1, 0), -1):
        if parts[index] in ("labels", "labels_with_ids"):
            directory = Path(*parts[:index], "images", *parts[index + 1 :])
            return directory if directory.is_dir() else None
    return None


def read_lines(path: Path) -> list[str]:
    """Return the non-empty lines of `path`, stripped of whitespace."""
    return [line.strip() for line in read_text(path).split("\n") if line.strip()]


def read_class_list(path: Path) -> dict[int, str] | None:
    """Return the class names of CVAT's `labels.txt` by 1-based line number, or None if it is a label file."""
    names = read_lines(path)
    # A label file can also be named `labels.txt`.
    return None if any(len(re.findall(r"\d+", name)) > 4 for name in names) else dict(enumerate(names, start=1))


def read_numbered_classes(path: Path) -> dict[int, str]:
    """Return the class names by number from a Maskloop export's `classes.txt`, at most two levels above `path`."""
    file = find_sidecar(path, "classes.txt", 2)
    rows = (re.fullmatch(r"(\d{1,4})\s+(.+)", line) for line in (read_lines(file) if file else ()))
    return {int(row[1]): row[2] for row in rows if row}


def format_class_lines(classes: Mapping[str, int]) -> list[str]:
    """Return the lines of CVAT's `labels.txt`, with class `n` on line `n`. CVAT reads id 10000 as `ignored`."""
    names = CLASS_NAMES | {number: name for name, number in classes.items()} | {IGNORE_CLASS: "ignored"}
    lines = [names.get(number, f"unused_{number}") for number in range(1, max(classes.values()) + 1)]
    return lines if len(lines) >= IGNORE_CLASS else [*lines, "ignored"]


def is_sequence_list(path: Path) -> bool:
    return "seqmap" in path.name.lower() or bool(
        {"seqmaps", "imagesets"} & {part.lower() for part in path.parts[-3:-1]}
    )


def read_sequence_list(path: Path) -> dict[str, int | None]:
    """Return the sequence names of a seqmap or a DAVIS image set, each with an upper bound on its frames or None.

    KITTI's fourth field is the last frame in some files and the frame count in others, so it is only a bound.
    """
    rows = [[field for field in re.split(r"[\s,;\"]+", line) if field] for line in read_lines(path)]
    return {
        row[0]: int(row[3][:9]) if len(row) > 3 and row[3].isdecimal() else None
        for row in rows
        if row and row[0].lower() != "name" and not row[0].startswith("#")
    }


def pad_seqmap_for_trackeval(seqmap: list[str]) -> list[str]:
    """Duplicate a single line, because TrackEval infers the separator from the second line onward."""
    return seqmap * 2 if len(seqmap) == 1 else seqmap
