"""Reads and writes images of more than 8 bits a channel without changing their values."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from maskloop.errors import InputError
from maskloop.media.display_range import RawPixels
from maskloop.media.image_io import open_image
from maskloop.media.image_normalization import write_file_atomically


def get_bit_depth(image: Image.Image) -> int:
    """Return the bits per channel of the current page of `image`, which must not have been loaded yet."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return 8 if image.mode == "CMYK" else max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,)))
    return 16 if any(";16B" in str(tile.args) for tile in getattr(image, "tile", ())) else 8


def decode_raw_pixels(image: Image.Image, path: Path) -> RawPixels:
    """Return the upright values of the current page of `image`, which was opened from `path`.

    The shape is (height, width) or (height, width, 3). Images of at most 8 bits per channel become uint8 RGB.
    """
    bit_depth = get_bit_depth(image)
    if bit_depth <= 8:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    if image.mode[0] in "IF" and bit_depth <= 32:
        pixels = np.asarray(ImageOps.exif_transpose(image))
        return pixels.astype(pixels.dtype.newbyteorder("="))
    import cv2  # Pillow keeps only 8 bits of a colour channel.

    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # These apply the EXIF orientation and drop alpha.
    if getattr(image, "n_frames", 1) > 1:
        pages = list(cv2.imreadmulti(str(path), image.tell(), 1, flags=flags)[1])
    else:
        pages = [page for page in [cv2.imdecode(np.fromfile(path, np.uint8), flags)] if page is not None]
    if not pages:
        raise InputError(f"{path.name} is damaged, or its {bit_depth}-bit pixel layout cannot be decoded")
    return pages[0][..., 2::-1] if pages[0].ndim == 3 else pages[0]


def read_raw_pixels(path: Path) -> RawPixels:
    with open_image(path) as image:
        return decode_raw_pixels(image, path)


def is_upright(image: Image.Image) -> bool:
    return bool(image.getexif().get(ExifTags.Base.Orientation, 1) == 1)


def save_raw_pixels(pixels: RawPixels, number: int, directory: Path) -> str:
    """Write frame `number` losslessly, as a PNG if its dtype fits one and else as a TIFF. Return the file's name."""
    import cv2

    if pixels.dtype in (np.uint8, np.uint16):
        suffix, options = ".png", [cv2.IMWRITE_PNG_COMPRESSION, 1]
    else:
        suffix, options = ".tiff", [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_NONE]
    encoded = cv2.imencode(suffix, np.ascontiguousarray(pixels[..., ::-1] if pixels.ndim == 3 else pixels), options)[1]
    return write_file_atomically(directory, f"{number:06d}{suffix}", encoded.tobytes())
