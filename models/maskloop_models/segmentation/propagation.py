"""Propagation of a mask through frames that have no boxes."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop_models.sam2.decoder import create_empty_prompt
from maskloop_models.sam2.memory import MaskMemory, concatenate_memories
from maskloop_models.segmentation.crop_predictor import Sam2CropPredictor
from maskloop_models.segmentation.crops import Crop
from maskloop_models.segmentation.interface import TrackInput

_SEARCH_MARGIN_FRACTION = 0.2  # The search margin around the expected box, as a fraction of the box's mean side.
_MAX_OCCLUDED_FRAMES = 10
# After this many consecutive uncertain frames, the mask has usually drifted to another object.
_MAX_UNCERTAIN_FRAMES = 16
# This is relative to the first frame's object score logit, which is lower for small objects.
_MIN_OBJECT_SCORE_RATIO = 0.7
_RECENT_MEMORY_COUNT = 2
_MIN_COMPONENT_FRACTION = 0.05  # Components under this fraction of the largest one's area are excluded from the box.


class _PropagationResult(NamedTuple):
    mask: Mask
    object_score_logit: float  # The logit of the probability that the object is visible.
    is_truncated: bool


def propagate_mask(
    predictor: Sam2CropPredictor, track: TrackInput, start_frame: int, mask: Mask, frames: Iterable[int]
) -> Iterator[tuple[int, Mask]]:
    """Propagate `mask` from `start_frame`, and yield each of `frames` with its mask, in order.

    A mask is empty while the object is occluded. The iteration stops once the object has left the image or is lost.
    """
    frame_source, box = track.frame_source, Box(*mask.bounds())
    conditioning_memories = [
        predictor.encode_memory(frame_source, _create_search_crop(predictor, frame_source, start_frame, box), mask)
    ]
    conditioning_memories += predictor.get_conditioning_memories(
        track, predictor.select_conditioning_frames(track, start_frame)[:1]
    )
    recent_predictions: deque[tuple[Crop, Mask]] = deque(maxlen=_RECENT_MEMORY_COUNT)
    velocity, occluded_count = np.zeros(2), 0
    object_score_logits: list[float] = []
    for frame in frames:
        expected_box = Box(*map(float, np.add(box, np.tile(velocity * (occluded_count + 1), 2))))
        if not expected_box.clip(frame_source.height, frame_source.width).area:
            return
        memory = concatenate_memories(
            conditioning_memories
            + [
                predictor.encode_memory(frame_source, *crop_and_mask, age)
                for age, crop_and_mask in enumerate(recent_predictions, start=1)
            ]
        )
        crop = _create_search_crop(predictor, frame_source, frame, expected_box, 1 + occluded_count / 4)
        predicted_mask, object_score_logit, is_truncated = _segment_crop(predictor, frame_source, crop, memory)
        if is_truncated and predicted_mask.area:
            crop = _create_search_crop(predictor, frame_source, frame, Box(*predicted_mask.bounds()), 2)
            predicted_mask, object_score_logit, _ = _segment_crop(predictor, frame_source, crop, memory)
        yield frame, predicted_mask
        object_score_logits.append(object_score_logit)
        if max(object_score_logits[-_MAX_UNCERTAIN_FRAMES:]) < _MIN_OBJECT_SCORE_RATIO * object_score_logits[0]:
            return
        if not predicted_mask.area:
            occluded_count += 1
            is_at_edge = min(box.x0, box.y0, frame_source.width - box.x1, frame_source.height - box.y1) <= 1
            if occluded_count > (1 if is_at_edge else _MAX_OCCLUDED_FRAMES):
                return
            continue
        observed_box = _get_main_component_bounds(predicted_mask)
        velocity = (velocity + np.subtract(observed_box.center, box.center) / (occluded_count + 1)) / 2
        # The observed box shrinks abruptly under occlusion, so limit how fast the search box shrinks.
        box = observed_box.expand(
            max(0, 0.8 * box.width - observed_box.width) / 2, max(0, 0.8 * box.height - observed_box.height) / 2
        )
        occluded_count = 0
        recent_predictions.appendleft((crop, predicted_mask))


def _create_search_crop(
    predictor: Sam2CropPredictor, frame_source: FrameSource, frame: int, box: Box, margin_scale: float = 1
) -> Crop:
    margin = margin_scale * _SEARCH_MARGIN_FRACTION * (box.width + box.height) / 2
    return predictor.create_context_crop(frame_source, frame, box.expand(margin, margin))


def _segment_crop(
    predictor: Sam2CropPredictor, frame_source: FrameSource, crop: Crop, memory: MaskMemory | None
) -> _PropagationResult:
    decoder_output = predictor.decode_masks(
        predictor.encode_crops(frame_source, [crop]), memory, *create_empty_prompt(1)
    )
    object_score_logit = float(decoder_output.object_score_logit[0])
    if object_score_logit < 0:
        return _PropagationResult(Mask.create_empty(frame_source.height, frame_source.width), object_score_logit, False)
    logits = decoder_output.logits[0, ..., 1 + int(decoder_output.predicted_iou[0, 1:].argmax())]
    return _PropagationResult(
        crop.to_frame_mask(logits, frame_source), object_score_logit, crop.is_object_truncated(logits, frame_source)
    )


def _get_main_component_bounds(mask: Mask) -> Box:
    """Return the bounding box of `mask` without its small connected components."""
    window = mask.bounds()
    components, _ = ndimage.label(mask.crop(window))
    component_areas = np.bincount(components.ravel())
    component_areas[0] = 0
    return Box(
        *Mask.from_crop(
            component_areas[components] >= _MIN_COMPONENT_FRACTION * component_areas.max(),
            window,
            mask.height,
            mask.width,
        ).bounds()
    )
