"""Fusion of consecutive layers that have no nonlinearity between them."""

from typing import Any

from torch import Tensor, nn


def create_linear_layer(weight: Tensor, bias: Tensor) -> nn.Linear:
    """Return a linear layer with `weight` (output, input) and `bias` (output,)."""
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.load_state_dict({"weight": weight.contiguous(), "bias": bias}, assign=True)
    return layer


def fuse_linear_layers(*layers: Any) -> nn.Linear:
    """Return one linear layer equal to `layers`, which are linear layers or 1x1 convolutions in execution order."""
    weight, bias = layers[0].weight.flatten(1), layers[0].bias
    for next_layer in layers[1:]:
        weight, bias = next_layer.weight.flatten(1) @ weight, next_layer.weight.flatten(1) @ bias + next_layer.bias
    return create_linear_layer(weight, bias)
