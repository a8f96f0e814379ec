"""Maps pixel values of more than 8 bits to 8 bits, by one linear range for a whole sequence."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

RawPixels = NDArray[Any]  # (height, width) grey or (height, width, 3) RGB, of any integer or float dtype.

_SAMPLE_COUNT = 1_000_000  # The number of pixel values sampled from a whole sequence.
_MAX_MAGNITUDE = 1e30  # Larger floats mark missing data.
_NO_DATA_VALUES = (0, -9999, -32768, 65535, -(2**31), 2**31, 2**32)  # As float32 rounds them.
_CENTRAL_PERCENTILES = (1, 99)
_MIN_CENTRAL_LEVELS = 64  # Of 255, for the values between `_CENTRAL_PERCENTILES`.
_HEADROOM = 0.25  # Of the range, so that clipped pixels differ from the darkest and brightest unclipped ones.


class DisplayRange(NamedTuple):
    """The values that are shown as black and as white."""

    low: float
    high: float

    def to_uint8(self, pixels: RawPixels) -> NDArray[np.uint8]:
        """Return an array of the same shape. Values outside the range are clipped, and NaN is black."""
        clipped = np.nan_to_num(pixels.astype(np.float64), nan=self.low).clip(self.low, self.high)
        return np.asarray(np.rint((clipped - self.low) * (255 / (self.high - self.low))), np.uint8)


class FrameStatistics(NamedTuple):
    """Float32 values of one frame. Each array is one-dimensional, and is empty if the frame has no such value."""

    raw_extremes: NDArray[np.float32]
    filtered_extremes: NDArray[np.float32]  # After a 3x3 median filter, and without no-data values.
    samples: NDArray[np.float32]  # Of the filtered values.
    noise: NDArray[np.float32]  # The absolute differences between `samples` and their unfiltered values.


def compute_frame_statistics(pixels: RawPixels, frame_count: int) -> FrameStatistics:
    """Summarize one of a sequence's `frame_count` frames. The median filter removes hot and dead pixels."""
    import cv2  # OpenCV is slow to import, and only frames of more than 8 bits need it.

    raw = np.nan_to_num(pixels, nan=-_MAX_MAGNITUDE).astype(np.float64).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    raw = raw.astype(np.float32)
    raw, filtered = raw.ravel(), np.asarray(cv2.medianBlur(raw, 3), np.float32).ravel()
    valid_indices = np.flatnonzero(
        (np.abs(filtered) < np.float32(_MAX_MAGNITUDE)) & ~np.isin(filtered, _NO_DATA_VALUES)
    )
    sample_count = min(len(valid_indices), max(1, _SAMPLE_COUNT // frame_count))
    indices = valid_indices[np.random.default_rng(0).integers(max(1, len(valid_indices)), size=sample_count)]
    return FrameStatistics(
        _get_extremes(raw[np.abs(raw) < np.float32(_MAX_MAGNITUDE)]),
        _get_extremes(filtered[valid_indices]),
        filtered[indices],
        np.abs(raw[indices] - filtered[indices]),
    )


def compute_display_range(statistics: Iterable[FrameStatistics]) -> DisplayRange:
    """Return a range that spans all filtered values, unless outliers would leave the others too few gray levels."""
    raw, filtered, samples, noise = (
        np.concatenate(field_values).astype(float) for field_values in zip(*statistics, strict=True)
    )
    minimum, maximum = (raw.min(), raw.max()) if len(raw) else (0.0, 0.0)
    if minimum == maximum:
        return DisplayRange(min(0.0, float(minimum)), max(float(maximum), 1.0 if maximum <= 1 else 65535.0))
    if not len(samples) or filtered.min() == filtered.max():
        return DisplayRange(float(minimum), float(maximum))
    low, high = filtered.min(), filtered.max()
    central_low, central_high = np.percentile(samples, _CENTRAL_PERCENTILES)
    # A grey level that is no coarser than the noise loses nothing.
    max_span = 255 * max((central_high - central_low) / _MIN_CENTRAL_LEVELS, np.percentile(noise, 75))
    if 0 < max_span < high - low:
        tail_fraction = (max_span - (central_high - central_low)) / (central_low - low + high - central_high)
        low = central_low - tail_fraction * (central_low - low)
        high = central_high + tail_fraction * (high - central_high)
    headroom = _HEADROOM * (high - low)
    return DisplayRange(float(max(minimum, low - headroom)), float(min(maximum, high + headroom)))


def _get_extremes(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.array([values.min(), values.max()] if len(values) else [], np.float32)
