"""Converts masks to and from polygons through their border pixels, the convention of OpenCV and Ultralytics."""

import cv2
import numpy as np
from numpy.typing import NDArray

from maskloop.boxes import PixelRect
from maskloop.masks.mask import Mask

_MAX_BRIDGE_CANDIDATES = 256


def trace_contour(mask: Mask) -> NDArray[np.int32]:
    """Return one polygon of (x, y) pixel indices, shape (N, 2) with N >= 3, for a mask that is not empty.

    Holes and further parts are joined to it at their nearest vertices. A bridge between parts fills as a line.
    """
    window = mask.bounds()
    pixels = mask.crop(window).view(np.uint8)
    contours, _ = cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=window[:2])
    polygon, *rings = sorted((np.asarray(ring, np.int32).reshape(-1, 2) for ring in contours), key=len, reverse=True)
    for ring in rings:
        start, end = _find_nearest_vertices(polygon, ring)
        polygon = np.concatenate([polygon[: start + 1], ring[end:], ring[: end + 1], polygon[start:]])
    return polygon if len(polygon) >= 3 else polygon[[0, -1, -1]]


def fill_contour(polygon: NDArray[np.int32], height: int, width: int) -> Mask:
    """Rasterize `polygon`, shape (N, 2), of (x, y) pixel indices inside the frame."""
    (x0, y0), (x1, y1) = polygon.min(axis=0).tolist(), (polygon.max(axis=0) + 1).tolist()
    pixels = np.zeros((y1 - y0, x1 - x0), np.uint8)
    cv2.fillPoly(pixels, [polygon], (1,), offset=(-x0, -y0))
    return Mask.from_crop(pixels.view(np.bool_), PixelRect(x0, y0, x1, y1), height, width)


def _find_nearest_vertices(first: NDArray[np.int32], second: NDArray[np.int32]) -> tuple[int, int]:
    """Return an index into each polygon. Long polygons are subsampled, which bounds the cost of a bridge."""
    strides = [-(-len(polygon) // _MAX_BRIDGE_CANDIDATES) for polygon in (first, second)]
    distances = np.square(first[:: strides[0], None] - second[None, :: strides[1]]).sum(axis=2)
    row, column = divmod(int(distances.argmin()), distances.shape[1])
    return row * strides[0], column * strides[1]
