"""The int8 linear layer, compared with the float32 layer."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from maskloop_models.runtime.executor import IS_X86
from maskloop_models.sam2.quantization import Int8Linear

pytestmark = pytest.mark.skipif(not IS_X86, reason="the 8-bit layers are for x86")


def create_layer_pair():
    float_layer = nn.Linear(96, 40).requires_grad_(False)
    return float_layer, Int8Linear(float_layer)


@given(st.integers(0, 1000), st.integers(2, 50), st.floats(0, 100), st.floats(0.01, 100))
def test_quantization_error_scales_with_the_deviation_and_not_the_mean(seed, row_count, offset, deviation):
    torch.manual_seed(seed)
    float_layer, int8_layer = create_layer_pair()
    inputs = offset * torch.randn(96) + deviation * torch.randn(1, row_count, 3, 96)
    torch.testing.assert_close(int8_layer(inputs), float_layer(inputs), rtol=1e-5, atol=0.06 * deviation)


def test_the_largest_products_do_not_overflow():
    float_layer, _ = create_layer_pair()
    float_layer.weight.fill_(1)
    inputs = torch.tensor([[1.0], [-1.0]]).expand(2, 96)
    torch.testing.assert_close(Int8Linear(float_layer)(inputs), float_layer(inputs), rtol=0.01, atol=0)


@pytest.mark.parametrize("row_count", [1, 7, 1024])
def test_constant_input_has_no_quantization_error(row_count):
    float_layer, int8_layer = create_layer_pair()
    inputs = torch.randn(96).expand(row_count, 96)
    torch.testing.assert_close(int8_layer(inputs), float_layer(inputs), rtol=0, atol=1e-4)
