"""A DeepLabv3+-style network over a frozen ImageNet ResNet, with the box as a fourth input channel."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maskloop_models.segmentation.crops import compute_box_distance, normalize_pixels

_HIDDEN_CHANNELS = 96
_ATROUS_RATES = (6, 12, 18)
_BOX_LOGIT = 1.0


def dilate_last_stage(resnet: Any) -> None:
    """Replace the stride of the last stage of `resnet` with dilation, so that its output stride is 16."""
    for module in resnet.encoder.stages[-1].modules():
        if isinstance(module, nn.Conv2d):
            if module.stride == (1, 1) and module.kernel_size == (3, 3):
                module.dilation = module.padding = 2, 2
            module.stride = 1, 1


def _create_conv_block(input_channels: int, output_channels: int, kernel_size: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(
        input_channels,
        output_channels,
        kernel_size,
        padding=dilation * (kernel_size // 2),
        dilation=dilation,
        bias=False,
    )
    # Batch norm is unsuitable, because a training batch has one crop.
    return nn.Sequential(convolution, nn.GroupNorm(8, output_channels), nn.ReLU())


class DeepLab(nn.Module):
    """Contains only the trainable layers, so that a per-track copy is small.

    Before training, it predicts the whole box as foreground.
    """

    def __init__(self, resnet: Any) -> None:
        super().__init__()
        self._get_resnet: Callable[[], Any] = lambda: resnet  # A submodule would be copied and saved.
        config = resnet.config
        self.box_stem = nn.Conv2d(1, config.embedding_size, 7, stride=2, padding=3, bias=False)
        self.narrow = _create_conv_block(config.hidden_sizes[-1], _HIDDEN_CHANNELS)
        self.pyramid = nn.ModuleList(
            [
                _create_conv_block(_HIDDEN_CHANNELS, _HIDDEN_CHANNELS),
                *(_create_conv_block(_HIDDEN_CHANNELS, _HIDDEN_CHANNELS, 3, rate) for rate in _ATROUS_RATES),
            ]
        )
        self.merge = _create_conv_block((len(self.pyramid) + 1) * _HIDDEN_CHANNELS, _HIDDEN_CHANNELS)
        self.detail = _create_conv_block(config.hidden_sizes[0], 48)
        self.decode = nn.Sequential(_create_conv_block(_HIDDEN_CHANNELS + 48 + 1, 64, 3), _create_conv_block(64, 64, 3))
        self.out = nn.Conv2d(64, 1, 1)
        for parameter in (self.box_stem.weight, *self.out.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, pixels: Tensor, corners: Tensor) -> Tensor:
        """Return the logits (batch, size // 2, size // 2) float32 of the object in each box.

        `pixels` is (batch, size, size, 3), from 0 to 255. `corners` is (batch, 2, 2), from 0 to 1 over the crop.
        """
        pixels = normalize_pixels(pixels, pixels.device, torch.float32).permute(0, 3, 1, 2)
        box_mask = (compute_box_distance(corners, pixels.shape[-1]) > 0)[:, None].float()
        resnet = self._get_resnet()
        stem = resnet.embedder.embedder
        features = resnet.embedder.pooler(
            stem.activation(stem.normalization(stem.convolution(pixels)) + self.box_stem(box_mask))
        )
        features = stride4_features = resnet.encoder.stages[0](features)
        for stage in resnet.encoder.stages[1:]:
            features = stage(features)
        features = self.narrow(features)
        features = self.merge(
            torch.cat(
                [
                    *(branch(features) for branch in self.pyramid),
                    features.mean((2, 3), keepdim=True).expand_as(features),
                ],
                1,
            )
        )
        stride4_box_mask = F.adaptive_avg_pool2d(box_mask, stride4_features.shape[2:])
        features = torch.cat(
            [
                F.interpolate(features, stride4_features.shape[2:], mode="bilinear"),
                self.detail(stride4_features),
                stride4_box_mask,
            ],
            1,
        )
        logits = self.out(self.decode(features)).float() + _BOX_LOGIT * (2 * stride4_box_mask - 1)
        return F.interpolate(logits, pixels.shape[-1] // 2, mode="bilinear")[:, 0]
