"""Assigns each pixel that several masks cover to exactly one of them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maskloop.masks.mask import Mask, compute_iou_matrix, compute_union
from maskloop.masks.score_map import ScoreMap


class MaskLayer(NamedTuple):
    """A mask with the attributes that decide its priority where it overlaps other masks."""

    mask: Mask
    is_protected: bool  # Manual or approved.
    depth: int = 0  # The larger depth is in front.
    edit_order: int = 0  # The larger value is the later edit.
    score: float = 0.0  # The logit of every pixel, if `score_map` is None.
    score_map: ScoreMap | None = None

    @property
    def z_priority(self) -> tuple[bool, float, int]:
        return (True, self.depth, self.edit_order) if self.is_protected else (False, self.score, 0)


def resolve_overlaps(layers: Sequence[MaskLayer], ignore_region: Mask | None = None) -> tuple[list[Mask], Mask | None]:
    """Return the visible mask of each of `layers`, and `ignore_region` without the pixels of any layer.

    Protected masks have priority, by larger `depth` and then by larger `edit_order`. Generated masks follow, by their
    logit at each pixel. The layer with the lower index wins a tie.
    """
    masks = [layer.mask for layer in layers]
    occluded_regions: dict[int, list[Mask]] = defaultdict(list)
    for first_index, second_index in np.argwhere(np.triu(compute_iou_matrix(masks, masks), 1)).tolist():
        first_region, second_region = _find_occluded_regions(layers[first_index], layers[second_index])
        occluded_regions[first_index] += [first_region] if first_region else []
        occluded_regions[second_index] += [second_region] if second_region else []
    visible_masks = [
        mask - compute_union(occluded_regions[index]) if occluded_regions[index] else mask
        for index, mask in enumerate(masks)
    ]
    if ignore_region is not None:
        overlapping_masks = [masks[index] for index in np.flatnonzero(compute_iou_matrix([ignore_region], masks)[0])]
        ignore_region = ignore_region - compute_union(overlapping_masks) if overlapping_masks else ignore_region
    return visible_masks, ignore_region


def compute_occluded_fractions(first: MaskLayer, second: MaskLayer) -> tuple[float, float]:
    """Return the fraction (0 to 1) of `first` that `second` occludes, and that of `second` that `first` occludes."""
    if not (first.mask & second.mask).area:
        return 0.0, 0.0
    first_fraction, second_fraction = (
        (layer.mask & region).area / layer.mask.area if region else 0.0
        for layer, region in zip((first, second), _find_occluded_regions(first, second), strict=True)
    )
    return first_fraction, second_fraction


def _find_occluded_regions(first: MaskLayer, second: MaskLayer) -> tuple[Mask | None, Mask | None]:
    """Return, for each of the two layers, the region in which the other occludes it, or None if there is none."""
    if first.is_protected or second.is_protected or not (first.score_map or second.score_map):
        return (None, first.mask) if first.z_priority >= second.z_priority else (second.mask, None)
    intersection = first.mask & second.mask
    window = intersection.bounds()
    first_logits, second_logits = (
        layer.score_map.interpolate_logits(window) if layer.score_map else layer.score for layer in (first, second)
    )
    is_first_in_front = np.asarray(first_logits >= second_logits)
    if is_first_in_front.all() or not is_first_in_front.any():
        return (None, intersection) if is_first_in_front.all() else (intersection, None)
    first_visible = Mask.from_crop(is_first_in_front, window, intersection.height, intersection.width)
    return intersection - first_visible, intersection & first_visible
