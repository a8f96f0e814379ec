"""Converts masks to and from polygons without loss. Vertices are (x, y), with integers at pixel corners."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from maskloop.boxes import PixelRect
from maskloop.errors import InputError
from maskloop.masks.mask import Mask, compute_union, validate_frame_size

Vertices = NDArray[np.int64]

_MAX_PERIMETER = 10_000_000
_MAX_BRIDGE_CANDIDATES = 256


def fill_polygons(polygons: Sequence[Sequence[float]], height: int, width: int) -> Mask:
    """Return the union of the untrusted `polygons`, each `x, y, x, y, ...`, rasterized as COCO and CVAT do."""
    validate_frame_size(height, width)
    masks = [Mask.create_empty(height, width)]
    for polygon in polygons:
        if len(polygon) % 2:
            raise InputError(f"a polygon has an odd number of coordinates ({len(polygon)})")
        # pycocotools allocates memory proportional to the perimeter.
        points = np.array(polygon, float).reshape(-1, 2)
        if not np.abs(points).max(initial=0) < _MAX_PERIMETER or np.abs(np.diff(points, axis=0)).sum() > _MAX_PERIMETER:
            raise InputError(f"a polygon reaches far outside the image, which is {width}x{height}")
        if len(points) >= 3:
            filled = coco.frPyObjects([points.ravel().tolist()], height, width)[0]
            masks.append(Mask.parse(height, width, filled["counts"].decode()))
    return compute_union(masks[1:] or masks)


def trace_polygon(mask: Mask) -> Vertices:
    """Return one polygon, int64 of shape (N, 2), that rasterizes to exactly `mask`.

    Bridges of zero width connect it to holes and to further components.
    """
    corners, rings = _trace_rings(mask)
    # A ring starts at its first corner, so the corners before that belong to earlier rings.
    branches = defaultdict(list)
    for ring in rings[1:]:
        search_start = max(0, ring[0] - _MAX_BRIDGE_CANDIDATES)
        branches[
            search_start + int(np.abs(corners[search_start : ring[0]] - corners[ring[0]]).sum(axis=1).argmin())
        ].append(ring)
    path, stack = [], rings[0][::-1] if rings else []
    while stack:
        path.append(corner := stack.pop())
        for ring in branches.pop(corner, ()):
            stack += [corner, ring[0], *ring[::-1]]
    return corners[path]


def find_component_bounds(mask: Mask) -> list[PixelRect]:
    """Return the bounding rectangle of each connected component of `mask`."""
    corners, rings = _trace_rings(mask)
    outer_rings = (corners[ring] for ring in rings if corners[ring[0], 1] == corners[ring[1], 1])
    return [PixelRect(*points.min(axis=0).tolist(), *points.max(axis=0).tolist()) for points in outer_rings]


def _trace_rings(mask: Mask) -> tuple[Vertices, list[list[int]]]:
    """Return the outline's (x, y) corners in row-major order, int64 of shape (N, 2), and rings of indices into them.

    Rings run clockwise around components and counterclockwise around holes.
    """
    x0, y0, x1, y1 = mask.bounds()
    pixels = mask.crop(PixelRect(x0 - 1, y0 - 1, x1 + 1, y1 + 1)).view(np.int8)
    row_differences = pixels[1:] - pixels[:-1]
    corner_signs = row_differences[:, 1:] - row_differences[:, :-1]
    corner_offsets = np.flatnonzero(corner_signs != 0)
    # Where two pixels touch only diagonally, the outline passes the corner twice and keeps them in one component.
    signs = corner_signs.ravel()[corner_offsets]
    y, x = np.divmod(corner_offsets.repeat(np.abs(signs)), corner_signs.shape[1])
    # In each row and each column, consecutive pairs of corners are the endpoints of one edge.
    index = np.arange(len(x))
    column_order = np.lexsort((np.where(signs.repeat(np.abs(signs)) == 2, -index, index), y, x))
    vertical_neighbors = np.empty_like(index)
    vertical_neighbors[column_order] = column_order[index ^ 1]
    is_rightward = (row_differences[y[::2], x[::2] + 1] > 0).repeat(2)
    successors = np.where(is_rightward == (index % 2 == 0), index ^ 1, vertical_neighbors).tolist()
    rings = []
    for start in range(len(successors)):
        ring, corner = [], start
        while successors[corner] >= 0:
            ring.append(corner)
            successors[corner], corner = -1, successors[corner]
        if ring:
            rings.append(ring)
    return np.stack([x + x0, y + y0], axis=1), rings
