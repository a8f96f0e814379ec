"""The TrackR-CNN configuration, which is stored in the model file with the weights."""

from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from maskloop.config.trackrcnn import AssociationMechanism, TemporalComponent, TrackRcnnBaseline, TrackRcnnSize
from maskloop_models.tracking.trackers.hungarian import AssociationThresholds

WINDOW_FRAME_COUNT = 8  # Consecutive frames in one batch.
EMBEDDING_SIZE = 128


class SizePreset(NamedTuple):
    longer_side: int  # Frames are resized to this longer side, in pixels.
    stages: tuple[int, ...]  # The ResNet stages that feed the pyramid; stage 3 has stride 16.
    frozen_stage_count: int  # At 3, each frame's features are computed once per training.
    squeeze_channels: int | None  # Channels to which stage 3 is reduced before the temporal block.
    pyramid_channels: int  # Channels of the pyramid and the mask head.
    anchor_sizes: tuple[tuple[int, ...], ...]  # In pixels, per pyramid level: one per stage and a coarser one.
    box_head_channels: int
    mask_layer_count: int
    proposal_count: int  # Per frame, at inference.
    roi_count: int  # Per frame, in training.
    training_steps: int
    learning_rate: float
    body_learning_rate: float  # For the unfrozen ResNet stages.


SIZE_PRESETS: dict[TrackRcnnSize, SizePreset] = {
    # torchvision's `maskrcnn_resnet50_fpn`, so that all its COCO weights fit.
    "full": SizePreset(
        longer_side=1333, stages=(1, 2, 3, 4), frozen_stage_count=1, squeeze_channels=None, pyramid_channels=256,
        anchor_sizes=((32,), (64,), (128,), (256,), (512,)), box_head_channels=1024, mask_layer_count=4,
        proposal_count=300, roi_count=64,
        training_steps=10_000, learning_rate=1e-4, body_learning_rate=2e-5,
    ),
    "small": SizePreset(
        longer_side=960, stages=(2, 3), frozen_stage_count=3, squeeze_channels=128, pyramid_channels=64,
        anchor_sizes=((24, 40), (68, 112), (190, 320)), box_head_channels=256, mask_layer_count=2,
        proposal_count=60, roi_count=32,
        training_steps=1200, learning_rate=1e-3, body_learning_rate=0,
    ),
    "tiny": SizePreset(
        longer_side=128, stages=(2, 3), frozen_stage_count=0, squeeze_channels=32, pyramid_channels=32,
        anchor_sizes=((20,), (36,), (64,)), box_head_channels=64, mask_layer_count=1,
        proposal_count=20, roi_count=12,
        training_steps=300, learning_rate=2e-3, body_learning_rate=2e-3,
    ),
}  # fmt: skip


class ResNetShape(BaseModel, frozen=True):
    bottleneck: bool = False
    blocks: tuple[Annotated[int, Field(ge=1, le=40)], ...] = Field((1, 1, 1, 1), min_length=4, max_length=4)


class TrackRcnnConfig(BaseModel, frozen=True):
    classes: tuple[str, ...] = Field(min_length=1, max_length=1000)
    size: TrackRcnnSize
    resnet: ResNetShape = ResNetShape()
    temporal: TemporalComponent = "2xconv3d"
    mechanism: AssociationMechanism = "association"
    baseline: TrackRcnnBaseline | None = None
    thresholds: dict[str, AssociationThresholds] = {}  # By class.

    @property
    def preset(self) -> SizePreset:
        return SIZE_PRESETS[self.size]

    def to_baseline(self, baseline: TrackRcnnBaseline | None) -> "TrackRcnnConfig":
        overrides = {"baseline": baseline, "temporal": "none", "mechanism": "mask-iou"}
        return self.model_copy(update=overrides) if baseline else self
