"""Trains TrackR-CNN on one window per step. The state can be saved and restored after any step."""

import math
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from maskloop.errors import InputError
from maskloop_models.prelabeling.labeled_clips import LabeledClip
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.trackrcnn.config import WINDOW_FRAME_COUNT
from maskloop_models.trackrcnn.frozen_stages import FrozenStages
from maskloop_models.trackrcnn.network import TrackRcnn
from maskloop_models.trackrcnn.transforms import FrameTransform

_WARMUP_FRACTION = 0.05
_WEIGHT_DECAY = 1e-4
_MAX_GRADIENT_NORM = 5.0
_MAX_LOG_GAMMA = 0.2  # The range of the gamma augmentation.
_OPTIMIZER_STATE_KEYS = ("step", "exp_avg", "exp_avg_sq")


class TrackRcnnTrainer:
    def __init__(
        self,
        network: TrackRcnn,
        clips: Sequence[LabeledClip],
        steps: int,
        executor: InferenceExecutor,
        cache_directory: Path,
        seed: int = 0,
    ) -> None:
        """Prepare a training of `steps` steps. `cache_directory` holds the features of a frozen backbone."""
        self.network, self.total_steps, self.completed_steps = network, steps, 0
        network.to(executor.device)
        self._map_on_cpu, self._device, self._seed = executor.map_on_cpu, executor.device, seed
        self._preset = network.config.preset
        self.frozen_stages = (
            FrozenStages(network.backbone.body, executor, cache_directory)
            if self._preset.frozen_stage_count == 3
            else None
        )
        self._labeled_frames = [
            (clip, frame_index)
            for clip in clips
            for frame_index, frame in enumerate(clip.frames)
            if clip.masks.get(frame)
        ]
        self._trainable_parameters = {
            name: weight for name, weight in network.named_parameters() if weight.requires_grad
        }
        groups = [
            {
                "params": [
                    weight for name, weight in self._trainable_parameters.items() if (".body." in name) == is_body
                ],
                "peak": peak_learning_rate,
            }
            for is_body, peak_learning_rate in (
                (False, self._preset.learning_rate),
                (True, self._preset.body_learning_rate),
            )
        ]
        self._optimizer = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
        # A GPU without bfloat16 computes in float16, whose gradients have to be scaled.
        use_loss_scaling = executor.device.type == "cuda" and executor.dtype == torch.float32
        self._dtype = torch.float16 if use_loss_scaling else executor.dtype
        self._scaler = torch.GradScaler(executor.device.type, enabled=use_loss_scaling)

    def run_step(self) -> dict[str, float]:
        """Run one optimizer step and return each loss by name."""
        seed = self._seed * self.total_steps + self.completed_steps
        torch.manual_seed(seed)
        self.network.train()
        losses = self._compute_losses(random.Random(seed))
        total_loss = torch.stack(list(losses.values())).sum()
        if not total_loss.isfinite():
            raise InputError(f"The training diverged at step {self.completed_steps + 1}. Try another start.")
        self._optimizer.zero_grad()
        self._scaler.scale(total_loss).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._trainable_parameters.values(), _MAX_GRADIENT_NORM)
        fraction = (self.completed_steps + 0.5) / self.total_steps
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * min(fraction / _WARMUP_FRACTION, (1 + math.cos(math.pi * fraction)) / 2)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self.completed_steps += 1
        return {name: loss.item() for name, loss in losses.items()}

    def get_state(self) -> dict[str, Tensor]:
        moments = {
            f"{moment}/{name}": value
            for name, weight in self._trainable_parameters.items()
            for moment, value in self._optimizer.state[weight].items()
        }
        return {**self.network.state_dict(), **moments, "done": torch.tensor(self.completed_steps)}

    def restore_state(self, state: dict[str, Tensor]) -> None:
        """Restore the step count and the optimizer from `state`.

        The caller must already have loaded the network's weights.
        """
        self.completed_steps = int(state["done"])
        for name, weight in self._trainable_parameters.items():
            if f"step/{name}" in state:
                self._optimizer.state[weight] = {
                    key: state[f"{key}/{name}"].to(self._device) for key in _OPTIMIZER_STATE_KEYS
                }

    def _compute_losses(self, rng: random.Random) -> dict[str, Tensor]:
        clip, frame_index = rng.choice(self._labeled_frames)
        start = max(0, min(frame_index - rng.randrange(WINDOW_FRAME_COUNT), len(clip.frames) - WINDOW_FRAME_COUNT))
        frames = clip.frames[start : start + WINDOW_FRAME_COUNT]
        transform = FrameTransform.from_frame_source(
            clip.frame_source, self._preset.longer_side, flipped=rng.random() < 0.5
        )
        classes = self.network.config.classes
        targets = [
            transform.build_target(clip.masks[frame], clip.ignore_regions.get(frame), classes, self._device)
            if clip.masks.get(frame)
            else None
            for frame in frames
        ]
        stages = self.frozen_stages(transform, frames) if self.frozen_stages else None
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            if stages is None:
                gamma = math.exp(rng.uniform(-_MAX_LOG_GAMMA, _MAX_LOG_GAMMA))
                pixels = transform.transform_frames(
                    self._map_on_cpu(clip.frame_source.read_frame, frames), self._device, gamma
                )
                stages = self.network.backbone.body(pixels)
            return self.network.compute_losses(stages, transform.shape, targets)
