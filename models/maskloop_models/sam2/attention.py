"""Scaled dot-product attention with the fastest kernel for the device and dtype."""

import torch
from torch import Tensor
from torch.nn import functional as F


def compute_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Return the scaled dot-product attention of `query` over `key` and `value`.

    All three have the shape (batch, head, token, channel). `key` and `value` may have a batch size of 1.
    """
    # The fused CPU kernel is over three times slower in bfloat16, and requires equal key and value widths.
    if query.is_cuda or (query.dtype == torch.float32 and key.shape[-1] == value.shape[-1]):
        batch_shape = len(query), -1, -1, -1  # One memory is broadcast over the batch.
        return F.scaled_dot_product_attention(query, key.expand(batch_shape), value.expand(batch_shape))
    return torch.softmax((query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2), -1) @ value
