"""Reproducible weight initialization."""

import torch
from torch import nn


def initialize_weights(network: nn.Module, generator: torch.Generator) -> None:
    """Apply He initialization from `generator`. The global generator is shared with the worker's other jobs."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, generator=generator)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
