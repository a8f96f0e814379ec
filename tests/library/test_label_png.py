"""Tests the label PNG codec against OpenCV and Pillow."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from maskloop.masks.label_png import read_label_png, write_label_png
from maskloop.masks.mask import Mask

FILTERS = [getattr(cv2, f"IMWRITE_PNG_FILTER_{name}") for name in ("NONE", "SUB", "UP", "AVG", "PAETH")]


@given(st.integers(0, 10_000), st.sampled_from([*FILTERS, cv2.IMWRITE_PNG_ALL_FILTERS]), st.booleans())
def test_label_png_reads_every_filter_type_and_writes_a_standard_png(tmp_path_factory, seed, filters, is_16_bit):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "ids.png"
    height, width = rng.integers(1, 14, 2).tolist()
    label_map = np.zeros((height, width), np.uint16 if is_16_bit else np.uint8)
    for _ in range(rng.integers(4)):
        (top, bottom), (left, right) = np.sort(rng.integers(0, 14, (2, 2)))
        label_map[top:bottom, left:right] = rng.choice([1, 256, 1007, 10_000] if is_16_bit else [1, 2, 255])
    masks = {
        int(object_id): Mask.from_pixels(label_map == object_id) for object_id in np.unique(label_map) if object_id
    }
    cv2.imwrite(str(path), label_map, [cv2.IMWRITE_PNG_FILTER, filters])
    with Image.open(path) as image:
        assert read_label_png(path, image) == masks
    write_label_png(path, masks, height, width, b"" if is_16_bit else bytes(768))
    with Image.open(path) as image:
        assert np.array_equal(image, label_map)
