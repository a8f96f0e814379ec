"""The box-to-mask network of the MOTS paper, trained only on the project's manual masks."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.hub import load_pretrained_model
from maskloop_models.segmentation.confidence import compute_stability_score
from maskloop_models.segmentation.crops import Crop, create_crop
from maskloop_models.segmentation.deeplab import DeepLab, dilate_last_stage
from maskloop_models.segmentation.engine import MaskEngine
from maskloop_models.segmentation.head_trainer import HeadTrainer, TrainingExample
from maskloop_models.segmentation.interface import MaskLogits, TrackInput
from maskloop_models.segmentation.postprocessing import build_mask_logits
from maskloop_models.segmentation.training import HeadTrainingConfig

# These values are those of the paper's Box2Seg. The size and the margin are in pixels.
_CROP_SIZE = 385
_CROP_MARGIN = 50
_BOX_JITTER_FRACTION = 0.05
_HARD_PIXEL_FRACTION = 0.25


class FcnEngine(MaskEngine):
    training_config = HeadTrainingConfig(
        fine_tuning_steps=20,
        fine_tuning_learning_rate=3e-4,
        min_steps=600,
        steps_per_mask=12,
        learning_rate=1e-3,
        min_initial_iou=0,
        thread_count=None,
    )

    def __init__(self, resnet: Any, model_name: str, executor: InferenceExecutor) -> None:
        self.model_name = model_name
        self.executor = executor
        dilate_last_stage(resnet)
        resnet.requires_grad_(False).to(executor.device, memory_format=torch.channels_last)
        with torch.random.fork_rng(devices=[]):  # Every worker must start from the same weights.
            torch.default_generator.manual_seed(0)
            self.initial_head = DeepLab(resnet).to(executor.device)

    @classmethod
    def from_pretrained(cls, model_directory: Path, model_name: str, executor: InferenceExecutor) -> Self:
        return cls(load_pretrained_model("ResNetModel", model_directory), model_name, executor)

    def predict_logits(self, track: TrackInput, frames: Sequence[int], head: HeadTrainer) -> list[MaskLogits]:
        crops = [self._create_track_crop(track, frame) for frame in frames]
        pixels = torch.stack(self.executor.map_on_cpu(lambda crop: crop.read_pixels(track.frame_source), crops))
        corners = torch.tensor([crop.normalize_corners(track.boxes[crop.frame]) for crop in crops])
        logits = head(*self._move_to_device(pixels, corners))
        stability = compute_stability_score(logits)
        # This network predicts neither an IoU nor an object score.
        return build_mask_logits(crops, logits, stability, stability, torch.full_like(stability, torch.inf))

    def build_example(self, track: TrackInput, frame: int) -> TrainingExample:
        crop = self._create_track_crop(track, frame)
        inputs = self._move_to_device(
            crop.read_pixels(track.frame_source)[None], torch.tensor([crop.normalize_corners(track.boxes[frame])])
        )
        return TrainingExample(
            inputs, crop.compute_coverage(track.manual_masks[frame], _CROP_SIZE // 2)[None].to(self.executor.device)
        )

    def compute_loss(self, head: Callable[..., Tensor], example: TrainingExample, rng: random.Random) -> Tensor:
        """Return the cross-entropy of the hardest pixels of `example`, after box jitter, gamma change and flip."""
        (pixels, corners), target = example
        shift = torch.tensor([min(2.5, max(-2.5, rng.gauss())) for _ in range(4)]).view(1, 2, 2)
        corners = corners + _BOX_JITTER_FRACTION * shift.to(corners) * corners.diff(dim=1)
        pixels = 255 * (pixels / 255) ** rng.uniform(0.8, 1.25)
        if rng.random() < 0.5:
            pixels, target = pixels.flip(2), target.flip(2)
            corners = torch.stack([1 - corners[..., 0].flip(1), corners[..., 1]], -1)
        losses = F.binary_cross_entropy_with_logits(head(pixels, corners), target, reduction="none").flatten()
        return losses.topk(int(_HARD_PIXEL_FRACTION * len(losses)), sorted=False).values.mean()

    def _create_track_crop(self, track: TrackInput, frame: int) -> Crop:
        return create_crop(track.frame_source, frame, track.boxes[frame].expand(_CROP_MARGIN, _CROP_MARGIN), _CROP_SIZE)

    def _move_to_device(self, pixels: Tensor, corners: Tensor) -> tuple[Tensor, Tensor]:
        return pixels.to(self.executor.device), corners.to(self.executor.device)
