"""Recurrent matchers whose only input is box coordinates.

`states` are (..., tracks, state_size) float32, as of each track's last box. `gaps` are (..., tracks) float32 counts of
frames since that box. Boxes are xyxy in pixels. Time may run in either direction.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from maskloop_models.tracking.consistency.initialization import initialize_weights


class SpatialScores(NamedTuple):
    """Two (..., tracks, detections) float32 tensors."""

    logits: Tensor
    negative_log_likelihood: Tensor  # Of each box under the predicted position, or 0 without a prediction.


class SpatialMatcher(nn.Module, ABC):
    learning_rate: float
    min_steps: int

    @abstractmethod
    def initialize_states(self, boxes: Tensor) -> Tensor:
        """Return the states of new tracks that start at the (..., tracks, 4) `boxes`."""

    @abstractmethod
    def score_pairs(self, states: Tensor, gaps: Tensor, boxes: Tensor) -> SpatialScores:
        """Score every track against each of the (..., detections, 4) `boxes`."""

    @abstractmethod
    def update_states(self, states: Tensor, gaps: Tensor, boxes: Tensor) -> Tensor:
        """Return the states after each track is updated with its row of the (..., tracks, 4) `boxes`."""


class RelativeMatcher(SpatialMatcher):
    """A Kalman filter with learned noise parameters, and a small network that scores its residuals.

    Distances are in units of the object's size, so the model is invariant to scale and position.
    """

    learning_rate = 3e-2
    min_steps = 150

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        # Log parameters, with columns for x, y, width and height. Rows 0 to 3 are the standard deviations of the
        # measurement, the initial velocity, and the position and velocity noise per frame.
        # Row 4 is the time constant of the velocity's decay, in frames.
        self.scales = nn.Parameter(torch.tensor([0.1, 0.05, 0.02, 0.005, 50]).log()[:, None].repeat(1, 4))
        self.judge = nn.Sequential(nn.Linear(9, 16), nn.Tanh(), output_layer := nn.Linear(16, 1), nn.Flatten(-2))
        initialize_weights(self, generator)
        nn.init.zeros_(output_layer.weight)

    def initialize_states(self, boxes: Tensor) -> Tensor:
        position = _encode_boxes(boxes)
        measurement_variance, velocity_variance = (2 * self.scales[:2]).exp()
        zeros = torch.zeros_like(position)
        return torch.cat([position, zeros, zeros + measurement_variance, zeros, zeros + velocity_variance], -1)

    def score_pairs(self, states: Tensor, gaps: Tensor, boxes: Tensor) -> SpatialScores:
        position, _, variance, _, _ = (component.unsqueeze(-2) for component in self._predict_states(states, gaps))
        variance = variance + (2 * self.scales[0]).exp()
        residual = (_encode_boxes(boxes).unsqueeze(-3) - position) / _get_residual_scale(states).unsqueeze(-2)
        # The heavy tails of Student's t (4 degrees of freedom) tolerate a box that an occluder truncates.
        log_residual = torch.log1p(residual.square() / variance / 4)
        log_std = variance.log().expand_as(log_residual) / 2
        log_gap = gaps.log()[..., None, None].expand_as(log_residual[..., :1])
        nll = (2.5 * log_residual + log_std).sum(-1)
        return SpatialScores(self.judge(torch.cat([log_residual, log_std + 2, log_gap / 2], -1)) - nll, nll)

    def update_states(self, states: Tensor, gaps: Tensor, boxes: Tensor) -> Tensor:
        position, velocity, variance, covariance, velocity_variance = self._predict_states(states, gaps)
        residual = _encode_boxes(boxes) - position
        innovation_variance = variance + (2 * self.scales[0]).exp()
        innovation_variance = (
            innovation_variance + (residual / _get_residual_scale(states)).square() / 4
        )  # This lowers an outlier's gain.
        gain, velocity_gain = variance / innovation_variance, covariance / innovation_variance
        means = [position + gain * residual, velocity + velocity_gain * residual]
        covariances = [variance * (1 - gain), covariance * (1 - gain), velocity_variance - velocity_gain * covariance]
        return torch.cat(means + covariances, -1)

    def _predict_states(self, states: Tensor, gaps: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Return (..., 4) position, velocity, position variance, covariance and velocity variance after `gaps`."""
        position, velocity, variance, covariance, velocity_variance = states.split(4, -1)
        position_noise, velocity_noise = (2 * self.scales[2:4]).exp()
        time_constant, gaps = self.scales[4].exp(), gaps[..., None]
        decay = (-gaps / time_constant).exp()
        effective_gap = time_constant * (1 - decay)
        return (
            position + velocity * effective_gap,
            velocity * decay,
            variance
            + effective_gap * (2 * covariance + effective_gap * (velocity_variance + velocity_noise * gaps / 3))
            + position_noise * gaps,
            decay * (covariance + effective_gap * velocity_variance) + velocity_noise * effective_gap.square() / 2,
            decay.square() * velocity_variance + velocity_noise * effective_gap,
        )


def _encode_boxes(boxes: Tensor) -> Tensor:
    """Convert (..., 4) xyxy `boxes` to center x, center y, log width and log height."""
    top_left, bottom_right = boxes.split(2, -1)
    return torch.cat([(top_left + bottom_right) / 2, (bottom_right - top_left).clamp(min=1).log()], -1)


def _get_residual_scale(states: Tensor) -> Tensor:
    """Return the (..., 4) divisors of a residual: the box's geometric mean side for x and y, and 1 for log sides."""
    size = states[..., 2:4].detach().mean(-1, keepdim=True).exp()
    return torch.cat([size, size, torch.ones_like(states[..., :2])], -1)


class AbsoluteMatcher(SpatialMatcher):
    """The paper's plain recurrent network on frame coordinates.

    It takes gaps as input instead of stepping through them.
    """

    learning_rate = 1e-3
    min_steps = 3000

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        hidden_layers = [nn.Linear(64 + 4 + 1 + 4, 256), nn.Linear(256, 128), nn.Linear(128, 128)]
        self.network = nn.Sequential(
            *(module for layer in hidden_layers for module in (layer, nn.ReLU())), output_layer := nn.Linear(128, 65)
        )
        initialize_weights(self, generator)
        output_layer.weight.data /= 10  # The ungated state would otherwise grow at every step.

    def initialize_states(self, boxes: Tensor) -> Tensor:
        return nn.functional.pad(_normalize_boxes(boxes), (64, 0))

    def score_pairs(self, states: Tensor, gaps: Tensor, boxes: Tensor) -> SpatialScores:
        logits = self._run_network(states.unsqueeze(-2), gaps.unsqueeze(-1), boxes.unsqueeze(-3))[..., -1]
        return SpatialScores(logits, torch.zeros_like(logits))

    def update_states(self, states: Tensor, gaps: Tensor, boxes: Tensor) -> Tensor:
        return torch.cat([self._run_network(states, gaps, boxes)[..., :-1], _normalize_boxes(boxes)], -1)

    def _run_network(self, states: Tensor, gaps: Tensor, boxes: Tensor) -> Tensor:
        inputs = [states, gaps.log()[..., None] / 4, _normalize_boxes(boxes)]
        pair_shape = torch.broadcast_shapes(*(tensor.shape[:-1] for tensor in inputs))
        outputs: Tensor = self.network(torch.cat([tensor.expand(*pair_shape, -1) for tensor in inputs], -1))
        return outputs


def _normalize_boxes(boxes: Tensor) -> Tensor:
    """Convert (..., 4) xyxy `boxes` to cxcywh in fractions of a 1920x1080 frame."""
    top_left, bottom_right = (corner / boxes.new_tensor([1920, 1080]) for corner in boxes.split(2, -1))
    return torch.cat([(top_left + bottom_right) / 2, bottom_right - top_left], -1)
