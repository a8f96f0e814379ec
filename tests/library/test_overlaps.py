"""Tests the resolution of overlapping masks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.strategies import build_pixel_stack_strategy
from maskloop.boxes import PixelRect
from maskloop.masks.mask import Mask
from maskloop.masks.overlaps import MaskLayer, compute_occluded_fractions, resolve_overlaps
from maskloop.masks.score_map import SCORE_MAP_SIZE, ScoreMap

FULL_MASK = ~Mask.create_empty(4, 64)


def build_gradient_score_map(left_logit, right_logit):
    return ScoreMap.from_logits(
        PixelRect(0, 0, 64, 4), np.tile(np.linspace(left_logit, right_logit, SCORE_MAP_SIZE), (SCORE_MAP_SIZE, 1))
    )


@given(build_pixel_stack_strategy(2, 6), st.integers(0, 1000))
def test_every_covered_pixel_belongs_to_exactly_one_mask(stack, seed):
    rng, (ignore_region, *masks) = np.random.default_rng(seed), map(Mask.from_pixels, stack)
    window = PixelRect(0, 0, ignore_region.width, ignore_region.height)
    layers = [
        MaskLayer(mask, rng.random() < 0.3, rng.integers(2), rng.integers(2), rng.normal(), score_map)
        for mask in masks
        for score_map in [ScoreMap.from_logits(window, rng.normal(size=(32, 32))) if rng.random() < 0.7 else None]
    ]
    visible, visible_region = resolve_overlaps(layers, ignore_region)
    assert np.array_equal(sum(mask.pixels().astype(int) for mask in [*visible, visible_region]), np.any(stack, 0))
    assert not any((visible_mask - mask).area for visible_mask, mask in zip(visible, masks, strict=True))
    assert not any((visible_region & mask).area for mask in masks)


@pytest.mark.parametrize(
    ("front_layer", "back_layer"),
    [
        (
            MaskLayer(FULL_MASK, True, depth=-5),
            MaskLayer(FULL_MASK, False, depth=9, score=99, score_map=build_gradient_score_map(15, 15)),
        ),
        (MaskLayer(FULL_MASK, True, depth=1, edit_order=1), MaskLayer(FULL_MASK, True, depth=0, edit_order=2)),
        (MaskLayer(FULL_MASK, True, edit_order=2), MaskLayer(FULL_MASK, True, edit_order=1, score=9)),
        (MaskLayer(FULL_MASK, False, score=0.9), MaskLayer(FULL_MASK, False, depth=9, score=0.1)),
    ],
)
def test_higher_priority_layer_occludes_in_either_order(front_layer, back_layer):
    assert resolve_overlaps([front_layer, back_layer])[0] == [FULL_MASK, ~FULL_MASK]
    assert resolve_overlaps([back_layer, front_layer])[0] == [~FULL_MASK, FULL_MASK]


def test_generated_masks_are_split_where_their_logits_cross():
    left, right = (
        MaskLayer(FULL_MASK, False, score_map=build_gradient_score_map(8, 0)),
        MaskLayer(FULL_MASK, False, score_map=build_gradient_score_map(0, 8)),
    )
    assert [mask.bounds() for mask in resolve_overlaps([left, right])[0]] == [(0, 0, 32, 4), (32, 0, 64, 4)]
    assert compute_occluded_fractions(left, right) == (0.5, 0.5)


def test_interpolation_is_independent_of_region_and_repeats_edge_values():
    score_map = build_gradient_score_map(0, 8)
    full_logits = score_map.interpolate_logits(PixelRect(0, 0, 64, 4))
    assert np.allclose(score_map.interpolate_logits(PixelRect(21, 1, 40, 3)), full_logits[1:3, 21:40], atol=1e-4)
    assert np.array_equal(score_map.interpolate_logits(PixelRect(-2, -2, 66, 6)), np.pad(full_logits, 2, "edge"))
