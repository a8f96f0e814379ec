"""Decodes a video's frames, numbered from 0 in presentation order regardless of their timestamps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.video.frame import supported_np_pix_fmts
from av.video.reformatter import Colorspace, ColorTrc, Interpolation, VideoReformatter
from PIL import Image, ImageOps

from maskloop.errors import InputError
from maskloop.masks.mask import MAX_PIXELS
from maskloop.media.avi import find_first_lost_frame
from maskloop.media.display_range import RawPixels

# Playlist formats are excluded, because FFmpeg would open the files and URLs that they name.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,ivf,nut,gif,h264,hevc,m4v,yuv4mpegpipe"
_EXACT_COLOR_FLAGS = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_MAX_REORDERED_FRAMES = 16  # The number of frames that H.264 and HEVC may store ahead of presentation order.
_HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)  # PQ and HLG.
_UNSPECIFIED_MATRIX = 2
_MAX_PIXEL_ASPECT = 8  # A tag above this value, or below its inverse, is treated as corrupt.


class _FrameGeometry(NamedTuple):
    """The geometry of a coded frame, before `display_matrix` is applied."""

    width: int
    height: int
    pixel_aspect: float
    display_matrix: Any


class VideoDecoder:
    """Decodes a video, and converts its frames to the size, orientation and bit depth of the first selected frame."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.stat().st_size:
            raise InputError(f"{path.name} is empty")
        with _capture_matroska_errors() as has_logged_error, self._open_stream() as (container, stream):
            rate = stream.average_rate or stream.guessed_rate
            self.frame_rate = float(rate) if rate else None
            self.is_lossless = stream.cctx.codec.lossless and not stream.cctx.codec.lossy
            self.expected_frame_count, damaged_frames = _scan_packets(container, stream, path, has_logged_error)
        self._first_damaged_frame = max(0, min(damaged_frames) - _MAX_REORDERED_FRAMES) if damaged_frames else None
        self._reformatter = VideoReformatter()
        self._tone_mapping_graphs: dict[tuple[int, int, str], Graph] = {}
        self._pixel_aspects: dict[tuple[int, int], float] = {}  # By the width and height of the decoded frames.
        self._output_geometry: _FrameGeometry | None = None
        self.is_high_bit_depth = False  # Grey or lossless RGB of more than 8 bits, whose values are measurements.
        # The number, width and height of the first frame whose size differs from the output size.
        self.first_size_change: tuple[int, int, int] | None = None

    @property
    def pixel_aspect(self) -> float:
        """The displayed width of an upright frame's pixel, over its height."""
        assert self._output_geometry
        (a, b), _ = self._output_geometry.display_matrix
        return 1 / self._output_geometry.pixel_aspect if abs(b) > abs(a) else self._output_geometry.pixel_aspect

    def decode_frames(self, selected_frames: range) -> Iterator[av.VideoFrame]:
        """Yield all frames up to the end of `selected_frames`. Raise `InputError` if one of them is damaged."""
        last_frame = selected_frames.stop - 1
        if self._first_damaged_frame is not None and self._first_damaged_frame <= last_frame:
            raise self._build_damage_error(self._first_damaged_frame)
        with self._open_stream() as (container, stream):
            stream.cctx.thread_type = "AUTO"
            stream.cctx.options = {"max_pixels": str(MAX_PIXELS)}
            # The container's tag overrides the codec's, but only the codec's follows a change of size.
            aspect_override = _parse_aspect(stream.sample_aspect_ratio) / _parse_aspect(stream.cctx.sample_aspect_ratio)
            frame_number, decoded = 0, chain.from_iterable(map(stream.decode, _demux_packets(container, stream)))
            display_matrix = None
            try:
                for frame in islice(decoded, last_frame + 1):
                    if frame.is_corrupt:
                        raise self._build_damage_error(frame_number)
                    codec_aspect = _parse_aspect(stream.cctx.sample_aspect_ratio)
                    self._pixel_aspects.setdefault((frame.width, frame.height), aspect_override * codec_aspect)
                    display_matrix = display_matrix or _read_display_matrix(frame)
                    if frame_number in selected_frames:
                        self._record_format(frame, frame_number, display_matrix)
                    yield frame
                    frame_number += 1
            except av.InvalidDataError as error:
                raise self._build_damage_error(frame_number) from error

    def convert_to_image(self, frame: av.VideoFrame) -> Image.Image:
        """Return the frame upright, in 8-bit RGB of standard range."""
        width, height = self._fit_size(frame)
        if frame.colorspace == _UNSPECIFIED_MATRIX and not frame.format.is_rgb and _is_high_definition(frame):
            frame.colorspace = Colorspace.ITU709
        if frame.color_trc in _HDR_TRANSFERS:
            if (key := (frame.width, frame.height, frame.format.name)) not in self._tone_mapping_graphs:
                self._tone_mapping_graphs[key] = _build_tone_mapping_graph(frame)
            self._tone_mapping_graphs[key].vpush(frame)
            frame = self._tone_mapping_graphs[key].vpull()
        # FFmpeg converts to planar RGB in a third of the time that it needs for interleaved RGB.
        planes = self._reformatter.reformat(
            frame, width, height, "gbrp", interpolation=_EXACT_COLOR_FLAGS, threads=1
        ).planes
        green, blue, red = (
            Image.frombuffer("L", (width, height), cast(bytes, plane), "raw", "L", plane.line_size, 1)
            for plane in planes
        )
        return self._pad_and_orient(Image.merge("RGB", (red, green, blue)))

    def get_raw_pixels(self, frame: av.VideoFrame) -> RawPixels:
        """Return the frame's values upright, as uint16 or float32 of (height, width) or (height, width, 3)."""
        pixels, size = frame.to_ndarray(), self._fit_size(frame)
        channels = (Image.fromarray(channel) for channel in np.atleast_3d(pixels).transpose(2, 0, 1))
        upright = [
            np.asarray(self._pad_and_orient(channel.resize(size, Image.Resampling.NEAREST))) for channel in channels
        ]
        return np.dstack(upright) if pixels.ndim == 3 else upright[0]

    def _record_format(self, frame: av.VideoFrame, number: int, display_matrix: Any) -> None:
        size = frame.width, frame.height
        if self._output_geometry is None:
            self._output_geometry = _FrameGeometry(*size, self._pixel_aspects[size], display_matrix)
            self.is_high_bit_depth = _has_high_bit_depth(frame, self.is_lossless)
        elif _has_high_bit_depth(frame, self.is_lossless) != self.is_high_bit_depth:
            raise InputError(
                f"{self.path.name} changes its bit depth at frame {number}, to {frame.format.name}; "
                f"import the frames up to {number - 1} (--last) and the rest (--first) as two sequences"
            )
        elif size != self._output_geometry[:2]:
            self.first_size_change = self.first_size_change or (number, *size)

    def _fit_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """Return the largest (width, height) within the output size at which the frame keeps its displayed shape."""
        assert self._output_geometry
        width = frame.width * self._pixel_aspects[frame.width, frame.height] / self._output_geometry.pixel_aspect
        scale = min(self._output_geometry.width / width, self._output_geometry.height / frame.height)
        return max(1, round(width * scale)), max(1, round(frame.height * scale))

    def _pad_and_orient(self, image: Image.Image) -> Image.Image:
        """Centre `image` on zeros of the output size, and apply the display matrix."""
        assert self._output_geometry
        width, height, _, ((a, b), (c, d)) = self._output_geometry
        if image.size != (width, height):
            left, top = (width - image.width) // 2, (height - image.height) // 2
            image = image.crop((-left, -top, width - left, height - top))
        # The point (x, y) is shown at (a x + c y, b x + d y).
        if abs(b) > abs(a):
            image, a, d = image.transpose(Image.Transpose.TRANSPOSE), c, b
        image = ImageOps.mirror(image) if a < 0 else image
        return ImageOps.flip(image) if d < 0 else image

    def _build_damage_error(self, frame: int) -> InputError:
        suggestion = f", or take the frames up to {frame - 1}" if frame else ""
        return InputError(f"{self.path.name} is damaged or cut off near frame {frame}; copy it again{suggestion}")

    @contextmanager
    def _open_stream(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            # Pass a file object, since FFmpeg would parse a name like `concat:a|b` as a protocol.
            with (
                self.path.open("rb") as file,
                av.open(file, "r", container_options={"format_whitelist": _CONTAINERS}) as container,
            ):
                stream = container.streams.best("video")
                if not isinstance(stream, av.VideoStream) or stream.cctx is None:
                    raise InputError(f"{self.path.name} holds no video that can be decoded")
                yield container, stream
        except av.FFmpegError as error:
            raise InputError(f"{self.path.name} is damaged or is not a video ({error.strerror})") from error


def _parse_aspect(tag: Any) -> float:
    """Return the aspect ratio `tag` as a float, or 1 if it is None, 0 or implausible."""
    return float(tag) if tag and 1 / _MAX_PIXEL_ASPECT <= float(tag) <= _MAX_PIXEL_ASPECT else 1.0


def _is_high_definition(frame: av.VideoFrame) -> bool:
    """Return whether players assume BT.709 for an untagged `frame` of this size, rather than BT.601."""
    return max(frame.width, frame.height) >= 1280 or min(frame.width, frame.height) > 576


def _has_high_bit_depth(frame: av.VideoFrame, is_lossless: bool) -> bool:
    """Return whether `frame` holds measurements of more than 8 bits, which YUV and HDR video never does."""
    pixel_format = frame.format
    is_measured = pixel_format.name.startswith("gray") or (
        is_lossless and pixel_format.is_rgb and len(pixel_format.components) == 3
    )
    is_readable = pixel_format.name in supported_np_pix_fmts and not pixel_format.is_bayer
    return is_measured and is_readable and pixel_format.components[0].bits > 8 and frame.color_trc not in _HDR_TRANSFERS


def _scan_packets(
    container: InputContainer, stream: av.VideoStream, path: Path, has_logged_error: Callable[[], bool]
) -> tuple[int, list[int]]:
    """Return the frame count and the numbers of damaged frames, which demuxers skip, shifting all later numbers."""
    index_entries = [(entry.pos, entry.size) for entry in stream.index_entries if entry.size]
    frame_count, packet_sizes, damaged_frames = 0, [], []
    for packet in (packet for packet in _demux_packets(container, stream) if packet.size):
        damaged_frames += [frame_count] if packet.is_corrupt or has_logged_error() else []
        frame_count += not packet.is_discard
        packet_sizes.append(packet.size)
    # A live recording states no length, and may end anywhere.
    if (index_entries and sum(index_entries[-1]) > path.stat().st_size) or (container.duration and has_logged_error()):
        damaged_frames.append(frame_count)
    if container.format.name == "avi":
        lost_frame = find_first_lost_frame(path, stream.index, stream.frames, packet_sizes)
        damaged_frames += [] if lost_frame is None else [lost_frame]
    return frame_count, damaged_frames


def _demux_packets(container: InputContainer, stream: av.VideoStream) -> Iterator["av.Packet[av.VideoStream]"]:
    """Yield the packets of `stream`. In MPEG-TS, skip those before the first keyframe, which cannot be decoded."""
    is_transport_stream = container.format.name == "mpegts"
    return dropwhile(lambda packet: is_transport_stream and not packet.is_keyframe, container.demux(stream))


@contextmanager
def _capture_matroska_errors() -> Iterator[Callable[[], bool]]:
    """Yield a predicate for whether the Matroska demuxer has logged an error, its only report of MKV or WebM damage.

    The log level is restored on exit, because logging can deadlock a decoder's threads.
    """
    previous_level, initial_error_count = av.logging.get_level(), av.logging.get_last_error()[0]

    def has_logged_error() -> bool:
        error_count, error = av.logging.get_last_error()
        return error_count > initial_error_count and error is not None and error[1].startswith("matroska")

    av.logging.set_level(av.logging.PANIC)  # Errors are counted at any level.
    try:
        yield has_logged_error
    finally:
        av.logging.set_level(previous_level)


def _build_tone_mapping_graph(frame: av.VideoFrame) -> Graph:
    """Return a filter graph that tone-maps frames like `frame` to BT.709. `reformat` would clip their highlights."""
    graph = Graph()
    buffer_options = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
    graph.link_nodes(
        graph.add("buffer", f"{buffer_options}:colorspace={frame.colorspace}:range={frame.color_range}"),
        graph.add("scale", "out_transfer=bt709:out_primaries=bt709:intent=perceptual"),
        graph.add("format", "gbrp"),
        graph.add("buffersink"),
    ).configure()
    return graph


def _read_display_matrix(frame: av.VideoFrame) -> Any:
    """Return the 2x2 rotation and reflection part of the frame's display matrix, or the identity if it has none."""
    side_data = frame.side_data.get("DISPLAYMATRIX")
    return np.frombuffer(bytes(side_data), np.int32).reshape(3, 3)[:2, :2].tolist() if side_data else [[1, 0], [0, 1]]
