"""Lists the frames in a directory of images, and reads their pixels."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from maskloop.errors import InputError
from maskloop.masks.mask import MAX_PIXELS
from maskloop.media.frame_numbering import assign_frame_numbers, find_companion_masks

if TYPE_CHECKING:  # Pillow is slow to import, and scoring text files does not need it.
    from PIL.ImageFile import ImageFile


RgbPixels = NDArray[np.uint8]

ORIGINALS_DIRECTORY = "originals"
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
_DECODERS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP"]
_SYSTEM_FILE_PATTERN = re.compile(
    r"[.~].*|__macosx|@eadir|\$recycle\.bin|thumbs\.db|desktop\.ini|folder\.jpg|albumart.*\.jpg", re.I
)


def is_system_file(name: str) -> bool:
    """Return whether `name` is a hidden or metadata file that an operating system creates."""
    return bool(_SYSTEM_FILE_PATTERN.fullmatch(name))


def is_image(name: str) -> bool:
    return "." + name.rpartition(".")[2].lower() in IMAGE_SUFFIXES and not is_system_file(name)


def find_frames(directory: Path) -> dict[int, Path]:
    """Return the images in `directory` by frame number: the last number in each name, or else its index from 0."""
    names = list_image_names(directory)
    images, _ = assign_frame_numbers(set(names) - find_companion_masks(names))
    return {number: directory / name for number, name in images.items()}


def list_image_names(directory: Path) -> list[str]:
    if not directory.is_dir():
        raise InputError(f"{directory} is not a folder of images")
    if not (names := [entry.name for entry in os.scandir(directory) if is_image(entry.name) and not entry.is_dir()]):
        raise InputError(f"{directory} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
    return names


@contextmanager
def open_image(path: Path) -> Iterator["ImageFile"]:
    """Open the untrusted image at `path`. Raise `InputError` if it is damaged or exceeds `MAX_PIXELS`."""
    from PIL import Image

    _register_float_tiff_layouts()
    with translate_decoding_errors(path.name), Image.open(path, formats=_DECODERS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise InputError(f"{path.name} has more than {MAX_PIXELS:,} pixels")
        yield image


@contextmanager
def translate_decoding_errors(name: str) -> Iterator[None]:
    """Turn Pillow's decoding errors into an `InputError` about the image `name`."""
    from PIL import Image

    try:
        yield
    except (OSError, EOFError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{name} is damaged or is not an image") from error


@cache
def _register_float_tiff_layouts() -> None:
    """Let Pillow parse the headers of float64 and float RGB TIFFs, which `high_bit_depth` decodes with OpenCV."""
    from PIL import TiffImagePlugin

    float_sample_format = (3,)
    for byte_order in (TiffImagePlugin.II, TiffImagePlugin.MM):
        for photometric, bits, mode in ((1, (64,), "F"), (2, (32,) * 3, "RGB"), (2, (64,) * 3, "RGB")):
            layout = (byte_order, photometric, float_sample_format, 1, bits, ())
            TiffImagePlugin.OPEN_INFO.setdefault(layout, (mode, mode))


def read_image_size(path: Path) -> tuple[int, int]:
    """Return the (width, height) in pixels of the image at `path`, after its EXIF orientation is applied."""
    from PIL import ExifTags

    with open_image(path) as image:
        is_transposed = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if is_transposed else image.size


def read_frame(path: Path) -> RgbPixels:
    """Return a frame that `copy_frame` stored, as uint8 RGB of shape (height, width, 3)."""
    from PIL import Image

    with Image.open(path) as image:
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
