"""Refinement of an existing mask by clicks, each of which adds or removes one connected region."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop_models.sam2.decoder import NEGATIVE, PADDING, POSITIVE
from maskloop_models.segmentation.crop_predictor import Sam2CropPredictor
from maskloop_models.segmentation.crops import Crop
from maskloop_models.segmentation.interactive import PointPrompt, segment_from_prompts
from maskloop_models.segmentation.interface import TrackInput

BoolArray = NDArray[np.bool_]

_RADIUS_FRACTION = 0.25  # A click's radius, as a fraction of the longer side of the mask's bounding box.
_MIN_RADIUS = 12  # In pixels.
_MASK_PROMPT_LOGITS = (4.0, 1.0)  # These are tried in order. The weaker prompt lets a click override more of the mask.


def refine_mask(
    predictor: Sam2CropPredictor,
    track: TrackInput,
    frame: int,
    mask: Mask,
    clicks: Sequence[PointPrompt],
    box: Box | None,
) -> Mask:
    """Return `mask` with the object inside `box` added to it, and then with each of `clicks` applied in order."""
    if box is not None:
        mask |= segment_from_prompts(predictor, track, frame, [], box) & Mask.from_box(box, mask.height, mask.width)
    for click in clicks:
        if mask.area:
            mask = _apply_click(predictor, track, frame, mask, click)
        elif click.is_positive:
            mask = segment_from_prompts(predictor, track, frame, [click], None)
    return mask


def get_click_radius(mask: Mask) -> float:
    """Return the largest distance in pixels from a click at which it changes `mask`."""
    bounds = mask.bounds()
    return max(_MIN_RADIUS, _RADIUS_FRACTION * max(bounds.width, bounds.height))


def _apply_click(predictor: Sam2CropPredictor, track: TrackInput, frame: int, mask: Mask, click: PointPrompt) -> Mask:
    """Return `mask` with `click` applied. It is unchanged if it already matches `click`, or no model output does."""
    x, y = min(int(click.x), mask.width - 1), min(int(click.y), mask.height - 1)
    clicked_pixel = Mask.from_box(Box(x, y, x + 1, y + 1), mask.height, mask.width)
    if bool((mask & clicked_pixel).area) == click.is_positive:
        return mask
    radius = get_click_radius(mask)
    crop = _select_crop(predictor, track, frame, Box(*(mask | clicked_pixel).bounds()), radius)
    window = crop.window
    current_pixels, click_index = mask.crop(window).astype(bool), (y - window.y0, x - window.x0)
    for prompt_logit in _MASK_PROMPT_LOGITS:
        predictions = _predict_pixels(predictor, track.frame_source, crop, mask, click, prompt_logit)
        consistent_predictions = [pixels for pixels in predictions if pixels[click_index] == click.is_positive]
        if consistent_predictions:
            predicted_pixels = min(consistent_predictions, key=lambda pixels: int((pixels != current_pixels).sum()))
            candidate_pixels = (
                predicted_pixels & ~current_pixels if click.is_positive else current_pixels & ~predicted_pixels
            )
            region = _select_region(candidate_pixels, click_index, radius)
            change = Mask.from_crop(region, window, mask.height, mask.width)
            return mask | change if click.is_positive else mask - change
    return mask


def _select_crop(predictor: Sam2CropPredictor, track: TrackInput, frame: int, extent: Box, radius: float) -> Crop:
    """Return a crop that contains `extent`. Prefer the crop of `track`, because its features are cached."""
    frame_source = track.frame_source
    if frame in track.boxes:
        crop = predictor.get_track_crop(track, frame)
        if crop.window.intersect(extent.to_pixel_rect()) == extent.to_pixel_rect():
            return crop
    # Snapping the corners to a grid lets nearby clicks reuse the cached features of one crop.
    grid_spacing = math.ceil(radius)
    x0, y0 = (math.floor(value / grid_spacing) * grid_spacing for value in extent[:2])
    x1, y1 = (math.ceil(value / grid_spacing) * grid_spacing for value in extent[2:])
    return predictor.create_context_crop(frame_source, frame, Box(x0, y0, x1, y1))


def _predict_pixels(
    predictor: Sam2CropPredictor,
    frame_source: FrameSource,
    crop: Crop,
    mask: Mask,
    click: PointPrompt,
    prompt_logit: float,
) -> list[BoolArray]:
    """Return SAM's four outputs for `click` and the dense prompt `mask`, each (window height, window width) bool."""
    image_features = predictor.encode_crops(frame_source, [crop])
    mask_logits = prompt_logit * (2 * crop.compute_coverage(mask, crop.size // 4) - 1)
    prompted_features = predictor.network.mask_decoder.add_mask_prompt(
        predictor.network.memory_network(image_features.stride16, None), mask_logits[None]
    )
    points = torch.tensor([[crop.normalize_point(click.x, click.y), (0, 0)]]).clamp(0, 1)
    point_labels = torch.tensor([[POSITIVE if click.is_positive else NEGATIVE, PADDING]])
    logits = (
        predictor.decode_conditioned_features(image_features, prompted_features, points, point_labels)
        .logits[0]
        .float()
        .cpu()
    )
    return [(crop.resize_logits(output) > 0).numpy() for output in logits.unbind(-1)]


def _select_region(candidate_pixels: BoolArray, click_index: tuple[int, int], radius: float) -> BoolArray:
    """Return the connected component of `candidate_pixels` at `click_index` (row, column), within `radius` pixels.

    `candidate_pixels` and the result are (height, width) bool.
    """
    rows, columns = np.ogrid[: candidate_pixels.shape[0], : candidate_pixels.shape[1]]
    nearby_pixels = candidate_pixels & (np.hypot(rows - click_index[0], columns - click_index[1]) <= radius)
    components, _ = ndimage.label(nearby_pixels)
    region: BoolArray = nearby_pixels & (components == components[click_index])
    return region
