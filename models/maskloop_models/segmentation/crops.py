"""Conversion of pixels, masks and points between a frame and the square crop that is a network's input."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from maskloop.boxes import Box, PixelRect
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource

Point = tuple[float, float]

_PIXEL_MEAN, _PIXEL_STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's RGB statistics.


class Crop(NamedTuple):
    """The `window` of a frame, resized to `size` x `size` pixels."""

    source_name: str
    frame: int
    window: PixelRect  # It lies inside the frame.
    size: int

    def read_pixels(self, frame_source: FrameSource) -> Tensor:
        """Return the crop's RGB pixels from `frame_source`, (size, size, 3) uint8."""
        window = self.window
        region = Image.fromarray(frame_source.read_frame(self.frame)[window.y0 : window.y1, window.x0 : window.x1])
        resized = region.resize((self.size, self.size), Image.Resampling.BILINEAR, reducing_gap=2)
        return torch.from_numpy(np.array(resized))

    def compute_coverage(self, mask: Mask, size: int) -> Tensor:
        """Return the fraction of each cell of the crop that `mask` covers, (size, size) float32."""
        pixels = torch.from_numpy(mask.crop(self.window)).float()
        return F.interpolate(pixels[None, None], size, mode="bilinear", antialias=True)[0, 0]

    def normalize_point(self, x: float, y: float) -> Point:
        """Convert `x` and `y` from frame pixels to coordinates from 0 to 1 over the crop."""
        window = self.window
        return (x - window.x0) / window.width, (y - window.y0) / window.height

    def normalize_corners(self, box: Box) -> tuple[Point, Point]:
        return self.normalize_point(box.x0, box.y0), self.normalize_point(box.x1, box.y1)

    def resize_logits(self, logits: Tensor) -> Tensor:
        """Resample `logits` (row, column) to (window height, window width) float32."""
        size = self.window.height, self.window.width
        is_downsampling = min(size) < logits.shape[-1]
        return F.interpolate(logits[None, None].float(), size, mode="bilinear", antialias=is_downsampling)[0, 0]

    def to_frame_mask(self, logits: Tensor, frame_source: FrameSource) -> Mask:
        """Threshold `logits` (row, column) at 0, and return them as a mask of the whole frame."""
        return Mask.from_crop(
            (self.resize_logits(logits) > 0).cpu().numpy(), self.window, frame_source.height, frame_source.width
        )

    def is_object_truncated(self, logits: Tensor, frame_source: FrameSource) -> bool:
        """Return whether the foreground of `logits` (row, column) touches a crop side that is not a frame edge."""
        sides = zip(
            get_touched_sides(logits), self.window, (0, 0, frame_source.width, frame_source.height), strict=True
        )
        return any(is_touched and side != frame_edge for is_touched, side, frame_edge in sides)


def get_touched_sides(logits: Tensor) -> list[bool]:
    """Return whether the foreground of `logits` (row, column) touches the left, top, right and bottom side."""
    return [bool(side.max() > 0) for side in (logits[:, 0], logits[0], logits[:, -1], logits[-1])]


def create_crop(frame_source: FrameSource, frame: int, region: Box, size: int) -> Crop:
    return Crop(frame_source.name, frame, region.clip(frame_source.height, frame_source.width).to_pixel_rect(), size)


def normalize_pixels(pixels: Tensor, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Standardize RGB `pixels` (..., 3), from 0 to 255, and return them on `device` in `dtype`."""
    mean, std = torch.tensor([_PIXEL_MEAN, _PIXEL_STD], device=device)
    return pixels.to(device).sub(mean).div(std).to(dtype)


def compute_box_distance(corners: Tensor, size: int) -> Tensor:
    """Return each cell's signed distance to its box, (batch, size, size), in crop widths and positive inside.

    `corners` is (batch, 2, 2): x and y of the top-left and bottom-right corners, from 0 to 1 over the crop.
    """
    cell_centers = (torch.arange(size, device=corners.device) + 0.5) / size
    axis_distances = torch.minimum(cell_centers - corners[:, 0, :, None], corners[:, 1, :, None] - cell_centers)
    return torch.minimum(axis_distances[:, 0, None, :], axis_distances[:, 1, :, None])
