"""Fusion of the memory-conditioned prediction with the box-only prediction.

The review queue puts the hardest frames first, so manual masks often show a heavily occluded object, which is a
misleading memory. An uncertain prediction is therefore blended with the box-only prediction, whose weight grows with
its relative confidence. With more than one memory, the box-only prediction must also be confident in absolute terms.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from maskloop_models.sam2.decoder import DecoderOutput
from maskloop_models.segmentation.confidence import compute_error_log_odds, compute_stability_score
from maskloop_models.segmentation.interface import TrackInput

_FUSION_THRESHOLD = -3.0  # Both thresholds are log odds of an IoU under 0.75.
_BOX_ONLY_THRESHOLD = -1.0
_MAX_BLEND_WEIGHT = 0.85
_MIN_AREA_FRACTION = 0.2
_SIMILAR_FRAME_DISTANCE = 2


def select_informative_frames(track: TrackInput, annotated_frames: Iterable[int], frame: int) -> set[int]:
    """Return the `annotated_frames` whose manual mask represents the object's appearance in `frame`.

    A mask qualifies if it is near `frame` in time, or is not heavily occluded relative to the box in `frame`.
    """
    box = track.boxes.get(frame)
    min_area = _MIN_AREA_FRACTION * box.clip(track.frame_source.height, track.frame_source.width).area if box else 0
    return {
        other_frame
        for other_frame in annotated_frames
        if abs(other_frame - frame) <= _SIMILAR_FRAME_DISTANCE or track.mask_box_areas[other_frame] >= min_area
    }


def is_fusion_required(memory_output: DecoderOutput) -> Tensor:
    """Return whether each prediction of `memory_output` is uncertain enough for fusion, (batch,) bool."""
    return compute_output_log_odds(memory_output) > _FUSION_THRESHOLD


def fuse_predictions(
    memory_output: DecoderOutput,
    box_only_output: DecoderOutput,
    memory_object_score: Tensor,
    is_memory_occluded: Tensor,
    memory_count: int,
) -> DecoderOutput:
    """Blend the uncertain predictions of `memory_output` with `box_only_output`.

    `memory_object_score` (batch,) is the object score logit from the memory without a box prompt. Where
    `is_memory_occluded` (batch,) bool is true, `box_only_output` replaces an uncertain prediction entirely.
    """
    is_uncertain = is_fusion_required(memory_output)
    is_replaced = is_uncertain & is_memory_occluded.to(is_uncertain.device)
    box_only_log_odds = compute_output_log_odds(box_only_output)
    is_blended = is_uncertain & ((box_only_log_odds < _BOX_ONLY_THRESHOLD) | (memory_count == 1))
    blend_weight = ((compute_output_log_odds(memory_output) - box_only_log_odds - 1) / 2).sigmoid().clamp(
        max=_MAX_BLEND_WEIGHT
    ) * is_blended
    blend_weight = blend_weight.masked_fill(is_replaced, 1).to(memory_output.logits.dtype).view(-1, 1, 1, 1)
    return DecoderOutput(
        logits=memory_output.logits.lerp(box_only_output.logits, blend_weight),
        predicted_iou=torch.where(is_replaced[:, None], box_only_output.predicted_iou, memory_output.predicted_iou),
        object_score_logit=torch.where(
            is_replaced,
            box_only_output.object_score_logit,
            torch.where(is_uncertain, memory_object_score, memory_output.object_score_logit),
        ),
        embedding=memory_output.embedding.lerp(box_only_output.embedding, blend_weight),
    )


def compute_output_log_odds(decoder_output: DecoderOutput) -> Tensor:
    """Return the log odds (batch,) that the mean mask of `decoder_output` has an IoU under 0.75."""
    return compute_error_log_odds(
        compute_stability_score(decoder_output.logits.mean(-1)), decoder_output.predicted_iou[:, 0]
    )
