"""JPEG crops of frames."""

from io import BytesIO
from math import ceil
from pathlib import Path

from PIL import Image

from maskloop.boxes import PixelRect
from maskloop.errors import InputError


def crop_jpeg(path: Path, window: PixelRect, max_side: int) -> bytes:
    """Return `window` of the image at `path` as a JPEG, downscaled to at most `max_side` pixels on each side."""
    with Image.open(path) as image:
        if not window.width or not window.height or window.intersect(PixelRect(0, 0, *image.size)) != window:
            raise InputError(
                f"The crop must lie inside the image ({image.width}x{image.height}), but is {tuple(window)}"
            )
        resize_factor = min(1.0, max_side / max(window.width, window.height))
        width = image.width
        # A JPEG decodes several times as fast at a half, a quarter or an eighth of its size.
        draft_result = image.draft(None, (ceil(width * resize_factor), ceil(image.height * resize_factor)))
        draft_scale = draft_result[1][2] / width if draft_result else 1
        x0, y0, x1, y1 = (draft_scale * edge for edge in window)
        crop = image.resize(
            (ceil(window.width * resize_factor), ceil(window.height * resize_factor)), box=(x0, y0, x1, y1)
        )
    buffer = BytesIO()
    crop.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
