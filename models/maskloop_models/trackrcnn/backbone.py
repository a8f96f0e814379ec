"""A ResNet with a feature pyramid and, as in the paper, a temporal block on the stride-16 features."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.resnet import BasicBlock, Bottleneck, ResNet
from torchvision.ops import Conv2dNormActivation, FeaturePyramidNetwork, FrozenBatchNorm2d
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool

from maskloop_models.trackrcnn.config import TrackRcnnConfig
from maskloop_models.trackrcnn.temporal import create_temporal_block

# The (frames, channels, height, width) outputs of those of stages 1 to 3 that feed the pyramid.
StageFeatures = list[Tensor]


class ResNetBody(nn.ModuleDict):
    """The ResNet's layers. `forward` runs stages 1 to 3, which precede the temporal block."""

    def __init__(self, config: TrackRcnnConfig) -> None:
        self.stages, frozen_stage_count = config.preset.stages, config.preset.frozen_stage_count
        block = Bottleneck if config.resnet.bottleneck else BasicBlock
        resnet = ResNet(block, list(config.resnet.blocks), num_classes=1, norm_layer=FrozenBatchNorm2d)
        names = ["conv1", "bn1", *(f"layer{stage}" for stage in range(1, max(self.stages) + 1))]
        super().__init__({name: getattr(resnet, name) for name in names})
        self.channels = {stage: 32 * 2**stage * block.expansion for stage in self.stages}
        for name in names[: 2 + frozen_stage_count] if frozen_stage_count else ():
            self[name].requires_grad_(False)

    def forward(self, pixels: Tensor) -> StageFeatures:
        pixels = pixels.contiguous(memory_format=torch.channels_last)
        features = F.max_pool2d(self["bn1"](self["conv1"](pixels)).relu_(), 3, 2, 1)
        outputs = []
        for stage in (1, 2, 3):
            features = self[f"layer{stage}"](features)
            outputs += [features] if stage in self.stages else []
        return outputs


class TemporalBackbone(nn.Module):
    def __init__(self, config: TrackRcnnConfig) -> None:
        super().__init__()
        preset, self.body = config.preset, ResNetBody(config)
        self.out_channels = preset.pyramid_channels
        channels = dict(self.body.channels)
        self.squeeze: nn.Module = nn.Identity()
        if preset.squeeze_channels:
            self.squeeze = Conv2dNormActivation(channels[3], preset.squeeze_channels, 1, norm_layer=None)
            channels[3] = preset.squeeze_channels
        self.temporal = create_temporal_block(config.temporal, channels[3])
        self.fpn = FeaturePyramidNetwork(list(channels.values()), preset.pyramid_channels, LastLevelMaxPool())

    def compute_pyramid(self, stages: StageFeatures) -> dict[str, Tensor]:
        feature_maps = [*stages[:-1], self.temporal(self.squeeze(stages[-1]))]
        if 4 in self.body.stages:
            feature_maps.append(self.body["layer4"](feature_maps[-1]))
        pyramid: dict[str, Tensor] = self.fpn({str(level): features for level, features in enumerate(feature_maps)})
        return pyramid

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        return self.compute_pyramid(self.body(pixels))
