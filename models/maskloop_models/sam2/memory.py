"""SAM 2's memory encoder and memory attention."""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maskloop_models.runtime.preemption import yield_to_interactive
from maskloop_models.sam2.attention import compute_attention
from maskloop_models.sam2.layer_fusion import create_linear_layer, fuse_linear_layers

_ROPE_THETA = 10_000
_TRAINING_GRID_SIZE = 64


class MaskMemory(NamedTuple):
    """Encoded masks of one object, as the keys and values of the memory attention."""

    keys: Tensor  # (batch, layer, channel, token), already transposed for the product with the queries.
    values: Tensor  # (batch, 1, token, channel), shared by all layers.


def concatenate_memories(memories: list[MaskMemory]) -> MaskMemory | None:
    """Concatenate `memories` along the token axis. Return None if the list is empty."""
    if len(memories) < 2:
        return next(iter(memories), None)
    return MaskMemory(
        torch.cat([memory.keys for memory in memories], 3), torch.cat([memory.values for memory in memories], 2)
    )


def stack_memories(memories: list[MaskMemory]) -> MaskMemory | None:
    """Concatenate `memories` of equal shape, one per crop, along the batch axis. Return None for an empty list."""
    if len(memories) < 2:
        return next(iter(memories), None)
    return MaskMemory(*map(torch.cat, zip(*memories, strict=True)))


class _MemoryAttentionLayer(nn.Module):
    """A single-head layer whose value and output projections are fused, so that values keep 64 channels."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self_attention, cross_attention = layer.self_attn, layer.cross_attn_image
        self.self_norm, self.cross_norm, self.mlp_norm = layer.layer_norm1, layer.layer_norm2, layer.layer_norm3
        self.self_query = _deinterleave_channels(self_attention.q_proj)
        self.self_key = _deinterleave_channels(self_attention.k_proj)
        self.cross_query = _deinterleave_channels(cross_attention.q_proj)
        self.cross_key = _deinterleave_channels(cross_attention.k_proj)
        self.self_value = fuse_linear_layers(self_attention.v_proj, self_attention.o_proj)
        self.cross_value = fuse_linear_layers(cross_attention.v_proj, cross_attention.o_proj)
        self.mlp_input, self.mlp_output = layer.linear1, layer.linear2

    def forward(self, tokens: Tensor, keys: Tensor, values: Tensor, self_rope: Tensor, cross_rope: Tensor) -> Tensor:
        normalized = self.self_norm(tokens)
        query = _apply_rope(self.self_query(normalized), self_rope)
        key = _apply_rope(self.self_key(normalized), self_rope)
        tokens = tokens + compute_attention(query, key, self.self_value(normalized))
        tokens = tokens + self.cross_value(
            compute_attention(_apply_rope(self.cross_query(self.cross_norm(tokens)), cross_rope), keys, values)
        )
        result: Tensor = tokens + self.mlp_output(F.relu_(self.mlp_input(self.mlp_norm(tokens))))
        return result


class MemoryNetwork(nn.Module):
    """The memory encoder and the memory attention of `sam`, a `Sam2VideoModel`."""

    def __init__(self, sam: Any) -> None:
        super().__init__()
        self.encoder: Any = sam.memory_encoder
        self.layers = nn.ModuleList(_MemoryAttentionLayer(layer) for layer in sam.memory_attention.layers)
        self.norm: nn.Module = sam.memory_attention.layer_norm
        self.temporal_encodings: Tensor = sam.memory_temporal_positional_encoding
        self.no_memory_embedding: Tensor = sam.no_memory_embedding
        self._get_sine_encoding = lru_cache(64)(self._compute_sine_encoding)
        self._get_rope = lru_cache(64)(self._compute_rope)

    def encode_memory(self, stride16_features: Tensor, masks: Tensor, age: int = 0) -> MaskMemory:
        """Encode `masks` with `stride16_features` (batch, row, column, channel) as a memory.

        `masks` is (batch, 16 * row, 16 * column), from 0 to 1. `age` selects the temporal encoding: 0 for a prompted
        frame, or n for the nth most recent frame.
        """
        encoder, (_, row_count, column_count, _) = self.encoder, stride16_features.shape
        mask_features = encoder.mask_downsampler((masks[:, None] * 20 - 10).to(stride16_features.dtype))
        fused_features = encoder.memory_fuser(
            encoder.feature_projection(stride16_features.permute(0, 3, 1, 2)) + mask_features
        )
        values = encoder.projection(fused_features).flatten(2).transpose(1, 2)[:, None].contiguous()
        positioned_values = (
            values
            + self._get_sine_encoding(row_count, column_count, values.shape[-1])
            + self.temporal_encodings[age - 1]
        )
        layers: Any = self.layers
        keys = torch.cat([layer.cross_key(positioned_values) for layer in layers], 1)
        return MaskMemory(
            _apply_rope(keys, self._get_rope(row_count, column_count, _TRAINING_GRID_SIZE)).mT.contiguous(), values
        )

    def forward(self, stride16_features: Tensor, memory: MaskMemory | None) -> Tensor:
        """Return `stride16_features` (batch, row, column, channel) conditioned on `memory`."""
        if memory is None:
            return stride16_features + self.no_memory_embedding
        _, row_count, column_count, channel_count = stride16_features.shape
        tokens = stride16_features.flatten(1, 2)[:, None] + 0.1 * self._get_sine_encoding(
            row_count, column_count, channel_count
        )
        self_rope = self._get_rope(row_count, column_count, None)
        cross_rope = self._get_rope(row_count, column_count, _TRAINING_GRID_SIZE)
        for index, layer in enumerate(self.layers):
            yield_to_interactive()
            tokens = layer(tokens, memory.keys[:, index : index + 1].mT, memory.values, self_rope, cross_rope)
        result: Tensor = self.norm(tokens).view_as(stride16_features)
        return result

    def _compute_sine_encoding(self, row_count: int, column_count: int, channel_count: int) -> Tensor:
        """Return the sinusoidal position encoding, of shape (row * column, channel)."""
        periods = 10_000 ** (torch.arange(channel_count // 4) / (channel_count // 4))
        y, x = torch.meshgrid(
            torch.arange(1, row_count + 1) / row_count, torch.arange(1, column_count + 1) / column_count, indexing="ij"
        )
        angles = torch.stack([y, x], -1)[..., None] * 2 * torch.pi / periods
        return (
            torch.stack([angles.sin(), angles.cos()], -1)
            .reshape(row_count * column_count, channel_count)
            .to(self.no_memory_embedding)
        )

    def _compute_rope(self, row_count: int, column_count: int, grid_size: int | None) -> Tensor:
        """Return the cosine and sine factors of the rotary position encoding, (2, row * column, channel).

        With `grid_size`, positions are scaled to a square grid of that size, so that crops of different shapes align.
        """
        frequency_count = self.no_memory_embedding.shape[-1] // 4
        y, x = torch.meshgrid(
            *((torch.arange(length) + 0.5) * (grid_size or length) / length for length in (row_count, column_count)),
            indexing="ij",
        )
        angles = torch.stack([x, y], -1)[..., None] * _ROPE_THETA ** (-torch.arange(frequency_count) / frequency_count)
        cos = angles.reshape(row_count * column_count, -1).cos()
        sin = angles.reshape(row_count * column_count, -1).sin()
        return torch.stack([torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)]).to(self.no_memory_embedding)


def _apply_rope(tokens: Tensor, rope: Tensor) -> Tensor:
    return torch.addcmul(tokens * rope[0], tokens.roll(tokens.shape[-1] // 2, -1), rope[1])


def _deinterleave_channels(layer: nn.Linear) -> nn.Linear:
    """Return `layer` with its even output channels before its odd ones.

    The rotary encoding rotates pairs of adjacent channels. In this order it rotates two contiguous halves, which is
    faster.
    """
    channel_order = torch.arange(layer.out_features).view(-1, 2).T.flatten()
    return create_linear_layer(layer.weight[channel_order], layer.bias[channel_order])
