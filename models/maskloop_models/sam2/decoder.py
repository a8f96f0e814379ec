"""SAM 2's prompt encoder and mask decoder."""

from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maskloop_models.runtime.preemption import yield_to_interactive
from maskloop_models.sam2.attention import compute_attention
from maskloop_models.sam2.image_encoder import FeatureMaps
from maskloop_models.sam2.layer_fusion import create_linear_layer

# These are the point labels. Every prompt ends with one PADDING point.
NEGATIVE, POSITIVE, TOP_LEFT, BOTTOM_RIGHT, PADDING = range(5)


class DecoderOutput(NamedTuple):
    logits: Tensor  # (batch, row, column, 4) at stride 4: the single-mask output, then three multimask outputs.
    predicted_iou: Tensor  # (batch, 4): the predicted IoU of each output.
    object_score_logit: Tensor  # (batch,): the logit of the probability that the object is visible.
    embedding: Tensor  # (batch, row, column, channel) at stride 4: the features that produce `logits`.


class MaskDecoder(nn.Module):
    """The prompt encoder and the mask decoder of `sam`, a `Sam2VideoModel`."""

    def __init__(self, sam: Any) -> None:
        super().__init__()
        prompt_encoder, decoder = sam.prompt_encoder, sam.mask_decoder
        self.transformer: Any = decoder.transformer
        self.hypernetworks: Any = decoder.output_hypernetworks_mlps
        self.iou_head: nn.Module = decoder.iou_prediction_head
        self.object_score_head: nn.Module = decoder.pred_obj_score_head
        self.upscale_to_stride8 = _convert_to_linear(decoder.upscale_conv1)
        self.upscale_to_stride4 = _convert_to_linear(decoder.upscale_conv2)
        self.upscale_norm: nn.LayerNorm = decoder.upscale_layer_norm
        tokens = [decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens]
        self.output_tokens = nn.Parameter(torch.cat([token.weight for token in tokens]))
        self.point_label_embeddings = nn.Parameter(
            torch.cat([prompt_encoder.point_embed.weight, prompt_encoder.not_a_point_embed.weight])
        )
        self.mask_embed: nn.Module = prompt_encoder.mask_embed
        self.no_mask_embedding: Tensor = prompt_encoder.no_mask_embed.weight
        # This is not a parameter, so that it stays in float32. Half precision would shift a prompt by pixels.
        self._frequencies: Tensor = prompt_encoder.shared_embedding.positional_embedding.detach().clone()
        self._get_grid_encoding = lru_cache(32)(self._compute_grid_encoding)

    def forward(self, features: FeatureMaps, points: Tensor, point_labels: Tensor) -> DecoderOutput:
        """Predict the masks that a point prompt selects in `features`.

        `points` is (batch, point, 2) float32, with x and y from 0 to 1 over the crop. `point_labels` is (batch, point)
        int64. Both are on the CPU.
        """
        _, row_count, column_count, _ = features.stride16.shape
        tokens, image_tokens = self._run_two_way_transformer(features.stride16, points, point_labels)
        hidden_states = (
            _shuffle_pixels(self.upscale_to_stride8(image_tokens.unflatten(1, (row_count, column_count))))
            + features.stride8
        )
        hidden_states = F.gelu(
            F.layer_norm(
                hidden_states,
                hidden_states.shape[-1:],
                self.upscale_norm.weight,
                self.upscale_norm.bias,
                self.upscale_norm.eps,
            )
        )
        hidden_states = F.gelu(_shuffle_pixels(self.upscale_to_stride4(hidden_states)) + features.stride4)
        mask_weights = torch.stack(
            [hypernetwork(tokens[:, 2 + index]) for index, hypernetwork in enumerate(self.hypernetworks)], -1
        )
        logits = (hidden_states.flatten(1, 2) @ mask_weights).unflatten(1, hidden_states.shape[1:3])
        return DecoderOutput(
            logits, self.iou_head(tokens[:, 1]), self.object_score_head(tokens[:, 0])[:, 0], hidden_states
        )

    def add_mask_prompt(self, stride16_features: Tensor, mask_logits: Tensor) -> Tensor:
        """Return `stride16_features` (batch, row, column, channel) with a dense prompt added.

        `mask_logits` is (batch, 4 * row, 4 * column). `forward` adds `no_mask_embedding`, so it is subtracted here.
        """
        embedding: Tensor = self.mask_embed(mask_logits[:, None].to(stride16_features)).permute(0, 2, 3, 1)
        return stride16_features + embedding - self.no_mask_embedding

    def predict_object_score(self, stride16_features: Tensor) -> Tensor:
        """Return the object score logits (batch,) of `stride16_features` with an empty prompt.

        A box prompt would bias SAM towards predicting that an object is present.
        """
        tokens, _ = self._run_two_way_transformer(stride16_features, *create_empty_prompt(len(stride16_features)))
        object_score_logits: Tensor = self.object_score_head(tokens[:, 0])
        return object_score_logits[:, 0]

    def _run_two_way_transformer(
        self, stride16_features: Tensor, points: Tensor, point_labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the prompt tokens (batch, token, channel) and image tokens (batch, row * column, channel)."""
        yield_to_interactive()
        positioned_tokens = (
            self._encode_positions(points, point_labels != PADDING) + self.point_label_embeddings[point_labels]
        )
        tokens = prompt_tokens = torch.cat(
            [self.output_tokens.expand(len(stride16_features), -1, -1), positioned_tokens], 1
        )
        image_tokens = stride16_features.flatten(1, 2) + self.no_mask_embedding
        grid_encoding = self._get_grid_encoding(stride16_features.shape[1], stride16_features.shape[2])
        for index, layer in enumerate(self.transformer.layers):
            positioned_tokens = tokens + prompt_tokens if index else tokens
            attention_output = _apply_attention(layer.self_attn, positioned_tokens, positioned_tokens, tokens)
            tokens, keys = (
                layer.layer_norm1(tokens + attention_output if index else attention_output),
                image_tokens + grid_encoding,
            )
            tokens = tokens + _apply_attention(
                layer.cross_attn_token_to_image, tokens + prompt_tokens, keys, image_tokens
            )
            tokens = layer.layer_norm2(tokens)
            tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
            image_tokens = image_tokens + _apply_attention(
                layer.cross_attn_image_to_token, keys, tokens + prompt_tokens, tokens
            )
            image_tokens = layer.layer_norm4(image_tokens)
        tokens = tokens + _apply_attention(
            self.transformer.final_attn_token_to_image,
            tokens + prompt_tokens,
            image_tokens + grid_encoding,
            image_tokens,
        )
        return self.transformer.layer_norm_final_attn(tokens), image_tokens

    def _encode_positions(self, points: Tensor, is_valid: Tensor) -> Tensor:
        """Return the Fourier encoding (..., channel) of `points` (..., 2), or zeros where not `is_valid`."""
        angles = 2 * torch.pi * (2 * points - 1) @ self._frequencies
        return (torch.cat([angles.sin(), angles.cos()], -1) * is_valid[..., None]).to(self.output_tokens)

    def _compute_grid_encoding(self, row_count: int, column_count: int) -> Tensor:
        y, x = torch.meshgrid(
            *((torch.arange(length) + 0.5) / length for length in (row_count, column_count)), indexing="ij"
        )
        return self._encode_positions(torch.stack([x, y], -1).flatten(0, 1), torch.tensor(True))


def create_empty_prompt(batch_size: int) -> tuple[Tensor, Tensor]:
    """Return points (batch, 2, 2) and labels (batch, 2) of padding only, so the memory selects the object."""
    return torch.zeros(batch_size, 2, 2), torch.full((batch_size, 2), PADDING)


def _apply_attention(module: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    projections = module.q_proj(query), module.k_proj(key), module.v_proj(value)
    heads = [projection.unflatten(-1, (module.num_attention_heads, -1)).transpose(1, 2) for projection in projections]
    result: Tensor = module.o_proj(compute_attention(*heads).transpose(1, 2).flatten(2))
    return result


def _convert_to_linear(convolution: Any) -> nn.Linear:
    """Return the linear layer that, followed by `_shuffle_pixels`, equals a transposed 2x2 `convolution`.

    `convolution` must have a stride of 2.
    """
    return create_linear_layer(convolution.weight.permute(2, 3, 1, 0).flatten(0, 2), convolution.bias.repeat(4))


def _shuffle_pixels(features: Tensor) -> Tensor:
    """Rearrange `features` (batch, row, column, 4 * channel) to (batch, 2 * row, 2 * column, channel)."""
    batch_size, row_count, column_count, _ = features.shape
    return (
        features.view(batch_size, row_count, column_count, 2, -1)
        .transpose(2, 3)
        .reshape(batch_size, 2 * row_count, 2 * column_count, -1)
    )
