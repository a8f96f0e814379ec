"""The reimplemented forward passes, compared with those of `transformers` at SAM 2's native image size."""

import pytest
import torch

from harness.tiny_models import build_tiny_sam2
from maskloop_models.sam2.decoder import BOTTOM_RIGHT, PADDING, TOP_LEFT
from maskloop_models.sam2.memory import concatenate_memories
from maskloop_models.sam2.network import Sam2


@pytest.fixture(scope="module")
def models():
    reference = build_tiny_sam2().requires_grad_(False)
    for parameter in reference.parameters():  # Perturb them, since biases and position encodings start at zero.
        parameter += 0.05 * torch.randn_like(parameter)
    pixels = torch.randn(1, 3, 1024, 1024)
    network = Sam2(reference)
    return network, reference, network.image_encoder(pixels.permute(0, 2, 3, 1)), reference.get_image_features(pixels)


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3 * float(expected.std()))


def test_image_encoder_matches_the_reference(models):
    _, _, features, expected = models
    for actual_map, expected_map in zip(features, expected.fpn_hidden_states, strict=True):
        assert_close(actual_map.flatten(0, 2), expected_map[:, 0])


def test_memory_network_matches_the_reference(models):
    network, reference, features, expected = models
    masks = (torch.rand(2, 1, 16, 16) > 0.5).float().repeat_interleave(64, 2).repeat_interleave(64, 3)
    memories, position_encodings = [], []
    for age, mask in enumerate(masks):
        memory, position_encoding = reference.memory_encoder(
            features.stride16.permute(0, 3, 1, 2), mask[None] * 20 - 10
        )
        memories.append(memory.flatten(2).permute(2, 0, 1))
        position_encodings.append(
            position_encoding.flatten(2).permute(2, 0, 1) + reference.memory_temporal_positional_encoding[age - 1]
        )
    conditioned = reference.memory_attention(
        expected.fpn_hidden_states[-1],
        torch.cat(memories),
        expected.fpn_position_encoding[-1],
        torch.cat(position_encodings),
    )
    memory = concatenate_memories(
        [network.memory_network.encode_memory(features.stride16, mask, age) for age, mask in enumerate(masks)]
    )
    assert_close(network.memory_network(features.stride16, memory).flatten(0, 2), conditioned[0, 0])


def test_mask_decoder_matches_the_reference(models):
    network, reference, features, _ = models
    box = torch.tensor([100.0, 200, 700, 900])
    stride4, stride8, stride16 = (feature_map.permute(0, 3, 1, 2) for feature_map in features)
    sparse_embeddings, dense_embeddings = reference.prompt_encoder(None, None, box[None, None], None)
    logits, predicted_iou, _, object_score_logit = reference.mask_decoder(
        stride16,
        reference.get_image_wide_positional_embeddings(),
        sparse_embeddings,
        dense_embeddings,
        True,
        [stride4, stride8],
    )
    points = torch.cat([(box + 0.5).view(1, 2, 2) / 1024, torch.zeros(1, 1, 2)], 1)
    decoder_output = network.mask_decoder(features, points, torch.tensor([[TOP_LEFT, BOTTOM_RIGHT, PADDING]]))
    assert_close(decoder_output.logits[0, ..., 1:].permute(2, 0, 1), logits[0, 0])
    torch.testing.assert_close(
        (decoder_output.predicted_iou[0, 1:], decoder_output.object_score_logit),
        (predicted_iou[0, 0], object_score_logit[0, 0]),
    )
