"""Optical flow, and the warping of masks and boxes along it."""

from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from maskloop.boxes import Box, PixelRect
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import RgbPixels
from maskloop.progress import ProgressCallback
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame

FlowField = NDArray[np.float32]  # (height, width, 2): xy displacement to the next frame, in pixels.
BoxVelocities = dict[DetectedObject, NDArray[np.float64]]  # (4,) xyxy velocities, in pixels per frame.

_MIN_FLOW_SIDE = 16  # OpenCV refuses smaller images.
_MAX_FLOW_PIXELS = 500_000  # Larger frames are downscaled first.
_BOX_MARGIN = 0.2  # The fraction excluded on each side, which is mostly background.


def compute_optical_flow(before: RgbPixels, after: RgbPixels) -> FlowField:
    if min(before.shape[:2]) < _MIN_FLOW_SIDE:
        return np.zeros((*before.shape[:2], 2), np.float32)
    gray_before, gray_after = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (before, after))
    return np.asarray(cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(gray_before, gray_after, None))  # type: ignore[call-overload]


def warp_mask(mask: Mask, flow: FlowField) -> Mask:
    """Warp `mask` backward: each output pixel samples the input at its position minus `flow`."""
    frame_rect, bounds = PixelRect(0, 0, mask.width, mask.height), mask.bounds()
    if not mask.area:
        return mask
    max_displacement = np.abs(flow[bounds.get_slices_in(frame_rect)]).max((0, 1))
    window = Box(*bounds).expand(*max_displacement.tolist()).to_pixel_rect().intersect(frame_rect)
    source_coordinates = (
        np.dstack(np.meshgrid(range(window.width), range(window.height))) - flow[window.get_slices_in(frame_rect)]
    )
    warped = cv2.remap(mask.crop(window).view(np.uint8), source_coordinates.astype(np.float32), None, cv2.INTER_NEAREST)  # type: ignore[call-overload]
    return Mask.from_crop(warped > 0, window, mask.height, mask.width)


def shift_box(box: Box, flow: FlowField) -> Box:
    """Translate `box` by the median of `flow` inside it."""
    frame_rect = PixelRect(0, 0, flow.shape[1], flow.shape[0])
    box_flow = flow[box.to_pixel_rect().intersect(frame_rect).get_slices_in(frame_rect)][::2, ::2]
    x, y = np.median(box_flow, (0, 1)).tolist() if box_flow.size else (0, 0)
    return Box(box.x0 + x, box.y0 + y, box.x1 + x, box.y1 + y)


def estimate_box_velocities(
    detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback
) -> BoxVelocities:
    """Estimate each box's motion to the next frame from optical flow, so that a single detection has a velocity."""
    scale = min(1, (_MAX_FLOW_PIXELS / frame_source.width / frame_source.height) ** 0.5)

    @lru_cache(2)
    def read_downscaled_frame(frame: int) -> RgbPixels:
        return np.asarray(cv2.resize(frame_source.read_frame(frame), None, fx=scale, fy=scale), np.uint8)

    velocities = {}
    for completed, (frame, next_frame) in enumerate(pairwise(detections)):
        progress("Measuring motion", completed, len(detections))
        if detections[frame]:
            flow = compute_optical_flow(read_downscaled_frame(frame), read_downscaled_frame(next_frame))
            for gray_before in detections[frame]:
                inner_box = Box(
                    *np.multiply(
                        gray_before.box.expand(
                            -_BOX_MARGIN * gray_before.box.width, -_BOX_MARGIN * gray_before.box.height
                        ),
                        scale,
                    )
                )
                velocities[gray_before] = np.subtract(shift_box(inner_box, flow), inner_box) / scale
    return velocities
