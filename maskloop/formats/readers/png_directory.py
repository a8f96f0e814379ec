"""Shared functions for directories with one mask PNG per frame."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from maskloop.errors import InputError
from maskloop.labels import LabelFile
from maskloop.masks.mask import Mask
from maskloop.media.frame_numbering import assign_frame_numbers, get_stem
from maskloop.media.image_io import open_image
from maskloop.utils.parallel import map_in_threads

if TYPE_CHECKING:  # Pillow is slow to import, and scoring text files does not need it.
    from PIL.ImageFile import ImageFile

# Returns the masks of an opened PNG by their pixel value.
PngDecoder = Callable[[Path, "ImageFile"], dict[int, Mask]]

_CVAT_VIDEO_FRAME = re.compile(r"frame_\d{6}")


def register_image_frames(file: LabelFile, names: Iterable[str]) -> dict[int, str]:
    """Assign frame numbers to the image `names` as an import does, store them in `file`, and return them."""
    images, are_numbered = assign_frame_numbers(names)
    file.frames, file.image_names = list(images), list(map(get_stem, images.values()))
    file.counted_from = None if are_numbered else 0
    return images


def has_cvat_frame_names(file: LabelFile) -> bool:
    """Return whether the file names its images as CVAT names a video's frames, which it counts from 0."""
    return all(map(_CVAT_VIDEO_FRAME.fullmatch, file.get_image_names().values()))


def decode_pngs(
    file: LabelFile, directory: Path, images: dict[int, str], decode: PngDecoder
) -> Iterator[tuple[int, int, Mask]]:
    """Yield the frame, the pixel value and the mask of each object in `images`, and set the file's size."""

    def read_png(name: str) -> tuple[tuple[int, int], dict[int, Mask]]:
        with open_image(directory / name) as image:
            if image.format != "PNG":
                raise InputError(f"{directory.name}/{name} is not a PNG, unlike the first image of its folder")
            return (image.height, image.width), decode(directory / name, image)

    for (frame, name), (size, masks) in zip(images.items(), map_in_threads(read_png, images.values()), strict=True):
        file.size = file.size or size
        if size != file.size:
            raise InputError(f"{directory.name}/{name} is {size[1]}x{size[0]}, unlike the first image of its folder")
        yield from ((frame, value, mask) for value, mask in masks.items())
