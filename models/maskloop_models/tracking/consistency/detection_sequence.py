"""The tracker's input: the boxes and appearance features of a video's detections, without identities."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class DetectionSequence:
    """The detections of one class in one video, in frame order."""

    source_name: str
    frame_size: tuple[int, int]  # Width and height.
    camera_offsets: Tensor  # (frames, 2) float32: cumulative xy camera motion in pixels.
    frame_indexes: Tensor  # (detections,) int64, ascending.
    image_boxes: Tensor  # (detections, 4) float32 xyxy, in pixels.
    embeddings: Tensor  # (detections, ...): encoder features, or the visual matcher's output.

    @property
    def frame_count(self) -> int:
        return len(self.camera_offsets)

    @cached_property
    def stabilized_boxes(self) -> Tensor:
        """`image_boxes` with the camera motion subtracted."""
        return self.image_boxes - self.camera_offsets[self.frame_indexes].repeat(1, 2)

    @cached_property
    def frame_offsets(self) -> list[int]:
        """The detections of frame index `t` are those from `frame_offsets[t]` up to `frame_offsets[t + 1]`."""
        return torch.searchsorted(self.frame_indexes, torch.arange(self.frame_count + 1)).tolist()
