"""Converts CVAT's shapes to boxes and masks."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from maskloop.boxes import Box, PixelRect
from maskloop.errors import InputError
from maskloop.formats.numeric_fields import parse_float, parse_int
from maskloop.masks.mask import Mask, validate_frame_size
from maskloop.masks.polygons import fill_polygons

SUPPORTED_SHAPE_TAGS = ("box", "polygon", "mask", "ellipse")
_ELLIPSE_VERTEX_COUNT = 180


def read_shape(shape: Element, size: tuple[int, int] | None) -> tuple[Box | None, Mask | None]:
    """Return either a box or a mask for `shape`. `size` is the frame's (height, width) in pixels."""
    if shape.tag == "box":
        box = Box(*_parse_float_attributes(shape, "xtl", "ytl", "xbr", "ybr"))
        return _compute_rotated_bounds(box, *_parse_rotation(shape)), None
    if size is None:
        raise InputError(f"a {shape.tag} needs the frames' size, but the file has no original_size")
    if shape.tag == "mask":
        return None, _read_mask(shape, *size)
    if shape.tag == "ellipse":
        center_x, center_y, radius_x, radius_y = _parse_float_attributes(shape, "cx", "cy", "rx", "ry")
        angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTEX_COUNT, endpoint=False)
        points = (radius_x * np.cos(angles) + 1j * radius_y * np.sin(angles)) * complex(
            *_parse_rotation(shape)
        ) + complex(center_x, center_y)
        return None, fill_polygons([points.view(float).tolist()], *size)
    try:
        coordinates = list(map(float, shape.get("points", "").replace(";", ",").split(",")))
    except ValueError as error:
        raise InputError("a polygon's points must look like 1.5,2;3,4;5,6") from error
    return None, fill_polygons([coordinates], *size)


def _parse_float_attributes(shape: Element, *names: str) -> list[float]:
    return [parse_float(shape.get(name, ""), f"{shape.tag}'s {name}") for name in names]


def _parse_rotation(shape: Element) -> tuple[float, float]:
    """Return the cosine and the sine of the shape's rotation."""
    angle = math.radians(_parse_float_attributes(shape, "rotation")[0]) if shape.get("rotation") else 0.0
    return math.cos(angle), math.sin(angle)


def _compute_rotated_bounds(box: Box, cos: float, sin: float) -> Box:
    """Return the axis-aligned bounds of `box` after a rotation about its center."""
    width, height = abs(box.width * cos) + abs(box.height * sin), abs(box.width * sin) + abs(box.height * cos)
    return box.expand((width - box.width) / 2, (height - box.height) / 2) if sin else box


def _read_mask(shape: Element, height: int, width: int) -> Mask:
    """Decode a CVAT mask, whose runs are in row-major order within a crop."""
    validate_frame_size(height, width)
    left, top, crop_width, crop_height = (
        parse_int(shape.get(name), f"mask's {name}") for name in ("left", "top", "width", "height")
    )
    validate_frame_size(crop_height, crop_width)
    runs = [parse_int(run, "mask's run") for run in shape.get("rle", "").split(",")]
    if sum(runs) != crop_width * crop_height:
        raise InputError(f"the mask's runs do not add up to {crop_width}x{crop_height} pixels")
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(crop_height, crop_width)
    return Mask.from_crop(pixels, PixelRect(left, top, left + crop_width, top + crop_height), height, width)
