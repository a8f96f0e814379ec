"""The interface through which models read a sequence's frames."""

from collections.abc import Callable
from typing import NamedTuple

from maskloop.media.image_io import RgbPixels


class FrameSource(NamedTuple):
    """A random-access frame reader. `read_frame` maps a frame number to uint8 RGB of shape (height, width, 3)."""

    name: str  # The cache key: sources with the same name must have the same pixels.
    height: int
    width: int
    read_frame: Callable[[int], RgbPixels]
