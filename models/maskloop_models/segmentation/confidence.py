"""Confidence features computed from a network's own output."""

from torch import Tensor


def compute_stability_score(logits: Tensor) -> Tensor:
    """Return the expected IoU (batch,) float32 of each mask, if `logits` (batch, row, column) were calibrated."""
    probability, is_foreground = logits.float().sigmoid(), logits > 0
    return (probability * is_foreground).sum((1, 2)) / probability.masked_fill(is_foreground, 1).sum((1, 2)).clamp(
        min=1
    )


def compute_error_log_odds(stability: Tensor, predicted_iou: Tensor) -> Tensor:
    """Return the estimated log odds (batch,) of an IoU under 0.75. Both arguments are (batch,), from 0 to 1."""
    return 2.6 * (1.01 - stability).log() + 2.1 * (1.01 - predicted_iou.float()).log() + 5.8
