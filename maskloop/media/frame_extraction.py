"""Converts a video or a directory of images to one normalized image per frame, which all other code reads."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from PIL import Image

from maskloop.errors import InputError
from maskloop.labels import LabelFile
from maskloop.media.display_range import (
    DisplayRange,
    FrameStatistics,
    RawPixels,
    compute_display_range,
    compute_frame_statistics,
)
from maskloop.media.frame_numbering import MAX_FRAME_NUMBER, MAX_FRAMES
from maskloop.media.high_bit_depth import decode_raw_pixels, is_upright, read_raw_pixels, save_raw_pixels
from maskloop.media.image_io import (
    ORIGINALS_DIRECTORY,
    is_image,
    open_image,
    read_image_size,
    translate_decoding_errors,
)
from maskloop.media.image_normalization import convert_to_upright_rgb, copy_frame, save_frame, write_file_atomically
from maskloop.media.image_pages import ImagePage, find_pages, open_pages
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop.utils.atomic_directory import create_directory_atomically
from maskloop.utils.parallel import map_in_threads

Result = TypeVar("Result")


@dataclass(frozen=True)
class Sampling:
    """Selects every `every`-th frame from `first` to `last` inclusive. Frames keep their source numbers."""

    first: int = 0
    last: int | None = None
    every: int = 1

    def __post_init__(self) -> None:
        if self.first < 0 or self.every < 1 or (self.last is not None and self.last < self.first):
            raise InputError(
                "The first frame must lie between 0 and the last, and the step must be at least 1, "
                f"but first is {self.first}, last is {self.last} and every is {self.every}"
            )

    def select_frames(self, frame_numbers: list[int]) -> list[int]:
        return [
            number for number in frame_numbers if number >= self.first and (self.last is None or number <= self.last)
        ][:: self.every]


DEFAULT_SAMPLING = Sampling()


class ExtractedFrames(NamedTuple):
    """The result of `extract_frames`. `files` maps frame numbers to file names in the output directory."""

    files: dict[int, str]
    height: int
    width: int
    source_frames: list[int]  # Includes the frames that the sampling omitted.
    source_names: list[str] | None  # The file name stems of `source_frames`; None for a video or a stack.
    frame_rate: float | None
    pixel_aspect: float = 1.0  # A pixel's displayed width over its height.
    display_range: DisplayRange | None = None  # Set for frames of more than 8 bits, whose originals are kept.
    notes: tuple[str, ...] = ()  # What was done to the frames, for the import's report.
    stacked_file_count: int = 0  # The number of image files, if any of them holds several frames.

    def check_label_file(self, file: LabelFile) -> None:
        """Raise `InputError` if `file` lists one image per multi-page file, since it then identifies no page."""
        if len(file.image_names or ()) == self.stacked_file_count > 0:
            raise InputError(
                f"{file.name} labels {self.stacked_file_count} image files, but they hold {len(self.source_frames)} "
                "pages; save the labelled pages as single images, and import those"
            )


def extract_frames(
    source: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    sampling: Sampling = DEFAULT_SAMPLING,
    progress: ProgressCallback = ignore_progress,
) -> ExtractedFrames:
    """Store the frames of `source` in `folder`, which must be new or empty. On failure, no frame is stored."""
    with create_directory_atomically(Path(folder)) as staging_directory:
        return stage_frames(Path(source), staging_directory, sampling, progress)


def stage_frames(
    source: Path,
    output_directory: Path,
    sampling: Sampling,
    progress: ProgressCallback,
    originals_directory: Path | None = None,
) -> ExtractedFrames:
    """Store the frames of `source` in `output_directory`, reusing those that an interrupted run left there.

    `output_directory` must be used for this `source` only. Frames of more than 8 bits are also stored unchanged in
    `originals_directory`, by default the subdirectory `originals`.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    stage = _stage_video if source.is_file() and not is_image(source.name) else _stage_images
    return stage(
        source, output_directory, originals_directory or output_directory / ORIGINALS_DIRECTORY, sampling, progress
    )


def count_image_frames(source: Path, sampling: Sampling) -> int | None:
    """Return the number of frames that `stage_frames` would store, or None for a video."""
    return (
        len(sampling.select_frames(list(find_pages(source).pages_by_frame)))
        if source.is_dir() or is_image(source.name)
        else None
    )


def _list_staged_files(directory: Path) -> dict[int, str]:
    """Create `directory` if necessary, remove its incomplete files, and return the others' names by frame."""
    directory.mkdir(exist_ok=True)
    for partial_path in directory.glob(".*"):
        partial_path.unlink()
    return {int(path.stem): path.name for path in directory.glob("*.*")}


def _stage_images(
    source: Path, directory: Path, originals_directory: Path, sampling: Sampling, progress: ProgressCallback
) -> ExtractedFrames:
    page_index = find_pages(source)
    pages = {
        frame_number: page_index.pages_by_frame[frame_number]
        for frame_number in sampling.select_frames(list(page_index.pages_by_frame))
    }
    if not pages:
        first, last = min(page_index.pages_by_frame), max(page_index.pages_by_frame)
        raise InputError(f"None of the frames {first} to {last} of {source.name} is among those chosen")
    is_high_bit_depth = any(page.is_high_bit_depth for page in pages.values())
    target_directory = originals_directory if is_high_bit_depth else directory
    staged_files = _list_staged_files(target_directory)

    def store_frame(item: tuple[int, Image.Image | RawPixels | None]) -> tuple[str, tuple[int, int]]:
        frame_number, decoded = item
        if frame_number in staged_files:
            name = staged_files[frame_number]
        elif isinstance(decoded, Image.Image):
            name = save_frame(decoded, frame_number, target_directory, lossless=True)
        elif decoded is not None:
            name = save_raw_pixels(decoded, frame_number, target_directory)
        elif is_high_bit_depth:
            name = _copy_original(pages[frame_number].path, frame_number, target_directory)
        else:
            return copy_frame(pages[frame_number].path, frame_number, target_directory)
        return name, read_image_size(target_directory / name)

    files: dict[int, str] = {}
    expected_size = None
    for frame_number, (name, size) in zip(
        pages, map_in_threads(store_frame, _decode_stacked_pages(pages)), strict=True
    ):
        if size != (expected_size := expected_size or size):
            first_name = pages[min(pages)].name
            raise InputError(
                f"{pages[frame_number].name} is {size[0]}x{size[1]}, "
                f"but {first_name} is {expected_size[0]}x{expected_size[1]}"
            )
        files[frame_number] = name
        progress(f"Reading {source.name}", len(files), len(pages))
    names = None if page_index.has_multipage_files else [page.path.stem for page in page_index.pages_by_frame.values()]
    extracted_frames = ExtractedFrames(files, size[1], size[0], list(page_index.pages_by_frame), names, None)
    if page_index.has_multipage_files:
        note = f"the {len(page_index.pages_by_frame):,} pages of its multi-page images are frames, counted from 0"
        if page_index.file_count > 1:
            note += (
                f" through all {page_index.file_count:,} files; import a file alone to make it a sequence of its own"
            )
        extracted_frames = extracted_frames._replace(notes=(note,), stacked_file_count=page_index.file_count)
    return (
        _render_originals(extracted_frames, originals_directory, directory, source.name, progress)
        if is_high_bit_depth
        else extracted_frames
    )


def _decode_stacked_pages(pages: dict[int, ImagePage]) -> Iterator[tuple[int, Image.Image | RawPixels | None]]:
    """Yield each frame's number and, unless it is a whole file, its pixels. Pages cannot be decoded in parallel."""
    with closing(open_pages(page for page in pages.values() if not page.is_whole_file)) as images:
        for frame_number, page in pages.items():
            if page.is_whole_file:
                yield frame_number, None
                continue
            image = next(images)
            with translate_decoding_errors(page.name):
                decoded = (
                    decode_raw_pixels(image, page.path) if page.is_high_bit_depth else convert_to_upright_rgb(image)
                )
            yield frame_number, decoded


def _copy_original(path: Path, frame_number: int, directory: Path) -> str:
    """Copy `path` with its metadata, or re-encode it if it must be rotated to match the masks. Return the file name."""
    with open_image(path) as image:
        can_copy = is_upright(image)
    if can_copy:
        return write_file_atomically(directory, f"{frame_number:06d}{path.suffix.lower()}", path.read_bytes())
    return save_raw_pixels(read_raw_pixels(path), frame_number, directory)


def _stage_video(
    source: Path, directory: Path, originals_directory: Path, sampling: Sampling, progress: ProgressCallback
) -> ExtractedFrames:
    from maskloop.media.video import VideoDecoder  # FFmpeg is slow to import.

    video = VideoDecoder(source)
    last_frame = MAX_FRAME_NUMBER if sampling.last is None else min(sampling.last, MAX_FRAME_NUMBER)
    if last_frame != sampling.last and video.expected_frame_count > last_frame + 1:
        raise InputError(f"{source.name} goes on past frame {last_frame:,}, the highest that a frame can have")
    selected_frames, expected_count = (
        range(sampling.first, last_frame + 1, sampling.every),
        min(video.expected_frame_count, last_frame + 1),
    )
    if len(range(selected_frames.start, expected_count, selected_frames.step)) > MAX_FRAMES:
        raise InputError(f"{source.name} has more than {MAX_FRAMES:,} frames; take a part of it, or every n-th frame")
    decoded_count = 0
    staged_files: dict[int, str] = {}

    def decode_selected_frames() -> Iterator[tuple[int, Image.Image | RawPixels | None]]:
        nonlocal decoded_count
        for frame_number, frame in enumerate(video.decode_frames(selected_frames)):
            decoded_count = frame_number + 1
            progress(f"Reading {source.name}", frame_number, max(decoded_count, expected_count))
            if frame_number == selected_frames.start:
                staged_files.update(_list_staged_files(originals_directory if video.is_high_bit_depth else directory))
            if frame_number in selected_frames:
                convert = video.get_raw_pixels if video.is_high_bit_depth else video.convert_to_image
                yield frame_number, None if frame_number in staged_files else convert(frame)

    def store_frame(item: tuple[int, Image.Image | RawPixels | None]) -> tuple[int, str]:
        frame_number, decoded = item
        if isinstance(decoded, Image.Image):
            return frame_number, save_frame(decoded, frame_number, directory, video.is_lossless)
        return frame_number, staged_files[frame_number] if decoded is None else save_raw_pixels(
            decoded, frame_number, originals_directory
        )

    if not (files := dict(map_in_threads(store_frame, decode_selected_frames()))):
        raise InputError(f"{source.name} has {decoded_count} frames, and none is among those chosen")
    width, height = read_image_size(
        (originals_directory if video.is_high_bit_depth else directory) / files[selected_frames.start]
    )
    frame_rate = video.frame_rate and video.frame_rate / sampling.every
    source_frame_count = (
        min(max(decoded_count, video.expected_frame_count), MAX_FRAME_NUMBER + 1)
        if decoded_count > last_frame
        else decoded_count
    )
    notes = []
    if video.pixel_aspect != 1:
        notes.append(
            f"its pixels are not square (pixel aspect {video.pixel_aspect:.4g}:1). The editor and the MP4 preview show "
            f"them so; frames and labels keep the coded {width}x{height}"
        )
    if video.first_size_change:
        frame_number, other_width, other_height = video.first_size_change
        notes.append(
            f"the video changes size at frame {frame_number}, to {other_width}x{other_height}. "
            f"Frames of other sizes are fitted into {width}x{height} without stretching; "
            "import from that frame on to keep their size"
        )
    extracted_frames = ExtractedFrames(
        files, height, width, list(range(source_frame_count)), None, frame_rate, video.pixel_aspect, notes=tuple(notes)
    )
    return (
        _render_originals(extracted_frames, originals_directory, directory, source.name, progress)
        if video.is_high_bit_depth
        else extracted_frames
    )


def _render_originals(
    extracted_frames: ExtractedFrames,
    originals_directory: Path,
    directory: Path,
    source_name: str,
    progress: ProgressCallback,
) -> ExtractedFrames:
    """Store an 8-bit frame in `directory` for each of `extracted_frames.files` in `originals_directory`."""
    frame_count = len(extracted_frames.files)

    def measure_frame(frame_number: int) -> FrameStatistics | None:
        pixels = read_raw_pixels(originals_directory / extracted_frames.files[frame_number])
        return None if pixels.dtype == "uint8" else compute_frame_statistics(pixels, frame_count)

    def render_frame(frame_number: int) -> str:
        pixels = read_raw_pixels(originals_directory / extracted_frames.files[frame_number])
        image = Image.fromarray(pixels if pixels.dtype == "uint8" else display_range.to_uint8(pixels))
        return save_frame(image.convert("RGB"), frame_number, directory, lossless=True)

    def map_frames(function: Callable[[int], Result], status: str) -> Iterator[Result]:
        for completed_count, result in enumerate(map_in_threads(function, extracted_frames.files), start=1):
            progress(status, completed_count, frame_count)
            yield result

    display_range = compute_display_range(filter(None, map_frames(measure_frame, f"Measuring {source_name}")))
    _list_staged_files(directory)
    files = dict(zip(extracted_frames.files, map_frames(render_frame, f"Converting {source_name}"), strict=True))
    note = (
        f"its frames have more than 8 bits. The display range is {display_range.low:.7g} (black) to "
        f"{display_range.high:.7g} (white) in every frame, and exports hold the originals too"
    )
    return extracted_frames._replace(files=files, display_range=display_range, notes=(*extracted_frames.notes, note))
