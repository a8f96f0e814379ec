"""The compact form in which a generated mask's logits are stored."""

import struct
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from maskloop.boxes import PixelRect

SCORE_MAP_SIZE = 32
_STEPS_PER_LOGIT = 8
_HEADER = struct.Struct("<4i")


class ScoreMap(NamedTuple):
    """A generated mask's logits, serialized as a `PixelRect` and a 32x32 int8 grid that covers the rectangle."""

    data: bytes

    @classmethod
    def from_logits(cls, window: PixelRect, logits: NDArray[np.float32]) -> Self:
        """Quantize `logits`, float32 of shape (32, 32), which cover `window`, to steps of 1/8."""
        return cls(
            _HEADER.pack(*window) + (logits * _STEPS_PER_LOGIT).round().clip(-127, 127).astype(np.int8).tobytes()
        )

    def interpolate_logits(self, region: PixelRect) -> NDArray[np.float32]:
        """Return bilinearly interpolated logits, float32 of shape (region.height, region.width).

        Outside the map's rectangle, the values at its edge are repeated.
        """
        from PIL import Image  # Pillow is slow to import, and scoring does not need it.

        window = PixelRect(*_HEADER.unpack_from(self.data))
        grid = np.frombuffer(self.data, np.int8, offset=_HEADER.size) / np.float32(_STEPS_PER_LOGIT)
        if window.intersect(region) != region:
            y, x = (np.arange(axis_slice.start, axis_slice.stop) for axis_slice in region.get_slices_in(window))
            return self.interpolate_logits(window).take(y, 0, mode="clip").take(x, 1, mode="clip")
        rows, columns = region.get_slices_in(window)
        x0, x1 = (SCORE_MAP_SIZE * x / window.width for x in (columns.start, columns.stop))
        y0, y1 = (SCORE_MAP_SIZE * y / window.height for y in (rows.start, rows.stop))
        grid_image = Image.frombytes("F", (SCORE_MAP_SIZE, SCORE_MAP_SIZE), grid.data)
        resized_image = grid_image.resize((region.width, region.height), Image.Resampling.BILINEAR, (x0, y0, x1, y1))
        return np.asarray(resized_image)
