"""Reads YOLO labels: one text file per image. An image without a file has no objects."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from maskloop.boxes import Box
from maskloop.errors import InputError, add_error_context
from maskloop.formats.numeric_fields import parse_int
from maskloop.formats.readers.interface import FileProbe, LabelSource, MediaInfo
from maskloop.formats.readers.png_directory import register_image_frames
from maskloop.formats.readers.yolo_rows import BOX_FIELD_COUNT, YoloObject, detect_layout, is_yolo_row, parse_row
from maskloop.formats.sidecars import (
    SIDECAR_NAMES,
    SIDECAR_SEARCH_LEVELS,
    YOLO_CLASS_FILES,
    find_yolo_image_directory,
    read_lines,
)
from maskloop.formats.table_parser import TableRow, parse_table
from maskloop.formats.text_io import read_text
from maskloop.labels import Label, LabelFile, assign_missing_track_numbers, normalize_name
from maskloop.masks.mask import Mask
from maskloop.masks.polygons import fill_polygons
from maskloop.media.frame_numbering import find_companion_masks, get_stem
from maskloop.media.image_io import is_image, read_image_size

NAME = "YOLO"
_VIDEO_FRAME = re.compile(r"(.+)_([1-9]\d*)")  # Ultralytics names a video's results `clip_1.txt`, counting from 1.
_INSPECTED_FILE_COUNT = 5
_IMAGE_LIST_NAMES = ("train.txt", "val.txt", "valid.txt", "test.txt")


def matches_format(probe: FileProbe) -> bool:
    if not probe.path.is_dir():
        return probe.first_row is not None and is_yolo_row(probe.first_row.fields)
    paths = _list_candidates(probe)
    first_rows = list(islice(_read_first_rows(paths), _INSPECTED_FILE_COUNT))
    if any(is_yolo_row(row.fields) for row in first_rows):
        return True
    # Pose labels and empty files can only be recognized by their matching image names.
    is_pose = bool(first_rows) and all(is_yolo_row(row.fields[: BOX_FIELD_COUNT + 1]) for row in first_rows)
    media_info = (
        _find_associated_images(probe)
        if is_pose or (paths and not any(path.stat().st_size for path in paths))
        else None
    )
    return bool(media_info and {path.stem for path in paths} <= set(map(get_stem, media_info.image_names)))


def list_sources(probe: FileProbe) -> list[LabelSource]:
    """Return one source per sequence. The results of several videos in one directory are split by name prefix."""
    associated_images = _find_associated_images(probe)
    if not probe.path.is_dir():
        return [_create_source(probe.path, [probe.path], associated_images, (), None)]
    stems = set(map(get_stem, associated_images.image_names if associated_images else ()))
    paths = [path for path in _list_candidates(probe) if path.stem in stems or _is_table(path)]
    matches = [_VIDEO_FRAME.fullmatch(path.stem) for path in paths]
    are_video_results = not associated_images and all(matches)
    by_video = defaultdict(list)
    for path, match in zip(paths, matches, strict=True):
        by_video[match[1] if match and are_video_results else ""].append(path)
    return [_create_source(probe.path, files, associated_images, (name,), None) for name, files in by_video.items()]


def _create_source(
    path: Path,
    files: list[Path],
    associated_images: MediaInfo | None,
    names: tuple[str, ...],
    target_media: MediaInfo | None,
) -> LabelSource:
    """Create a source. `associated_images` define its frames, and its coordinates scale to `target_media`."""
    media_info = (
        associated_images._replace(size=target_media.size)
        if associated_images and target_media
        else associated_images or target_media
    )
    read_sequence = partial(_read_sequence, path, files, media_info)
    return LabelSource(
        path, NAME, read_sequence, names, files, partial(_create_source, path, files, associated_images, names)
    )


def _list_candidates(directory: FileProbe) -> list[Path]:
    return [
        path for path in directory.list_files(".txt") if path.name.lower() not in (*SIDECAR_NAMES, *_IMAGE_LIST_NAMES)
    ]


def _read_first_rows(paths: Sequence[Path]) -> Iterator[TableRow]:
    for path in paths:
        try:
            if row := FileProbe(path).first_row:
                yield row
        except InputError:
            continue


def _is_table(path: Path) -> bool:
    """Return whether the file is numbered, empty or numeric, as opposed to a README."""
    return any(map(str.isdecimal, path.stem)) or not path.stat().st_size or any(_read_first_rows([path]))


def _find_associated_images(probe: FileProbe) -> MediaInfo | None:
    """Return the images in the label directory, or else in Ultralytics' corresponding image directory."""
    directory = probe if probe.path.is_dir() else FileProbe(probe.path.parent)
    sibling = find_yolo_image_directory(directory.path)
    for candidate in (directory, *([FileProbe(sibling)] if sibling else [])):
        names = list(filter(is_image, candidate.file_names))
        if names := sorted(set(names) - find_companion_masks(names)):
            if not probe.path.is_dir() and probe.path.stem not in map(get_stem, names):
                continue
            return MediaInfo(read_image_size(candidate.path / names[0])[::-1], names)
    return None


def _read_sequence(path: Path, files: list[Path], media_info: MediaInfo | None) -> LabelFile:
    if media_info is None:
        raise InputError(
            f"{path.name} holds YOLO labels, whose coordinates are fractions of an image of unknown size. "
            "Give them with their footage, or put the images in a folder `images` beside a folder `labels`"
        )
    file = LabelFile(path.name, NAME, layered=True, has_file_per_image=path.is_dir())
    path_by_frame = _assign_frames(file, files, media_info, path.is_dir())
    names, keypoint_field_count = _read_classes(path if path.is_dir() else path.parent)
    rows = [(frame, row) for frame, label_path in path_by_frame.items() for row in _read_rows(label_path)]
    layout = detect_layout([row.fields for _, row in rows], keypoint_field_count)
    objects = []
    for frame, row in rows:
        with add_error_context(f"{path_by_frame[frame].name}, line {row.line}"):
            objects.append(parse_row(row.fields, layout))
    height, width = media_info.size
    polygons = [
        yolo_object.coordinates.reshape(-1, 2) * (width, height)
        for yolo_object in objects
        if len(yolo_object.coordinates) > BOX_FIELD_COUNT
    ]
    is_contour = all(np.abs(polygon % 1 - 0.5).max() < 0.02 for polygon in polygons)
    for (frame, row), yolo_object in zip(rows, objects, strict=True):
        box, mask = _scale_geometry(yolo_object, height, width, is_contour)
        class_name = names.setdefault(yolo_object.class_number, f"class {yolo_object.class_number}")
        label = Label(frame, class_name, yolo_object.track, box, mask, yolo_object.score, line=row.line)
        file.labels.append(label._replace(provenance="unreviewed") if mask and yolo_object.score is not None else label)
    if keypoint_field_count and objects:
        file.unread["attribute keypoints"] = len(objects)
    file.classes, file.labels = names, assign_missing_track_numbers(file.labels)
    return file


def _read_rows(path: Path) -> Iterator[TableRow]:
    table = parse_table(read_text(path), path.name)
    return map(TableRow, table.lines, table.rows)


def _assign_frames(file: LabelFile, files: list[Path], media_info: MediaInfo, is_directory: bool) -> dict[int, Path]:
    """Set the frames that `file` labels, and return the label file of each frame that has one."""
    path_by_name = {f"{path.stem}.txt": path for path in files}
    image_names = {f"{get_stem(name)}.txt" for name in media_info.image_names}
    has_matching_image = not image_names.isdisjoint(path_by_name)
    with add_error_context(file.name):
        frames = register_image_frames(
            file, path_by_name.keys() | (image_names if is_directory and has_matching_image else ())
        )
    if not is_directory and not has_matching_image and file.counted_from is not None:
        raise InputError(
            f"{file.name} holds YOLO labels, which are of one image, but no image is named {files[0].stem}. "
            "Give the folder that has a file for each image, named after it"
        )
    matches = [_VIDEO_FRAME.fullmatch(path.stem) for path in files]
    if media_info.video_name and all(
        match and normalize_name(match[1]) == normalize_name(media_info.video_name) for match in matches
    ):
        file.video_start = 1
    # For a video, only a tracker's results are known to cover the frames that have no file.
    if (
        is_directory
        and not has_matching_image
        and file.counted_from is None
        and (file.video_start or not media_info.video_name)
    ):
        file.mark_all_frames_labeled()
    return {frame: path_by_name[name] for frame, name in frames.items() if name in path_by_name}


def _scale_geometry(
    yolo_object: YoloObject, height: int, width: int, is_contour: bool
) -> tuple[Box | None, Mask | None]:
    """Return the object's box or mask in pixels.

    With `is_contour`, the vertices are the centers of the object's border pixels, which belong to the mask.
    """
    points = yolo_object.coordinates.reshape(-1, 2) * (width, height)
    if len(yolo_object.coordinates) == BOX_FIELD_COUNT:
        corners = np.concatenate([points[0] - points[1] / 2, points[0] + points[1] / 2])
        return Box(*corners.round(3).tolist()), None
    if is_contour:
        from maskloop.masks.contours import fill_contour  # OpenCV is slow to import.

        return None, fill_contour(points.astype(np.int32), height, width)
    return None, fill_polygons([points.ravel().tolist()], height, width)


def _read_classes(directory: Path) -> tuple[dict[int, str], int]:
    """Return the class names by number, and the number of keypoint fields in a row."""
    directories = (directory, *directory.absolute().parents[:SIDECAR_SEARCH_LEVELS])
    candidates = (ancestor / name for ancestor in directories for name in YOLO_CLASS_FILES)
    if not (path := next(filter(Path.is_file, candidates), None)):
        return {}, 0
    if path.suffix not in (".yaml", ".yml"):
        return dict(enumerate(read_lines(path))), 0
    import yaml

    with add_error_context(path.name):
        try:
            document = yaml.load(read_text(path), yaml.BaseLoader)  # Keeps scalars such as `no` as strings.
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise InputError("it is not valid YAML") from error
        names, keypoint_shape = (
            document.get(key, []) if isinstance(document, dict) else None for key in ("names", "kpt_shape")
        )
        names = {str(index): name for index, name in enumerate(names)} if isinstance(names, list) else names
        if not (isinstance(names, dict) and isinstance(keypoint_shape, list)) or {
            *map(type, [*names.values(), *keypoint_shape])
        } - {str}:
            raise InputError("`names` must list the classes, and `kpt_shape`, if there is one, two numbers")
        keypoint_field_count = (
            math.prod(parse_int(length, "kpt_shape") for length in keypoint_shape[:2]) if keypoint_shape else 0
        )
        return {parse_int(number, "class number"): name for number, name in names.items()}, keypoint_field_count
