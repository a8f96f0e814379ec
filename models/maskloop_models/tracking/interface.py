"""The `Tracker` protocol and its input and output types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True, slots=True, eq=False)  # Compared and hashed by identity.
class DetectedObject:
    frame: int
    box: Box
    score: float
    class_name: str
    mask: Mask | None = None
    embedding: NDArray[np.float32] | None = None  # An appearance vector, similar for the same object.
    is_interpolated: bool = False  # Interpolated or extrapolated, not detected.


# Keyed by frame number in ascending order, with an entry for every frame. Frame numbers may skip, so trackers measure
# time by a frame's index in this mapping.
DetectionsByFrame = Mapping[int, Sequence[DetectedObject]]
# Detections of one class in frame order, with at most one per frame.
DetectionTrack = list[DetectedObject]


class Tracker(Protocol):
    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback = ignore_progress
    ) -> list[DetectionTrack]:
        """Group the instances in `detections` into tracks, using each at most once and leaving gaps uninterpolated."""
        ...
