"""The trainable part of the SAM 2 engine: a small fully convolutional network that corrects SAM 2's logits."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maskloop_models.segmentation.crops import compute_box_distance
from maskloop_models.segmentation.inference import Sam2Outputs

_HIDDEN_CHANNELS = 32
_AUXILIARY_CHANNELS = 21  # These are 6 for logits, 2 for the box, 1 for the memory flag and 12 for pixels.
_LOGIT_SCALE = 4


def build_head_input(sam2_outputs: Sam2Outputs) -> Tensor:
    """Return the head's input (batch, channel, row, column) at stride 4. Channel 0 is the scaled mean logit."""
    image_features, decoder_output = sam2_outputs.image_features, sam2_outputs.decoder_output
    logits = decoder_output.logits
    mean_logits = logits.mean(-1, keepdim=True)
    box_distance = compute_box_distance(sam2_outputs.box_corners.to(logits.device), logits.shape[1])[..., None].to(
        logits.dtype
    )
    channels = [
        mean_logits / _LOGIT_SCALE,
        (mean_logits / 2).tanh(),
        (logits - mean_logits).tanh(),
        (box_distance * 40).tanh(),
        (box_distance * 8).tanh(),
    ]
    channels.append(torch.full_like(mean_logits, sam2_outputs.has_memory))
    return torch.cat([*channels, decoder_output.embedding, image_features.stride4, image_features.pixels], -1).permute(
        0, 3, 1, 2
    )


class ResidualHead(nn.Module):
    """Adds a learned residual to SAM 2's logits. The output layer is initialized to zero, as is the residual."""

    def __init__(self, feature_channels: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(_AUXILIARY_CHANNELS + 2 * feature_channels, _HIDDEN_CHANNELS, 1)
        self.near = nn.Conv2d(_HIDDEN_CHANNELS, _HIDDEN_CHANNELS, 3, padding=1)
        self.out = nn.Conv2d(_HIDDEN_CHANNELS, 4, 1)
        generator = torch.Generator().manual_seed(0)
        for layer in (self.mix, self.near):
            nn.init.kaiming_uniform_(layer.weight, nonlinearity="linear", generator=generator)
        for parameter in (self.mix.bias, self.near.bias, self.out.weight, self.out.bias):
            assert parameter is not None
            nn.init.zeros_(parameter)

    @torch.no_grad()
    def scale_residual(self, factor: float) -> None:
        """Multiply the output layer's weights and bias by `factor` (0 to 1)."""
        for parameter in self.out.parameters():
            parameter.mul_(factor)

    def forward(self, head_input: Tensor) -> Tensor:
        """Return the logits (batch, 2 * row, 2 * column) float32 for `head_input` (batch, channel, row, column)."""
        hidden_states = F.relu(self.mix(head_input))
        hidden_states = hidden_states + F.relu(self.near(hidden_states))
        base_logits = F.interpolate(head_input[:, :1].float(), scale_factor=2, mode="bilinear")
        return (_LOGIT_SCALE * (base_logits + F.pixel_shuffle(self.out(hidden_states).float(), 2)))[:, 0]
