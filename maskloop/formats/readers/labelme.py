"""Reads labelme and X-AnyLabeling JSON: one file per image, in which `group_id` identifies the object."""

import base64
import io
import math
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from maskloop.boxes import Box, PixelRect
from maskloop.errors import InputError, add_error_context
from maskloop.formats.readers import coco_json
from maskloop.formats.readers.coco_json import CocoSchema, NonNegativeJsonInt
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.readers.object_attributes import (
    assign_identity_numbers,
    count_unsupported_attributes,
    count_unsupported_item,
    merge_object_parts,
)
from maskloop.formats.readers.png_directory import register_image_frames
from maskloop.labels import IGNORE, Label, LabelFile, assign_missing_track_numbers
from maskloop.masks.mask import Mask, validate_frame_size
from maskloop.masks.polygons import fill_polygons
from maskloop.media.frame_numbering import get_stem
from maskloop.media.image_io import is_image, read_image_size

NAME = "labelme"
_KEY_PATTERN = re.compile(r'"(?:shapes|imagePath|imageData)"\s*:')
_NUMBERED_LABEL = re.compile(r"(.+)[-_](\d{1,6})")  # The instance naming that preceded `group_id`: `car-1`.
_IGNORE_LABEL, _BACKGROUND_LABEL = "__ignore__", "_background_"
_BOX_TYPES = ("rectangle", "rotation", "oriented_rectangle")
_CIRCLE_VERTEX_COUNT = 180

Coordinate = Annotated[float, Field(gt=-1e7, lt=1e7)]


class _LabelmeShape(CocoSchema):
    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: str | None = None
    group_id: str | None = None
    mask: str | None = None
    score: float | None = None
    description: Any = None
    difficult: Any = None
    flags: dict[str, Any] | None = None
    attributes: dict[str, Any] | None = None


class _LabelmeDocument(CocoSchema):
    shapes: list[_LabelmeShape]
    flags: dict[str, Any] | None = None
    image_path: str | None = Field(None, alias="imagePath")
    height: NonNegativeJsonInt | None = Field(None, alias="imageHeight")
    width: NonNegativeJsonInt | None = Field(None, alias="imageWidth")


def matches_format(probe: FileProbe) -> bool:
    return any(map(_has_labelme_keys, probe.list_files(".json") if probe.path.is_dir() else [probe.path]))


def list_sources(probe: FileProbe) -> list[LabelSource]:
    directory = probe if probe.path.is_dir() else FileProbe(probe.path.parent)
    images = {get_stem(name): directory.path / name for name in directory.file_names if is_image(name)}
    # A file named after an image is included even if it is corrupt, so that its error is reported.
    paths = [path for path in probe.list_files(".json") if path.stem in images or _has_labelme_keys(path)]
    paths = paths or [probe.path]
    return [LabelSource(probe.path, NAME, partial(_read_sequence, probe.path.name, paths, images), files=paths)]


def _has_labelme_keys(path: Path) -> bool:
    try:
        return (probe := FileProbe(path)).first_character == "{" and bool(_KEY_PATTERN.search(probe.head_text))
    except InputError:
        return False


def _read_sequence(name: str, paths: Sequence[Path], images: dict[str, Path]) -> LabelFile:
    file = LabelFile(name, NAME, layered=True, line_word="shape", has_file_per_image=True)
    documents = {
        path: coco_json.validate_document(_LabelmeDocument, (probe := FileProbe(path)).json_document, probe)
        for path in paths
    }
    path_by_image = _index_by_image_name(documents, images)
    with add_error_context(name):
        frames = register_image_frames(file, path_by_image)
    shapes = [shape for document in documents.values() for shape in document.shapes]
    identities = _find_identities(shapes)
    tracks = assign_identity_numbers(identity for _, identity in identities.values() if identity)
    is_prediction = coco_json.are_predictions(shape.score for shape in shapes)
    for frame, image_name in frames.items():
        document = documents[path := path_by_image[image_name]]
        size = _get_size(document, images.get(get_stem(image_name)))
        if size and size != (file.size or size):
            raise InputError(f"{path.name} labels an image of {size[1]}x{size[0]}, unlike the first file of {name}")
        file.size = file.size or size
        count_unsupported_attributes(file, {key: value for key, value in (document.flags or {}).items() if value})
        for index, shape in enumerate(document.shapes, start=1):
            with add_error_context(f"{path.name}, shape {index}"):
                box, mask = _read_geometry(shape, file.size) if shape.label != _BACKGROUND_LABEL else (None, None)
            if not box and not mask:
                count_unsupported_item(file, shape.label if shape.label == _BACKGROUND_LABEL else str(shape.shape_type))
                continue
            flags = {key: value for key, value in (shape.flags or {}).items() if value}
            optional_fields = {"description": shape.description, "difficult": shape.difficult}
            count_unsupported_attributes(file, flags | optional_fields | (shape.attributes or {}))
            class_name, identity = identities[shape.label, shape.group_id]
            label = Label(frame, class_name, tracks.get(identity), box, mask, shape.score, line=index)
            is_predicted = mask and is_prediction and shape.score is not None
            file.labels.append(label._replace(provenance="unreviewed") if is_predicted else label)
    file.labels = merge_object_parts(assign_missing_track_numbers(file.labels))
    file.classes = dict(enumerate(sorted({label.class_name for label in file.labels} - {IGNORE}), start=1))
    return file


def _index_by_image_name(documents: dict[Path, _LabelmeDocument], images: dict[str, Path]) -> dict[str, Path]:
    """Return the label files by image name. `imagePath` is used only if it is not stale after a copy or rename."""
    path_by_image = {
        coco_json.split_directory_and_name(document.image_path or "")[1]: path for path, document in documents.items()
    }
    if (
        len(path_by_image) == len(documents)
        and "" not in path_by_image
        and not any(path.stem in images for path in documents)
    ):
        return path_by_image
    return {path.name: path for path in documents}


def _find_identities(shapes: list[_LabelmeShape]) -> dict[tuple[str, str | None], tuple[str, str]]:
    """Return the class and the identity, which may be "", for each pair of a label and a `group_id`."""
    keys = dict.fromkeys((shape.label, shape.group_id) for shape in shapes)
    objects = [key for key in keys if key[0] not in (_IGNORE_LABEL, _BACKGROUND_LABEL)]
    matches = {key: match for key in objects if key[1] is None and (match := _NUMBERED_LABEL.fullmatch(key[0]))}
    numbered = {key: (match[1], match[2]) for key, match in matches.items() if len(matches) == len(objects)}
    return {key: (IGNORE if key[0] == _IGNORE_LABEL else key[0], key[1] or "") for key in keys} | numbered


def _get_size(document: _LabelmeDocument, image_path: Path | None) -> tuple[int, int] | None:
    if document.height and document.width:
        return document.height, document.width
    return read_image_size(image_path)[::-1] if image_path else None


def _read_geometry(shape: _LabelmeShape, size: tuple[int, int] | None) -> tuple[Box | None, Mask | None]:
    """Return a box or a mask for `shape`, or neither for a point or a line. `size` is (height, width)."""
    shape_type, points = (shape.shape_type or "polygon").strip().lower(), np.array(shape.points, float).reshape(-1, 2)
    if shape_type not in (*_BOX_TYPES, "polygon", "circle", "mask"):
        return None, None
    if len(points) < 2:
        raise InputError(f"the {shape_type} has {len(points)} points, but needs at least 2")
    if shape_type in _BOX_TYPES:
        return Box(*points.min(axis=0).tolist(), *points.max(axis=0).tolist()), None
    if size is None:
        raise InputError(f"a {shape_type} needs the image's size, but the file has no imageHeight and imageWidth")
    if shape_type == "mask":
        return None, _decode_mask(shape.mask or "", int(points[0, 0]), int(points[0, 1]), size)
    if shape_type == "circle":
        angles = np.linspace(0, 2 * np.pi, _CIRCLE_VERTEX_COUNT, endpoint=False)
        points = points[0] + math.dist(points[0], points[1]) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return None, fill_polygons([points.ravel().tolist()], *size)


def _decode_mask(encoded: str, left: int, top: int, size: tuple[int, int]) -> Mask:
    """Decode `encoded`, a Base64 PNG of the crop whose top-left pixel is (`left`, `top`)."""
    from PIL import Image

    validate_frame_size(*size)
    try:
        with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as image:
            validate_frame_size(image.height, image.width)
            pixels = np.asarray(image.convert("L")) > 0
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError("the mask is not a PNG in Base64") from error
    return Mask.from_crop(pixels, PixelRect(left, top, left + pixels.shape[1], top + pixels.shape[0]), *size)
