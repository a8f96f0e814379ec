"""Conversion of a network's logits to masks."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from maskloop.active_learning.uncertainty import REFERENCE_FRAME_UNCERTAINTY
from maskloop.boxes import Box, PixelRect
from maskloop.masks.mask import Mask
from maskloop.masks.score_map import SCORE_MAP_SIZE, ScoreMap
from maskloop_models.segmentation.confidence import compute_error_log_odds
from maskloop_models.segmentation.crops import Crop
from maskloop_models.segmentation.interface import MaskLogits, MaskPrediction, TrackInput
from maskloop_models.segmentation.uncertainty import (
    estimate_absence_uncertainty,
    estimate_uncertainty,
    is_between_empty_masks,
)

_LOOSE_BOX_MARGIN = 0.1  # The margin of a box that is not known to be tight, as a fraction of its sides.
_MAX_GAP_FRACTION = 0.05  # The largest gap to a tight box that is closed, as a fraction of the box's mean side.
_MIN_RAMP_LENGTH = 3  # In pixels.
_EDGE_TARGET_LOGIT = 0.5
_ABSENCE_LOGIT = -2.5  # Under this object score logit, the mask is empty.


def build_mask_logits(
    crops: list[Crop], logits: Tensor, stability: Tensor, predicted_iou: Tensor, object_score_logits: Tensor
) -> list[MaskLogits]:
    """Split a batch into one `MaskLogits` per crop, after the batched computations on its device.

    `logits` is (batch, row, column) float32. `stability`, `predicted_iou` and `object_score_logits` are (batch,).
    """
    confidence_features = torch.stack(
        [compute_error_log_odds(stability, predicted_iou), stability, predicted_iou, object_score_logits], 1
    ).tolist()
    pooled_logits = F.adaptive_avg_pool2d(logits, SCORE_MAP_SIZE).cpu().numpy()
    return [
        MaskLogits(crop, crop_logits, ScoreMap.from_logits(crop.window, score_logits), *features)
        for crop, crop_logits, score_logits, features in zip(
            crops, logits.cpu(), pooled_logits, confidence_features, strict=True
        )
    ]


def postprocess_mask(track: TrackInput, mask_logits: MaskLogits, clip_to_box: bool) -> MaskPrediction:
    """Return the mask of `mask_logits` with its uncertainty. The mask is empty if the object is absent."""
    frame, mask = mask_logits.crop.frame, binarize_logits(track, mask_logits, clip_to_box)
    uncertainty = estimate_uncertainty(mask_logits, mask)
    is_absent = mask_logits.object_score_logit < _ABSENCE_LOGIT and not _is_tight_at_frame_edge(track, frame)
    if is_absent or (uncertainty.is_uncertain and is_between_empty_masks(track, frame)):
        mask = Mask.create_empty(mask.height, mask.width)
        uncertainty = estimate_absence_uncertainty(track, frame, uncertainty)
    elif mask_logits.is_reference_frame:
        uncertainty = REFERENCE_FRAME_UNCERTAINTY
    return MaskPrediction(frame, mask, mask_logits.score_map, uncertainty)


def binarize_logits(track: TrackInput, mask_logits: MaskLogits, clip_to_box: bool) -> Mask:
    """Threshold `mask_logits` at 0. With `clip_to_box`, clip the mask to its box, or extend it to a tight box."""
    crop, (_, height, width, _) = mask_logits.crop, track.frame_source
    window, logits = crop.window, crop.resize_logits(mask_logits.logits).numpy()
    if clip_to_box:
        window = window.intersect(PixelRect(*map(round, get_clipping_box(track, crop.frame))))
        logits = logits[window.get_slices_in(crop.window)]
        if logits.size and track.is_box_tight(crop.frame):
            logits = logits + np.maximum(
                _compute_edge_boost(logits.max(1), logits.size)[:, None],
                _compute_edge_boost(logits.max(0), logits.size),
            )
    return Mask.from_crop(logits > 0, window, height, width)


def _compute_edge_boost(max_logits: NDArray[np.float32], area: int) -> NDArray[np.float32]:
    """Return logit offsets along one axis of a tight box that extend a mask across a small gap to either side.

    `max_logits` is the maximum of each row or column. It and the result are (length,) float32. `area` is that of the
    box, in pixels.
    """
    ramp_length = max(_MIN_RAMP_LENGTH, round(_MAX_GAP_FRACTION * math.sqrt(area)))
    ramp = (1 - np.arange(len(max_logits), dtype=np.float32) / ramp_length).clip(0)
    start_boost, end_boost = (
        max(0, _EDGE_TARGET_LOGIT - profile[0]) * (profile[: ramp_length + 1].max() > 0)
        for profile in (max_logits, max_logits[::-1])
    )
    boost: NDArray[np.float32] = np.maximum(start_boost * ramp, end_boost * ramp[::-1])
    return boost


def _is_tight_at_frame_edge(track: TrackInput, frame: int) -> bool:
    """Return whether `track` has a tight box in `frame` that touches the edge of the image.

    Such a box contains a part of the object, even if that part does not resemble the memory.
    """
    box, frame_source = track.boxes[frame], track.frame_source
    return (
        track.is_box_tight(frame) and min(box.x0, box.y0, frame_source.width - box.x1, frame_source.height - box.y1) < 1
    )


def get_clipping_box(track: TrackInput, frame: int) -> Box:
    """Return the box of `track` in `frame`, with a margin unless it is known to be tight."""
    box = track.boxes[frame]
    if track.is_box_tight(frame):
        return box
    return box.expand(_LOOSE_BOX_MARGIN * box.width + 1, _LOOSE_BOX_MARGIN * box.height + 1)
