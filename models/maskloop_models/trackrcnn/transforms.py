"""Transforms pixels and labels between a frame and the network's resized input."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import RgbPixels
from maskloop_models.prelabeling.labeled_clips import GroundTruthMask
from maskloop_models.segmentation.crops import normalize_pixels
from maskloop_models.trackrcnn.losses import FrameTarget

_STRIDE = 32
_MIN_BOX_SIDE = 1.0


class FrameTransform(NamedTuple):
    frame_source: FrameSource
    height: int
    width: int
    flipped: bool

    @classmethod
    def from_frame_source(cls, frame_source: FrameSource, longer_side: int, flipped: bool = False) -> Self:
        factor = longer_side / max(frame_source.height, frame_source.width)
        return cls(
            frame_source,
            max(1, round(factor * frame_source.height)),
            max(1, round(factor * frame_source.width)),
            flipped,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def scale_factors(self) -> Tensor:
        """The (4,) float32 factors that scale an xyxy box from frame pixels to input pixels."""
        return torch.tensor([self.width / self.frame_source.width, self.height / self.frame_source.height] * 2)

    def transform_frames(self, frames: Sequence[RgbPixels], device: torch.device, gamma: float = 1) -> Tensor:
        """Return `frames` as (frames, 3, height, width) float32, normalized and padded to a multiple of `_STRIDE`."""
        lookup_table = (255 * (np.arange(256) / 255) ** gamma).round().astype(np.uint8)
        resized = torch.stack(
            [self._resize_pixels(lookup_table.take(frame) if gamma != 1 else frame) for frame in frames]
        )
        padding = 0, 0, 0, -self.width % _STRIDE, 0, -self.height % _STRIDE
        return F.pad(normalize_pixels(resized, device, torch.float32), padding).permute(0, 3, 1, 2)

    def build_target(
        self,
        annotations: Sequence[GroundTruthMask],
        ignore_region: Mask | None,
        classes: Sequence[str],
        device: torch.device,
    ) -> FrameTarget:
        boxes = torch.tensor([annotation.mask.bounds() for annotation in annotations]) * self.scale_factors
        if self.flipped:
            boxes[:, [0, 2]] = self.width - boxes[:, [2, 0]]
        boxes[:, 2:] = torch.maximum(boxes[:, 2:], boxes[:, :2] + _MIN_BOX_SIDE)
        return FrameTarget(
            boxes.to(device),
            torch.tensor([classes.index(annotation.class_name) + 1 for annotation in annotations], device=device),
            torch.tensor([annotation.track_id for annotation in annotations], device=device),
            torch.stack([self._resize_mask(annotation.mask) for annotation in annotations]).to(device),
            self._resize_mask(ignore_region).to(device) if ignore_region else None,
        )

    def to_frame_mask(self, logits: Tensor, box: Box) -> Mask:
        """Resize the (rows, columns) float32 `logits` to `box`, in frame pixels, and threshold them at 0."""
        window, (rows, columns) = box.to_pixel_rect(), logits.shape
        scale_x, scale_y = columns / max(box.width, 1e-3), rows / max(box.height, 1e-3)
        affine_matrix = np.array(
            [
                [scale_x, 0, (window.x0 + 0.5 - box.x0) * scale_x - 0.5],
                [0, scale_y, (window.y0 + 0.5 - box.y0) * scale_y - 0.5],
            ]
        )
        size, flags = (window.width, window.height), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        resized_logits = cv2.warpAffine(
            logits.numpy(), affine_matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        height, width = self.frame_source.height, self.frame_source.width
        return Mask.from_crop(resized_logits > 0, window, height, width) & Mask.from_box(box, height, width)

    def _resize_mask(self, mask: Mask) -> Tensor:
        return self._resize_pixels(mask.pixels().view(np.uint8))

    def _resize_pixels(self, pixels: RgbPixels) -> Tensor:
        # Bilinear interpolation aliases at half the size or less.
        interpolation = cv2.INTER_AREA if 2 * self.width <= self.frame_source.width else cv2.INTER_LINEAR
        resized = cv2.resize(pixels, (self.width, self.height), interpolation=interpolation)
        return torch.from_numpy(cv2.flip(resized, 1) if self.flipped else resized)
