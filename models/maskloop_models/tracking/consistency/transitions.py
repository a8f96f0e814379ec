"""Transition matrices and the consistency loss between two of them.

A matrix is (..., tracks, detections + 1) float32, with the "absent" column last. Padding rows and columns are zero.
"""

import torch
from torch import Tensor

MASKED_LOGIT = -1e4  # Finite, so that a padding row has a defined gradient.


def compute_transition_matrix(logits: Tensor, absent_logit: Tensor, row_mask: Tensor, column_mask: Tensor) -> Tensor:
    """Return the elementwise minimum of the row and column softmaxes of (..., tracks, detections) `logits`.

    The bool masks `row_mask` (..., tracks) and `column_mask` (..., detections) are False for padding.
    """
    valid_mask = row_mask[..., None] & append_absent_column(column_mask, True)[..., None, :]
    scores = torch.cat([logits, absent_logit.expand(*logits.shape[:-1], 1)], -1).masked_fill(~valid_mask, MASKED_LOGIT)
    return torch.minimum(scores.softmax(-1), scores.softmax(-2)) * valid_mask


def rescale_absent_column(matrix: Tensor, row_mask: Tensor) -> Tensor:
    """Normalize the absent column to a sum of about 1, so that one absent track costs little but many cost more."""
    present, absent = matrix[..., :-1], matrix[..., -1:]
    factor = torch.minimum(1 / (0.01 + absent.sum(-2, keepdim=True)), row_mask.sum(-1)[..., None, None])
    remainder = (1 - present.sum(-1, keepdim=True)).clamp(min=0)
    return torch.cat([present, torch.minimum(factor * absent, remainder)], -1)


def compute_consistency_loss(
    first_matrix: Tensor, second_matrix: Tensor, reachable: Tensor, row_mask: Tensor
) -> Tensor:
    """Return the mean negative log agreement of two matrices.

    Only absence and pairs in the (..., tracks, detections) bool mask `reachable` count as agreement.
    """
    agreement = (
        rescale_absent_column(first_matrix, row_mask)
        * rescale_absent_column(second_matrix, row_mask)
        * append_absent_column(reachable, True)
    )
    return -((agreement.sum(-1) + 1e-8).log() * row_mask).sum() / row_mask.sum().clamp(min=1)


def append_absent_column(column_mask: Tensor, value: bool) -> Tensor:
    return torch.nn.functional.pad(column_mask, (0, 1), value=value)
