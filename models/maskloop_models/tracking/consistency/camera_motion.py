"""Estimates the global image translation that camera motion causes between two frames."""

import cv2
import numpy as np
from numpy.typing import NDArray

from maskloop.media.image_io import RgbPixels

_THUMBNAIL_SIDE = 320
_MIN_POINTS = 12
ZERO_MOTION = (0.0, 0.0)


def create_gray_thumbnail(pixels: RgbPixels) -> NDArray[np.uint8]:
    """Downscale `pixels` by an integer factor to a (height, width) uint8 image about `_THUMBNAIL_SIDE` pixels long."""
    factor = _get_downscale_factor(pixels.shape[:2])
    # An integer scale factor uses OpenCV's fast path.
    cropped = pixels[: len(pixels) // factor * factor, : pixels.shape[1] // factor * factor]
    gray = cv2.cvtColor(cropped, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(gray, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA), np.uint8)


def estimate_camera_motion(
    before: NDArray[np.uint8], after: NDArray[np.uint8], frame_size: tuple[int, int]
) -> tuple[float, float]:
    """Return the background's (x, y) translation at the image center between the thumbnails `before` and `after`.

    The unit is pixels of the original frames, whose (width, height) is `frame_size`.
    """
    corners = cv2.goodFeaturesToTrack(before, 100, 0.01, 14)
    if corners is None:
        return ZERO_MOTION
    tracked_corners, status, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15))
    is_tracked = status[:, 0] == 1
    # If a third of the corners are static, they are the background, even if a passing crowd has more corners.
    if (
        is_tracked.sum() < _MIN_POINTS
        or (np.linalg.norm(tracked_corners - corners, axis=-1)[is_tracked] < 0.1).mean() > 1 / 3
    ):
        return ZERO_MOTION
    transform, inliers = cv2.estimateAffinePartial2D(
        corners[is_tracked], tracked_corners[is_tracked], ransacReprojThreshold=0.5
    )
    if inliers.sum() < _MIN_POINTS:  # A scene cut, or only moving objects.
        return ZERO_MOTION
    center = np.array(before.shape[::-1]) / 2
    x, y = (transform @ [*center, 1] - center) * _get_downscale_factor(frame_size)
    return float(x), float(y)


def _get_downscale_factor(frame_size: tuple[int, ...]) -> int:
    return max(1, min(round(max(frame_size) / _THUMBNAIL_SIDE), *frame_size))
