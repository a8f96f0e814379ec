"""SAM 2's image encoder: the Hiera backbone and its feature pyramid."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maskloop_models.runtime.preemption import yield_to_interactive
from maskloop_models.sam2.attention import compute_attention
from maskloop_models.sam2.layer_fusion import fuse_linear_layers

_TRAINING_TOKEN_COUNT = 64 * 64
_MAX_STRIP_ELEMENTS = 400_000


class FeatureMaps(NamedTuple):
    """Image features at three strides, each of shape (batch, row, column, channel)."""

    stride4: Tensor
    stride8: Tensor
    stride16: Tensor


class ImageEncoder(nn.Module):
    """The Hiera backbone and the neck of `sam`, a `Sam2VideoModel`."""

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.hiera: Any = sam.vision_encoder.backbone
        stride32_conv, stride16_conv, stride8_conv, stride4_conv = sam.vision_encoder.neck.convs
        self.stride32_projection = fuse_linear_layers(stride32_conv)
        self.stride16_projection = fuse_linear_layers(stride16_conv)
        self.stride8_projection = fuse_linear_layers(stride8_conv, sam.mask_decoder.conv_s1)
        self.stride4_projection = fuse_linear_layers(stride4_conv, sam.mask_decoder.conv_s0)
        self._get_position_embedding = lru_cache(32)(
            lambda height, width: self.hiera._get_pos_embed((height, width)).contiguous()
        )

    def forward(self, pixels: Tensor) -> FeatureMaps:
        """Encode normalized `pixels` (batch, height, width, 3), whose height and width are multiples of 32."""
        features = self.hiera.patch_embed(pixels.permute(0, 3, 1, 2))
        features = features + self._get_position_embedding(features.shape[1], features.shape[2])
        stage_outputs = []
        for index, block in enumerate(self.hiera.blocks):
            yield_to_interactive()
            features = _run_block(block, features)
            if index in self.hiera.stage_ends:
                stage_outputs.append(features)
        top_down_features = self.stride32_projection(stage_outputs[3]).repeat_interleave(2, 1).repeat_interleave(2, 2)
        return FeatureMaps(
            self.stride4_projection(stage_outputs[0]),
            self.stride8_projection(stage_outputs[1]),
            self.stride16_projection(stage_outputs[2]) + top_down_features,
        )


def _run_block(block: Any, features: Tensor) -> Tensor:
    # A CPU is twice as fast on horizontal strips whose activations fit its cache. Attention windows are independent, so
    # the split does not change the result.
    _, height, width, _ = features.shape
    window_height = height if features.is_cuda else block.window_size or height
    max_strip_height = _MAX_STRIP_ELEMENTS // (width * block.attn.proj.out_features)
    strips = (
        [features]
        if height <= max_strip_height
        else features.split(max(window_height, max_strip_height - max_strip_height % window_height), 1)
    )
    strip_outputs = [_run_strip(block, strip) for strip in strips]
    return torch.cat(strip_outputs, 1) if len(strip_outputs) > 1 else strip_outputs[0]


def _run_strip(block: Any, features: Tensor) -> Tensor:
    normalized = block.layer_norm1(features)
    if block.query_stride:
        features = _apply_max_pooling(block.proj(normalized))
    features = features.add(block.attn.proj(_apply_window_attention(block, normalized).contiguous()))
    return features.add_(block.mlp.proj_out(F.gelu(block.mlp.proj_in(block.layer_norm2(features)))))


def _apply_window_attention(block: Any, features: Tensor) -> Tensor:
    """Return `block`'s attention over `features` (batch, row, column, channel), before the output projection."""
    batch_size, height, width, _ = features.shape
    window_height, window_width = (block.window_size,) * 2 if block.window_size else (height, width)
    window_rows = -(-height // window_height)
    window_columns = -(-width // window_width)
    head_count = block.attn.num_attention_heads
    qkv = block.attn.qkv(features)
    if (window_rows * window_height, window_columns * window_width) != (height, width):
        # SAM pads with zeros before the projection, so each padding token is projected to the bias.
        padded = block.attn.qkv.bias.repeat(batch_size, window_rows * window_height, window_columns * window_width, 1)
        padded[:, :height, :width] = qkv
        qkv = padded

    def partition_windows(projection: Tensor) -> Tensor:
        tiles: Tensor = (
            projection.unflatten(2, (window_columns, -1))
            .unflatten(1, (window_rows, -1))
            .unflatten(-1, (head_count, -1))
        )
        return tiles.permute(0, 1, 3, 5, 2, 4, 6).flatten(4, 5).flatten(0, 2)

    query, key, value = qkv.chunk(3, -1)
    if not block.window_size:
        # Attention over fewer tokens than in training is too peaked. This scale keeps its entropy constant.
        query = query * (math.log(height * width) / math.log(_TRAINING_TOKEN_COUNT))
    if block.query_stride:
        query, height, width, window_height, window_width = (
            _apply_max_pooling(query),
            height // 2,
            width // 2,
            window_height // 2,
            window_width // 2,
        )
    attention_output = compute_attention(
        partition_windows(query), partition_windows(key), partition_windows(value)
    ).reshape(batch_size, window_rows, window_columns, head_count, window_height, window_width, -1)
    return attention_output.permute(0, 1, 4, 2, 5, 3, 6).reshape(
        batch_size, window_rows * window_height, window_columns * window_width, -1
    )[:, :height, :width]


def _apply_max_pooling(features: Tensor) -> Tensor:
    """Return the 2x2 max pooling of `features` (batch, row, column, channel)."""
    features = torch.maximum(features[:, ::2], features[:, 1::2])
    return torch.maximum(features[:, :, ::2], features[:, :, 1::2])
