"""Interactive segmentation from clicks or a drawn box."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop_models.sam2.decoder import BOTTOM_RIGHT, NEGATIVE, PADDING, POSITIVE, TOP_LEFT
from maskloop_models.sam2.memory import MaskMemory, concatenate_memories
from maskloop_models.segmentation.crop_predictor import Sam2CropPredictor
from maskloop_models.segmentation.crops import Crop, create_crop, get_touched_sides
from maskloop_models.segmentation.interface import TrackInput

_INITIAL_TILE_FRACTION = 0.6  # The first tile's side, as a fraction of the frame's shorter side.
_TILE_SIZE = 384


class PointPrompt(NamedTuple):
    """A click at `x` and `y`, in frame pixels, on the object if `is_positive` and else on the background."""

    x: float
    y: float
    is_positive: bool


def segment_from_prompts(
    predictor: Sam2CropPredictor, track: TrackInput, frame: int, clicks: Sequence[PointPrompt], drawn_box: Box | None
) -> Mask:
    """Return the mask in `frame` that `clicks` and a box select.

    The box is `drawn_box`, or else that of `track` in `frame`. Without either, `clicks` alone locate the object.
    """
    frame_source = track.frame_source
    box = drawn_box or track.boxes.get(frame)
    if box is None:
        return _segment_without_box(
            predictor, frame_source._replace(read_frame=cache(frame_source.read_frame)), frame, clicks
        )
    crop = predictor.create_context_crop(frame_source, frame, box)
    if not all(_is_inside_crop(crop, click) for click in clicks if click.is_positive):
        box = _get_prompt_bounds(clicks, box)
        crop = predictor.create_context_crop(frame_source, frame, box)
    memory = concatenate_memories(
        predictor.get_conditioning_memories(track, predictor.select_conditioning_frames(track, frame))
    )
    logits = _decode_prompts(predictor, frame_source, crop, clicks, box, memory)
    # The clicks correct an error of the memory, so decode without it.
    if memory is not None and not _is_consistent_with_clicks(logits, crop, clicks):
        logits = _decode_prompts(predictor, frame_source, crop, clicks, box, None)
    return crop.to_frame_mask(logits, frame_source)


def _segment_without_box(
    predictor: Sam2CropPredictor, frame_source: FrameSource, frame: int, clicks: Sequence[PointPrompt]
) -> Mask:
    """Return the mask that `clicks` select, doubling the tile until it contains the object.

    Tiles are aligned to a grid, so that nearby clicks reuse cached features.
    """
    click_bounds = _get_prompt_bounds(clicks, None)
    tile_side = _INITIAL_TILE_FRACTION * min(frame_source.height, frame_source.width)
    while True:
        grid_spacing = tile_side / 4
        x, y = (round(coordinate / grid_spacing) * grid_spacing for coordinate in click_bounds.center)
        left = max(0, min(x - tile_side / 2, frame_source.width - tile_side))
        top = max(0, min(y - tile_side / 2, frame_source.height - tile_side))
        crop = create_crop(frame_source, frame, Box(left, top, left + tile_side, top + tile_side), _TILE_SIZE)
        is_whole_frame = tile_side >= max(frame_source.height, frame_source.width)
        if is_whole_frame or all(_is_inside_crop(crop, click) for click in clicks if click.is_positive):
            logits = _decode_prompts(predictor, frame_source, crop, clicks, None, None)
            if is_whole_frame or not crop.is_object_truncated(logits, frame_source):
                return crop.to_frame_mask(logits, frame_source)
        tile_side *= 2


def _decode_prompts(
    predictor: Sam2CropPredictor,
    frame_source: FrameSource,
    crop: Crop,
    clicks: Sequence[PointPrompt],
    box: Box | None,
    memory: MaskMemory | None,
) -> Tensor:
    """Return the best of SAM's four outputs, as logits (row, column) float32 on the CPU."""
    prompt = [(box.x0, box.y0, TOP_LEFT), (box.x1, box.y1, BOTTOM_RIGHT)] if box else []
    prompt += [
        (x, y, POSITIVE if is_positive else NEGATIVE) for x, y, is_positive in clicks if _is_inside_crop(crop, (x, y))
    ]
    points = torch.tensor([[*(crop.normalize_point(x, y) for x, y, _ in prompt), (0, 0)]]).clamp(0, 1)
    point_labels = torch.tensor([[*(point_label for _, _, point_label in prompt), PADDING]])
    decoder_output = predictor.decode_masks(predictor.encode_crops(frame_source, [crop]), memory, points, point_labels)
    single_mask_logits, *multimask_logits = decoder_output.logits[0].float().cpu().unbind(-1)
    # For a single, ambiguous click SAM has three outputs. Prefer the largest, since annotators label whole objects,
    # unless it touches over two sides of the crop and so is probably background.
    multimask_logits.sort(key=lambda logits: (sum(get_touched_sides(logits)) > 2, -int((logits > 0).sum())))
    candidate_logits = [single_mask_logits, *multimask_logits] if len(prompt) > 1 else multimask_logits
    return next(
        (logits for logits in candidate_logits if _is_consistent_with_clicks(logits, crop, clicks)), candidate_logits[0]
    )


def _is_inside_crop(crop: Crop, point: Sequence[float]) -> bool:
    return crop.window.x0 <= point[0] <= crop.window.x1 and crop.window.y0 <= point[1] <= crop.window.y1


def _is_consistent_with_clicks(logits: Tensor, crop: Crop, clicks: Sequence[PointPrompt]) -> bool:
    """Return whether `logits` (row, column) have the sign of each of `clicks` that lies in `crop`."""
    clicks_in_crop = [click for click in clicks if _is_inside_crop(crop, click)]
    points = torch.tensor([crop.normalize_point(int(x) + 0.5, int(y) + 0.5) for x, y, _ in clicks_in_crop]).view(
        1, 1, -1, 2
    )
    is_foreground = F.grid_sample(logits[None, None], 2 * points - 1, padding_mode="border", align_corners=False) > 0
    return is_foreground.flatten().tolist() == [click.is_positive for click in clicks_in_crop]


def _get_prompt_bounds(clicks: Sequence[PointPrompt], box: Box | None) -> Box:
    """Return the bounding box of `box` and the positive `clicks`."""
    points = [(x, y) for x, y, is_positive in clicks if is_positive] + ([box[:2], box[2:]] if box else [])
    x_values, y_values = [point[0] for point in points], [point[1] for point in points]
    return Box(min(x_values), min(y_values), max(x_values), max(y_values))
