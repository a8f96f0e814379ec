"""The complete SAM 2 network."""

from typing import Any

import torch
from torch import nn

from maskloop_models.sam2.decoder import MaskDecoder
from maskloop_models.sam2.image_encoder import ImageEncoder
from maskloop_models.sam2.memory import MemoryNetwork
from maskloop_models.sam2.quantization import quantize_linear_layers


class Sam2(nn.Module):
    """A frozen SAM 2 that takes ownership of the modules of `sam`, a `Sam2VideoModel`."""

    def __init__(self, sam: Any) -> None:
        super().__init__()
        with torch.no_grad():
            self.image_encoder = ImageEncoder(sam)
            self.memory_network = MemoryNetwork(sam)
            self.mask_decoder = MaskDecoder(sam)
        self.eval().requires_grad_(False)

    def quantize_to_int8(self) -> None:
        """Quantize the memory attention and the last two encoder stages, which dominate the run time.

        The first two stages keep full precision, because mask boundaries depend on them.
        """
        hiera = self.image_encoder.hiera
        quantize_linear_layers(hiera.blocks[hiera.stage_ends[1] + 1 :])
        quantize_linear_layers(self.memory_network.layers)
