"""Lists and opens the pages of image files. A multi-page TIFF or an animated PNG or WebP has several."""

import re
import warnings
from collections.abc import Generator, Iterable
from contextlib import ExitStack
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from PIL import Image, TiffImagePlugin

from maskloop.errors import InputError
from maskloop.masks.mask import MAX_PIXELS
from maskloop.media.frame_numbering import MAX_FRAMES
from maskloop.media.high_bit_depth import get_bit_depth
from maskloop.media.image_io import find_frames, open_image

_NEW_SUBFILE_TYPE = 254
_THUMBNAIL_OR_MASK = (1, 3, 4, 5, 6, 7)  # Values of that tag with bit 0 or 2 set.


class ImagePage(NamedTuple):
    path: Path
    page_index: int = 0
    is_whole_file: bool = True
    is_high_bit_depth: bool = False  # More than 8 bits a channel.

    @property
    def name(self) -> str:
        return self.path.name if self.is_whole_file else f"{self.path.name}, page {self.page_index + 1}"


class ImagePageIndex(NamedTuple):
    pages_by_frame: dict[int, ImagePage]
    file_count: int

    @property
    def has_multipage_files(self) -> bool:
        return len(self.pages_by_frame) > self.file_count


def find_pages(source: Path) -> ImagePageIndex:
    """List the frames of a directory of images, or of one image. If a file holds several, all are numbered from 0."""
    paths = find_frames(source) if source.is_dir() else {0: source}
    pages: list[ImagePage] = []
    for path in paths.values():
        pages += _list_pages(path)
        if len(pages) > MAX_FRAMES:
            raise InputError(f"The images of {source.name} hold more than {MAX_FRAMES:,} frames; import fewer files")
    numbers = paths if len(pages) == len(paths) else range(len(pages))
    return ImagePageIndex(dict(zip(numbers, pages, strict=True)), len(paths))


def open_pages(pages: Iterable[ImagePage]) -> Generator[Image.Image]:
    """Yield each page, valid until the next is requested. A file is opened once, since seeking is sequential."""
    for path, pages_of_file in groupby(pages, attrgetter("path")):
        with open_image(path) as image:
            for page in pages_of_file:
                image.seek(page.page_index)
                if image.width * image.height > MAX_PIXELS:
                    raise InputError(f"{page.name} has more than {MAX_PIXELS:,} pixels")
                yield image


def _list_pages(path: Path) -> list[ImagePage]:
    with ExitStack() as stack:
        try:
            image = stack.enter_context(open_image(path))
        except InputError:
            return [ImagePage(path)]  # The error is raised again if the frame is among those chosen.
        if isinstance(image, TiffImagePlugin.TiffImageFile):
            return _list_tiff_pages(path, image)
        # An MPO's further images are gain maps or previews, and an APNG's default image is no part of its animation.
        page_count = 1 if image.format == "MPO" else min(getattr(image, "n_frames", 1), MAX_FRAMES + 2)
        indices = range(int(page_count > 1 and bool(image.info.get("default_image"))), page_count)
        return [ImagePage(path, index, page_count == 1, get_bit_depth(image) > 8) for index in indices]


def _list_tiff_pages(path: Path, image: TiffImagePlugin.TiffImageFile) -> list[ImagePage]:
    description = str(image.tag_v2.get(TiffImagePlugin.IMAGEDESCRIPTION, ""))
    pages = []
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Corrupt EXIF|Truncated File")  # Pillow only warns of a truncated header.
        try:
            page_count = image.n_frames
            for index in range(page_count):
                image.seek(index)
                if not (index and image.tag_v2.get(_NEW_SUBFILE_TYPE, 0) in _THUMBNAIL_OR_MASK):
                    pages.append(ImagePage(path, index, page_count == 1, get_bit_depth(image) > 8))
        except (TypeError, KeyError, UserWarning) as error:
            raise InputError(f"{path.name} is damaged or cut off: the header of a page cannot be read") from error
    # ImageJ writes one header for a whole stack of more than 4 GB.
    if (image_count_match := re.match(r"ImageJ=.*\nimages=(\d{1,9})\n", description)) and int(
        image_count_match[1]
    ) > page_count:
        raise InputError(
            f"{path.name} states {image_count_match[1]} images, but has headers for {page_count}; "
            "save it as an image sequence"
        )
    return pages
