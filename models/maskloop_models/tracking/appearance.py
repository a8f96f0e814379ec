"""A color histogram descriptor that distinguishes neighboring objects cheaply."""

import cv2
import numpy as np
from numpy.typing import NDArray

from maskloop.boxes import Box, PixelRect
from maskloop.media.image_io import RgbPixels

_SIDE_MARGIN = 0.2  # The fraction of the width excluded on each side, which is mostly background.
_SAMPLE_GRID_SIZE = 12, 24
_BAND_COUNT = 3
_BIN_COUNT = 5


def compute_color_histogram(pixels: RgbPixels, box: Box) -> NDArray[np.float32]:
    """Return the square-rooted RGB histograms of the top, middle and bottom of `box` as a (375,) float32 unit vector.

    The dot product of two such vectors is their similarity.
    """
    frame_rect = PixelRect(0, 0, pixels.shape[1], pixels.shape[0])
    crop = pixels[
        box.expand(-_SIDE_MARGIN * box.width, 0).to_pixel_rect().intersect(frame_rect).get_slices_in(frame_rect)
    ]
    levels = np.sqrt(
        cv2.resize(crop, _SAMPLE_GRID_SIZE, interpolation=cv2.INTER_AREA).reshape(_BAND_COUNT, -1, 3) / 255
    )
    # Soft assignment to the two nearest bins per channel makes the histogram robust to small lighting changes.
    bin_weights = np.maximum(0, 1 - np.abs(levels[..., None] * (_BIN_COUNT - 1) - np.arange(_BIN_COUNT)))
    counts = np.einsum("bnr,bng,bnl->brgl", *np.moveaxis(bin_weights, 2, 0))
    return np.asarray(np.sqrt(counts / counts.sum()).ravel(), np.float32)
