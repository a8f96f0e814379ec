"""Temporal blocks that mix a window's frames. Input and output are (frames, channels, height, width)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maskloop.config.trackrcnn import TemporalComponent

_LSTM_KERNEL_SIZE = 5


class SeparableConv3d(nn.Module):
    """A depthwise 3D convolution followed by a pointwise one, initialized to the identity for non-negative input."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = nn.Parameter(torch.zeros(channels, 1, 3, 3, 3))
        self.pointwise = nn.Parameter(torch.eye(channels)[..., None, None])
        self.depthwise.data[:, 0, 1, 1, 1] = 1

    def forward(self, frames: Tensor) -> Tensor:
        # One 2D convolution for each step in time: depthwise 3D kernels are several times slower.
        past, mixed, future = (
            F.conv2d(frames, kernel, padding=1, groups=frames.shape[1]) for kernel in self.depthwise.unbind(2)
        )
        mixed[1:] += past[:-1]
        mixed[:-1] += future[1:]
        return F.conv2d(mixed, self.pointwise).relu_()


class ConvLstm(nn.Module):
    def __init__(self, channels: int, hidden_channels: int) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(channels, 4 * hidden_channels, _LSTM_KERNEL_SIZE, padding="same")
        self.from_state = nn.Conv2d(hidden_channels, 4 * hidden_channels, _LSTM_KERNEL_SIZE, padding="same", bias=False)

    def forward(self, frames: Tensor) -> Tensor:
        outputs: list[Tensor] = []
        cell = frames.new_zeros(())
        for gates in self.from_input(frames).split(1):
            input_gate, forget_gate, output_gate, candidate = (
                gates + self.from_state(outputs[-1]) if outputs else gates
            ).chunk(4, 1)
            cell = (forget_gate + 1).sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
            outputs.append(output_gate.sigmoid() * cell.tanh())
        return torch.cat(outputs)


class LstmBranch(nn.Module):
    """Stacked ConvLSTM layers, added to their input with learned weights."""

    def __init__(self, channels: int, layer_count: int) -> None:
        super().__init__()
        hidden_channels = channels // 8
        stack = [ConvLstm(hidden_channels if layer else channels, hidden_channels) for layer in range(layer_count)]
        self.branch = nn.Sequential(*stack, nn.Conv2d(hidden_channels, channels, 3, padding=1), nn.ReLU())
        self.shares = nn.Parameter(torch.tensor([1.0, 0.05]))

    def forward(self, frames: Tensor) -> Tensor:
        mixed: Tensor = self.shares[0] * frames + self.shares[1] * self.branch(frames)
        return mixed


def create_temporal_block(kind: TemporalComponent, channels: int) -> nn.Module:
    if kind == "none":
        return nn.Identity()
    layer_count = int(kind[0])
    if kind.endswith("convlstm"):
        return LstmBranch(channels, layer_count)
    return nn.Sequential(*(SeparableConv3d(channels) for _ in range(layer_count)))
