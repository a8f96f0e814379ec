"""Pixel sets as integer bit sets, encoded by pycocotools, so that the checks use none of the product's mask code."""

from functools import lru_cache

import numpy as np
from pycocotools import mask as coco

from tests.support.scene import HEIGHT, WIDTH


def pack_pixels(array):
    return int.from_bytes(np.packbits(array).tobytes())


def fill_rectangle(x0, y0, x1, y1):
    array = np.zeros((HEIGHT, WIDTH), np.uint8)
    array[y0:y1, x0:x1] = 1
    return pack_pixels(array)


@lru_cache(maxsize=1024)
def decode_rle(rle):
    return pack_pixels(coco.decode({"size": [HEIGHT, WIDTH], "counts": rle.encode()})) if rle else 0


def encode_rle(pixels):
    array = np.unpackbits(np.frombuffer(pixels.to_bytes(HEIGHT * WIDTH // 8), np.uint8)).reshape(HEIGHT, WIDTH)
    return coco.encode(np.asfortranarray(array))["counts"].decode()
