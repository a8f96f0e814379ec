"""Writes a preview MP4 of each sequence with its labels overlaid."""

import colorsys
from collections.abc import Iterable
from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from maskloop.boxes import PixelRect
from maskloop.errors import InputError
from maskloop.formats.writers.export_context import ExportContext
from maskloop.formats.writers.ignore_regions import convert_to_ignore_regions
from maskloop.labels import IGNORE, Clip, Label
from maskloop.media.image_io import RgbPixels, read_frame
from maskloop.utils.parallel import map_in_threads

NAME = "MP4 preview"
_DEFAULT_FRAME_RATE = 10
_GRAY = (128, 128, 128)


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    for clip in clips:
        _write_video(convert_to_ignore_regions(clip, lambda label: label.switched_off), context)


def draw_labels(pixels: RgbPixels, labels: list[Label], classes: dict[str, int]) -> Image.Image:
    """Return `pixels`, uint8 RGB (height, width, 3), with tinted masks and the boxes of objects without a mask."""
    image = Image.fromarray(pixels)
    canvas, text_size = ImageDraw.Draw(image), max(11, image.height // 45)
    for label in labels:
        color = _get_color(label, classes)
        if label.mask is None:
            canvas.rectangle(label.effective_box, outline=color, width=2)
        elif not label.mask.is_empty:
            x0, y0, x1, y1 = label.mask.bounds()
            padded = label.mask.crop(PixelRect(x0 - 1, y0 - 1, x1 + 1, y1 + 1))
            interior = padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
            opacity = padded[1:-1, 1:-1] * np.where(interior, np.uint8(110), np.uint8(255))
            image.paste(color, (x0, y0), Image.fromarray(opacity))
    for label in labels:
        if label.track is not None and not (label.mask and label.mask.is_empty):
            x, y = label.mask.bounds()[:2] if label.mask else label.effective_box[:2]
            text_position, text = (max(x, 0), max(y - text_size - 3, 0)), f"{label.class_name} {label.track}"
            canvas.text(
                text_position,
                text,
                _get_color(label, classes),
                _load_font(text_size),
                stroke_width=1,
                stroke_fill="black",
            )
    return image


def _write_video(clip: Clip, context: ExportContext) -> None:
    get_image_path, by_frame, classes = clip.image, clip.labels_by_frame, dict(context.classes)
    if get_image_path is None:
        raise InputError("A preview needs the images")
    width, height = clip.width + clip.width % 2, clip.height + clip.height % 2  # Chroma subsampling needs even sizes.

    def render_frame(frame: int) -> av.VideoFrame:
        image = draw_labels(read_frame(get_image_path(frame)), by_frame[frame], classes).crop((0, 0, width, height))
        return av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")

    frame_rate = Fraction(min(max(clip.frame_rate or _DEFAULT_FRAME_RATE, 1), 240)).limit_denominator(1001)
    path = context.prepare_path(f"{clip.name}.mp4").absolute()
    with av.open(str(path), "w", options={"movflags": "+faststart"}) as video:
        stream = video.add_stream("h264", frame_rate, {"preset": "veryfast", "crf": "20"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = width, height, "yuv420p"
        stream.cctx.sample_aspect_ratio = Fraction(clip.pixel_aspect).limit_denominator(1000)
        stream.cctx.colorspace = av.video.reformatter.Colorspace.ITU601  # Otherwise players infer it from the size.
        for completed_count, frame in enumerate(map_in_threads(render_frame, clip.frames), start=1):
            video.mux(stream.encode(frame))
            context.progress(f"Drawing {clip.name}", completed_count, len(clip.frames))
        video.mux(stream.encode())


def _get_color(label: Label, classes: dict[str, int]) -> tuple[int, ...]:
    if label.class_name == IGNORE or label.track is None:
        return _GRAY
    hue = (classes[label.class_name] * 0.37 + label.track * 0.618034) % 1  # The golden ratio separates adjacent ids.
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb(hue, 0.75, 1))


_load_font = cache(ImageFont.load_default)
