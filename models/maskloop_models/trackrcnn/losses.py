"""TrackR-CNN's additions to the Mask R-CNN losses: the association loss and ignore regions."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import roi_align

TRIPLET_MARGIN = 0.2
_MIN_INSIDE_FRACTION = 0.5


class FrameTarget(NamedTuple):
    """One frame's labels, in the pixels of the scaled frame."""

    boxes: Tensor
    labels: Tensor  # 0 is background.
    track_ids: Tensor
    masks: Tensor  # (objects, height, width) uint8, 0 or 1.
    ignore_mask: Tensor | None  # (height, width) uint8, 0 or 1.


def compute_batch_hard_triplet_loss(embeddings: Tensor, track_ids: Tensor, labels: Tensor) -> Tensor:
    """Return the batch-hard triplet loss of (rois, channels) `embeddings`, with negatives from the same class only.

    `track_ids` and `labels` are (rois,) int64. Background RoIs (label 0) and RoIs without a negative add zero but count
    in the mean.
    """
    roi_count, is_foreground = max(len(labels), 1), labels > 0
    embeddings, track_ids, labels = embeddings[is_foreground], track_ids[is_foreground], labels[is_foreground]
    if not len(embeddings):
        return embeddings.sum()
    distances = torch.cdist(embeddings, embeddings, compute_mode="donot_use_mm_for_euclid_dist")
    is_same_track = track_ids[:, None] == track_ids
    hardest_positives = distances.masked_fill(~is_same_track, 0).amax(1)
    hardest_negatives = distances.masked_fill(is_same_track | (labels[:, None] != labels), torch.inf).amin(1)
    return (TRIPLET_MARGIN + hardest_positives - hardest_negatives).relu().sum() / roi_count


def is_inside_region(boxes: Tensor, region: Tensor) -> Tensor:
    """Return (boxes,) bool: whether each xyxy box, clipped to the frame, is mostly in the (height, width) `region`."""
    height, width = region.shape
    integral_image = F.pad(region.cumsum(0, dtype=torch.int32).cumsum(1, dtype=torch.int32), (1, 0, 1, 0))
    x0, y0, x1, y1 = torch.minimum(boxes.round().clamp(min=0), boxes.new_tensor([width, height] * 2)).long().unbind(1)
    return integral_image[y1, x1] - integral_image[y0, x1] - integral_image[y1, x0] + integral_image[
        y0, x0
    ] > _MIN_INSIDE_FRACTION * (x1 - x0) * (y1 - y0)


def build_mask_targets(target: FrameTarget, boxes: Tensor, object_indexes: Tensor, size: int) -> Tensor:
    """Return (boxes, 2, size, size) float32: each cell's coverage by its object, and the cell's loss weight."""
    rois = torch.cat([object_indexes[:, None].to(boxes), boxes], 1)
    coverage = roi_align(target.masks[:, None].float(), rois, size, sampling_ratio=2, aligned=True)
    weights = torch.ones_like(coverage)
    if target.ignore_mask is not None:
        weights -= roi_align(target.ignore_mask[None, None].float(), [boxes], size, sampling_ratio=1, aligned=True)
    return torch.cat([coverage, weights], 1)
