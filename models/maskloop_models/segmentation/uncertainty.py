"""Uncertainty estimates for predicted masks. The `reason` strings are stored and shown to annotators."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from maskloop.active_learning.uncertainty import (
    UncertaintyEstimate,
    apply_area_change_penalty,
)
from maskloop.masks.mask import Mask
from maskloop_models.segmentation.interface import MaskLogits, MaskPrediction, TrackInput

_OCCLUSION_LOGIT = 2.0  # Under this object score logit, the object may be occluded.
_SMALL_AREA = 100  # In pixels.
_MAX_ABSENCE_UNCERTAINTY = 0.3  # This caps the uncertainty of an empty mask near an empty manual mask.
_NEAR_FRAME_DISTANCE = 2


def estimate_uncertainty(mask_logits: MaskLogits, mask: Mask) -> UncertaintyEstimate:
    """Return the probability that `mask`, thresholded from `mask_logits`, has an IoU under 0.75, with a reason."""
    uncertainty = UncertaintyEstimate.from_log_odds(mask_logits.error_log_odds, "looks right")
    if not mask.area:
        return UncertaintyEstimate(max(uncertainty.probability, 0.5), "nothing seems visible")
    if mask_logits.object_score_logit < _OCCLUSION_LOGIT:
        return uncertainty.add_log_odds(1.5, "may be hidden")
    if not uncertainty.is_uncertain:
        return uncertainty
    if mask.area < _SMALL_AREA:
        return uncertainty._replace(reason="very few pixels")
    return uncertainty._replace(
        reason="unstable outline" if mask_logits.stability <= mask_logits.predicted_iou else "unsure of the shape"
    )


def estimate_absence_uncertainty(
    track: TrackInput, frame: int, uncertainty: UncertaintyEstimate
) -> UncertaintyEstimate:
    """Return the uncertainty of an empty mask that replaces a prediction with `uncertainty` in `frame`."""
    uncertainty = uncertainty._replace(reason="nothing seems visible")
    if is_near_empty_mask(track, frame):
        return uncertainty._replace(probability=min(uncertainty.probability, _MAX_ABSENCE_UNCERTAINTY))
    return uncertainty


def penalize_area_jumps(track: TrackInput, predictions: Iterable[MaskPrediction]) -> Iterator[MaskPrediction]:
    """Yield `predictions`, with a higher uncertainty where the fraction of the box that is filled changes abruptly.

    Each mask is compared with the manual masks and earlier predictions in its two adjacent frames.
    """
    fill_ratios = {
        frame: track.manual_masks[frame].area / track.boxes[frame].area for frame in track.visible_annotated_frames
    }
    for prediction in predictions:
        frame = prediction.frame
        fill_ratio = fill_ratios[frame] = prediction.mask.area / track.boxes[frame].area
        yield prediction._replace(
            uncertainty=apply_area_change_penalty(
                prediction.uncertainty,
                fill_ratio,
                [fill_ratios[other_frame] for other_frame in (frame - 1, frame + 1) if other_frame in fill_ratios],
            )
        )


def is_between_empty_masks(track: TrackInput, frame: int) -> bool:
    """Return whether the nearest manual masks before and after `frame` are both empty."""
    return len(_list_adjacent_empty_frames(track, frame)) == 2


def is_near_empty_mask(track: TrackInput, frame: int) -> bool:
    """Return whether `frame` is between empty manual masks, or within `_NEAR_FRAME_DISTANCE` of an adjacent one."""
    empty_frames = _list_adjacent_empty_frames(track, frame)
    return len(empty_frames) == 2 or any(
        abs(other_frame - frame) <= _NEAR_FRAME_DISTANCE for other_frame in empty_frames
    )


def _list_adjacent_empty_frames(track: TrackInput, frame: int) -> list[int]:
    next_index = bisect_left(track.annotated_frames, frame)
    return [
        other_frame
        for other_frame in track.annotated_frames[max(0, next_index - 1) : next_index + 1]
        if not track.manual_masks[other_frame].area
    ]
