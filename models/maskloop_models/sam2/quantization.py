"""Linear layers in int8, for x86 processors without bfloat16 support."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_WEIGHT_LEVELS = 63  # AVX2 adds two products in 16 bits, which would overflow with full 8-bit weights.
_INPUT_LEVELS = 254
_MIN_SCALE = 1e-12


class Int8Linear(nn.Module):
    """A linear layer with dynamic quantization, for float32 inputs of shape (..., channel).

    Each channel's mean is multiplied by the float32 weights, and only the deviation from the mean is quantized.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias, self.out_features = layer.weight, layer.bias, layer.out_features
        weight_scales = (layer.weight.abs().amax(1) / _WEIGHT_LEVELS).clamp(min=_MIN_SCALE)
        quantized_weight = (layer.weight / weight_scales[:, None]).round().to(torch.int8)
        self._packed_weight = (
            torch.ops.onednn.qlinear_prepack(quantized_weight, None),
            weight_scales,
            torch.zeros_like(weight_scales, dtype=torch.long),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        mean = rows.mean(0)
        centered = rows - mean
        minimum, maximum = min(float(centered.amin()), 0), max(float(centered.amax()), 0)
        input_scale = max((maximum - minimum) / _INPUT_LEVELS, _MIN_SCALE)
        zero_point = math.ceil(-minimum / input_scale)
        quantized_inputs = torch.add(zero_point + 0.5, centered, alpha=1 / input_scale, out=centered).to(torch.uint8)
        bias = F.linear(mean, self.weight, self.bias)
        result: Tensor = torch.ops.onednn.qlinear_pointwise(
            quantized_inputs, input_scale, zero_point, *self._packed_weight, bias, 1.0, 0, torch.float32, "none", [], ""
        )
        return result.view(*inputs.shape[:-1], -1)


def quantize_linear_layers(module: nn.Module) -> None:
    """Replace every linear layer of `module` with an `Int8Linear`, in place."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Linear):
            module.set_submodule(name, Int8Linear(layer))
