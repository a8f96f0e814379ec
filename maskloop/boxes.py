"""Boxes are `xyxy` in pixels: 0-based, with the right and bottom edges excluded."""

import math
from typing import NamedTuple


class PixelRect(NamedTuple):
    """A rectangle with integer pixel coordinates, whose right and bottom edges are excluded."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def width(self) -> int:
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        return self.y1 - self.y0

    def intersect(self, other: "PixelRect") -> "PixelRect":
        x0, y0 = max(self.x0, other.x0), max(self.y0, other.y0)
        return PixelRect(x0, y0, max(x0, min(self.x1, other.x1)), max(y0, min(self.y1, other.y1)))

    def get_slices_in(self, outer: "PixelRect") -> tuple[slice, slice]:
        """Return the row and column slices of this rectangle in an array that covers `outer`."""
        return slice(self.y0 - outer.y0, self.y1 - outer.y0), slice(self.x0 - outer.x0, self.x1 - outer.x0)


class Box(NamedTuple):
    """A rectangle with floating-point pixel coordinates, whose right and bottom edges are excluded."""

    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def center(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2

    def intersect(self, other: "Box") -> "Box":
        x0, y0 = max(self.x0, other.x0), max(self.y0, other.y0)
        return Box(x0, y0, max(x0, min(self.x1, other.x1)), max(y0, min(self.y1, other.y1)))

    def iou(self, other: "Box") -> float:
        """Return the intersection over union, or 0 if neither box has an area."""
        intersection = self.intersect(other).area
        return intersection / (self.area + other.area - intersection) if intersection else 0.0

    def clip(self, height: int, width: int) -> "Box":
        return self.intersect(Box(0, 0, width, height))

    def expand(self, x: float, y: float) -> "Box":
        """Return the box grown by `x` pixels at the left and right, and by `y` pixels at the top and bottom."""
        return Box(self.x0 - x, self.y0 - y, self.x1 + x, self.y1 + y)

    def to_pixel_rect(self) -> PixelRect:
        """Return the smallest rectangle that contains every pixel that the box touches."""
        return PixelRect(math.floor(self.x0), math.floor(self.y0), math.ceil(self.x1), math.ceil(self.y1))
