"""Gradient descent of a head on manual masks."""

import copy
import random
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor, nn

from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.segmentation.interface import HeadWeights


class TrainingExample(NamedTuple):
    inputs: tuple[Tensor, ...]  # The head's arguments, with a batch size of 1.
    target: Tensor  # (1, row, column) float32: the fraction of each output cell that the manual mask covers.


LossFunction = Callable[[Callable[..., Tensor], TrainingExample, random.Random], Tensor]


class HeadTrainer:
    """Runs and trains a copy of `initial_head`. The weights stay in float32, which preserves small updates."""

    def __init__(self, initial_head: nn.Module, weights: HeadWeights | None, executor: InferenceExecutor) -> None:
        self.head = copy.deepcopy(initial_head).requires_grad_(False)
        if weights is not None:
            self.head.load_state_dict(weights)
        self._executor = executor
        self._rng = random.Random(0)

    def __call__(self, *inputs: Tensor) -> Tensor:
        device, dtype = self._executor.device, self._executor.dtype
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            logits: Tensor = self.head(*inputs)
        return logits.float()

    def fit_examples(
        self,
        examples: Sequence[TrainingExample],
        compute_loss: LossFunction,
        step_count: int,
        learning_rate: float,
        on_step: Callable[[], None],
    ) -> None:
        """Run `step_count` Adam steps on one of `examples` each, and call `on_step` before every step.

        The rate warms up to `learning_rate` in three steps, and decays linearly over the second half.
        """
        optimizer = torch.optim.Adam(
            self.head.requires_grad_(True).parameters(), learning_rate, (0.8, 0.99), fused=True
        )
        remaining_examples: list[TrainingExample] = []
        for step in range(step_count):
            on_step()
            remaining_examples = remaining_examples or self._rng.sample(examples, len(examples))
            optimizer.param_groups[0]["lr"] = learning_rate * min((step + 1) / 3, 1, 2 - 2 * step / step_count)
            optimizer.zero_grad()
            compute_loss(self, remaining_examples.pop(), self._rng).backward()
            optimizer.step()
        self.head.requires_grad_(False)

    def compute_mean_iou(self, examples: Sequence[TrainingExample]) -> float:
        return fmean(
            float(compute_soft_iou((self(*example.inputs) > 0).float(), example.target)) for example in examples
        )

    def get_weights(self) -> HeadWeights:
        return {name: value.cpu().contiguous() for name, value in self.head.state_dict().items()}


def compute_soft_iou(predicted: Tensor, target: Tensor) -> Tensor:
    """Return the smoothed IoU, a scalar, of `predicted` and `target`, which have one shape and values from 0 to 1."""
    intersection = (predicted * target).sum()
    return (intersection + 1) / (predicted.sum() + target.sum() - intersection + 1)
