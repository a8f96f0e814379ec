"""Video clips with ground-truth masks, for training and evaluation."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource


class GroundTruthMask(NamedTuple):
    track_id: int
    class_name: str
    mask: Mask  # Non-empty, and disjoint from the frame's other masks.


class LabeledClip(NamedTuple):
    frame_source: FrameSource
    frames: Sequence[int]  # Consecutive frame numbers.
    masks: Mapping[int, Sequence[GroundTruthMask]]  # By frame number. A frame without an entry is unlabeled.
    ignore_regions: Mapping[int, Mask]

    def select_frames(self, frames: Sequence[int]) -> "LabeledClip":
        return self._replace(frames=frames, masks={frame: self.masks[frame] for frame in frames if frame in self.masks})
