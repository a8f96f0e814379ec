"""The input and output types of the mask engines."""

from bisect import bisect_left
from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from maskloop.active_learning.uncertainty import UncertaintyEstimate
from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.masks.score_map import ScoreMap
from maskloop.media.frame_source import FrameSource
from maskloop_models.segmentation.crops import Crop

HeadWeights = dict[str, Tensor]


@dataclass(frozen=True)
class TrackInput:
    """The boxes and manual masks of one track, from which an engine predicts its other masks."""

    frame_source: FrameSource
    boxes: Mapping[int, Box]  # Both mappings are keyed by frame. Every manual mask's frame has a box.
    manual_masks: Mapping[int, Mask]
    estimated_box_frames: Set[int] = frozenset()  # Frames whose box is interpolated, tracked or derived from a mask.

    @cached_property
    def frames(self) -> list[int]:
        return sorted(self.boxes)

    @cached_property
    def annotated_frames(self) -> list[int]:
        return sorted(self.manual_masks)

    @cached_property
    def visible_annotated_frames(self) -> list[int]:
        """The sorted frames that have a non-empty manual mask."""
        return [frame for frame in self.annotated_frames if self.manual_masks[frame].area]

    @cached_property
    def mask_box_areas(self) -> dict[int, float]:
        """The area in pixels of each non-empty manual mask's bounding box, by frame."""
        return {frame: Box(*self.manual_masks[frame].bounds()).area for frame in self.visible_annotated_frames}

    @cached_property
    def has_tight_boxes(self) -> bool:
        """Whether all four sides of every manual mask are within one pixel of its box, unless that is estimated."""
        boxes = {
            frame: self.boxes[frame].clip(self.frame_source.height, self.frame_source.width)
            for frame in self.visible_annotated_frames
            if frame not in self.estimated_box_frames
        }
        gaps = [
            abs(box_edge - mask_edge)
            for frame, box in boxes.items()
            for box_edge, mask_edge in zip(box, self.manual_masks[frame].bounds(), strict=True)
        ]
        return bool(gaps) and max(gaps) <= 1

    def is_box_tight(self, frame: int) -> bool:
        return frame not in self.estimated_box_frames and self.has_tight_boxes

    def get_neighbor_frames(self, frame: int) -> list[int]:
        """Return the track's frames directly before and after `frame`, except those that have a manual mask."""
        index = bisect_left(self.frames, frame)
        return [
            other_frame
            for other_frame in self.frames[max(0, index - 1) : index + 2]
            if other_frame != frame and other_frame not in self.manual_masks
        ]


class MaskLogits(NamedTuple):
    """A network's output for one crop, before thresholding."""

    crop: Crop
    logits: Tensor  # (row, column) float32 over the crop, on the CPU.
    score_map: ScoreMap
    error_log_odds: float  # The log odds of an IoU under 0.75.
    stability: float
    predicted_iou: float
    object_score_logit: float  # The logit of the probability that the object is visible.
    is_reference_frame: bool = False


class MaskPrediction(NamedTuple):
    frame: int
    mask: Mask
    score_map: ScoreMap  # This resolves overlaps with other masks.
    uncertainty: UncertaintyEstimate


class HeadTrainingResult(NamedTuple):
    weights: HeadWeights | None  # This is None if training did not improve on the initial weights.
    score_before: float | None = None  # Both scores are the mean IoU on the validation masks.
    score_after: float | None = None
