"""Small video files whose frames encode their own numbers."""

from fractions import Fraction

import av
import numpy as np


def render_numbered_frame(number, height=48, width=64):
    """Return uint8 RGB pixels (height, width, 3) whose left half encodes `number`, with a red top right corner."""
    pixels = np.full((height, width, 3), 128, np.uint8)
    pixels[:, : width // 2], pixels[: height // 3, -width // 4 :] = 20 + 7 * number % 210, (220, 30, 30)
    return pixels


def decode_frame_number(pixels):
    return round((int(pixels[len(pixels) // 2, 4, 1]) - 20) / 7)


def write_video(
    path, timestamps=range(12), codec="h264", pixel_format="yuv420p", configure_stream=None, size=(48, 64), **options
):
    """Write a numbered frame of `size` (height, width) at each of `timestamps`, in 1/25 s, and return `path`."""
    with av.open(str(path), "w", options=options) as video:
        stream = video.add_stream(codec, 25)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *size, pixel_format
        if configure_stream:
            configure_stream(stream)
        for number, timestamp in enumerate(timestamps):
            frame = av.VideoFrame.from_ndarray(render_numbered_frame(number, *size), "rgb24")
            frame = frame.reformat(
                format=pixel_format, dst_colorspace="itu709" if stream.cctx.colorspace == 1 else None
            )
            frame.pts, frame.time_base = timestamp, Fraction(1, 25)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path
