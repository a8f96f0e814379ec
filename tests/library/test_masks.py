"""Tests run-length encoded masks against NumPy and pycocotools."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco

from harness.strategies import build_pixel_stack_strategy
from maskloop.boxes import Box, PixelRect
from maskloop.errors import InputError
from maskloop.masks.mask import Mask
from maskloop.masks.rle_batch import are_canonical


@given(build_pixel_stack_strategy(1, 1))
def test_encoding_matches_pycocotools_and_round_trips(stack):
    (pixels,) = stack
    mask = Mask.from_pixels(pixels)
    assert mask.rle == coco.encode(np.asfortranarray(pixels, np.uint8))["counts"].decode()
    assert np.array_equal(Mask.parse(*pixels.shape, mask.rle).pixels(), pixels)
    assert mask.area == pixels.sum()


@given(build_pixel_stack_strategy(2, 2))
def test_set_operations_match_numpy_and_are_canonical(stack):
    (a, b), (mask_a, mask_b) = stack, map(Mask.from_pixels, stack)
    assert [mask_a & mask_b, mask_a | mask_b, mask_a - mask_b, ~mask_a] == [
        Mask.from_pixels(pixels) for pixels in (a & b, a | b, a & ~b, ~a)
    ]


@given(
    build_pixel_stack_strategy(1, 1), st.integers(-15, 15), st.integers(-15, 15), st.integers(1, 20), st.integers(1, 20)
)
def test_crop_window_may_extend_outside_the_frame(stack, x, y, width, height):
    (pixels,) = stack
    mask, window = Mask.from_pixels(pixels), PixelRect(x, y, x + width, y + height)
    crop = mask.crop(window)
    assert np.array_equal(crop, np.pad(pixels, 40)[y + 40 : y + 40 + height, x + 40 : x + 40 + width])
    assert Mask.from_crop(crop, window, *pixels.shape) == mask & Mask.from_box(Box(*window), *pixels.shape)


def test_long_runs_of_a_4k_frame_round_trip():
    pixels = np.zeros((2160, 3840), bool)
    pixels[5, 7] = pixels[1000:, 3000:] = True
    mask = Mask.from_pixels(pixels)
    assert mask.bounds() == (7, 5, 3840, 2160)
    assert np.array_equal(Mask.parse(2160, 3840, mask.rle).pixels(), pixels)
    assert (~mask, ~~mask) == (Mask.from_pixels(~pixels), mask)


def test_parse_removes_zero_length_runs():
    padded_rle = coco.frPyObjects({"size": [2, 3], "counts": [1, 0, 1, 3, 1, 0]}, 2, 3)["counts"].decode()
    assert Mask.parse(2, 3, padded_rle).rle == "231"


@pytest.mark.parametrize("rle", ["", "23", "2311", "23 1", "2é1", "23a", "O7", "oooooooo1"])
def test_parse_rejects_invalid_rle(rle):
    with pytest.raises(InputError):
        Mask.parse(2, 3, rle)


@given(st.text("0123456789:;<NOPQ`ao", max_size=6))
def test_parsed_mask_and_its_inverse_cover_the_frame(rle):
    with suppress(InputError):
        mask = Mask.parse(2, 3, rle)
        assert mask.area + (~mask).area == 6


@given(
    st.lists(st.tuples(st.integers(1, 6), st.text("0123O@PQo~é", max_size=5)), min_size=1, max_size=3),
    build_pixel_stack_strategy(2, 2),
)
def test_batch_validation_matches_parse(strings, stack):
    def is_canonical(mask):
        try:
            return Mask.parse(mask.height, mask.width, mask.rle) == mask
        except InputError:
            return False

    valid_masks = [Mask.from_pixels(pixels) for pixels in stack]
    assert are_canonical(valid_masks)
    for mask in (Mask(1, width, rle) for width, rle in strings):
        assert are_canonical([valid_masks[0], mask, valid_masks[1]]) == are_canonical([mask]) == is_canonical(mask)
