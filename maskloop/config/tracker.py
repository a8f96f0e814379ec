"""Tracker options, which the server validates and the models apply."""

from dataclasses import dataclass
from typing import Literal

DEFAULT_ENCODER = "microsoft/resnet-18"
PAPER_CNN_ENCODER = "cnn"

TrackerName = Literal["consistency", "iou", "sort"]
TrainingSchedule = Literal["two-stage", "joint"]
CoordinateMode = Literal["relative", "absolute"]


@dataclass(frozen=True)
class TrackerTrainingConfig:
    """The architecture and the training hyperparameters of the consistency tracker."""

    encoder: str = DEFAULT_ENCODER  # The hub id or directory of a ResNet or DINOv2, or `PAPER_CNN_ENCODER`.
    coordinates: CoordinateMode = "relative"
    schedule: TrainingSchedule = "two-stage"
    steps: int | None = None  # Training steps per matcher. The default grows with the amount of video.
    seed: int = 0
