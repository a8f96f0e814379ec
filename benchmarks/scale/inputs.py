"""Generates videos of blobs that cross a moving background, with ground-truth and proposal masks as MOTS text."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from maskloop.boxes import PixelRect
from maskloop.formats.readers.mots_text import format_mots_row
from maskloop.masks.label_maps import split_label_map
from maskloop.masks.mask import Mask, MaskPixels

NEW_BOX_COUNT = 100


class ScaleCase(NamedTuple):
    sequence_count: int
    frame_count: int
    height: int
    width: int
    objects_per_frame: int
    track_length: int  # In frames.
    object_height: int  # The mean, in pixels.


CASES = {
    "small": ScaleCase(1, 100, 540, 960, objects_per_frame=10, track_length=100, object_height=120),
    "4k": ScaleCase(1, 100, 2160, 3840, objects_per_frame=10, track_length=100, object_height=480),
    "long": ScaleCase(1, 10_000, 360, 640, objects_per_frame=20, track_length=2000, object_height=50),
    "crowd": ScaleCase(1, 100, 1080, 1920, objects_per_frame=500, track_length=100, object_height=60),
    "many": ScaleCase(100, 50, 360, 640, objects_per_frame=10, track_length=50, object_height=80),
}


def generate_case_inputs(case: ScaleCase, directory: Path) -> Path:
    """Write `videos/`, `truth/`, `proposals/` and `boxes.txt` (one more track of sequence 0000) to `directory`."""
    if (directory / "boxes.txt").exists():
        return directory
    for subdirectory in ("videos", "truth", "proposals"):
        (directory / subdirectory).mkdir(parents=True, exist_ok=True)
    for index in range(case.sequence_count):
        _draw_sequence(case, directory, f"{index:04d}", np.random.default_rng(index))
    frames = range(1, min(NEW_BOX_COUNT, case.frame_count) + 1)
    (directory / "boxes.txt").write_text(
        "".join(f"{frame},999,{frame},9,{case.object_height // 2},{case.object_height}\n" for frame in frames)
    )
    return directory


def _draw_sequence(case: ScaleCase, directory: Path, name: str, rng: np.random.Generator) -> None:
    height, width = case.height, case.width
    coarse_noise = rng.integers(0, 256, (height // 20, width // 10, 3), np.uint8)
    background = cv2.resize(coarse_noise, (2 * width, height), interpolation=cv2.INTER_CUBIC)
    background = background // 2 + rng.integers(56, 72, (height, 2 * width, 1), np.uint8)
    with (
        av.open(directory / f"videos/{name}.mp4", "w") as video,
        (directory / f"truth/{name}.txt").open("w") as truth,
        (directory / f"proposals/{name}.txt").open("w") as proposals,
    ):
        stream = video.add_stream("h264", 30, {"preset": "ultrafast"})
        stream.cctx.height, stream.cctx.width = height, width
        for frame, blobs in enumerate(_generate_frame_objects(case, rng)):
            pixels, ids = background[:, 2 * frame % width :][:, :width].copy(), np.zeros((height, width), np.uint16)
            for object_id, blob, color, window in blobs:
                slices = window.get_slices_in(PixelRect(0, 0, width, height))
                pixels[slices][blob], ids[slices][blob] = color, object_id
                # Like a model's output, the proposal is offset by one pixel and overlaps its neighbors.
                proposal = Mask.from_crop(blob, PixelRect(*(edge + 1 for edge in window)), height, width)
                proposals.write(format_mots_row(frame, object_id, proposal))
            truth.writelines(
                format_mots_row(frame, *item) for item in split_label_map(ids, np.arange(height), height).items()
            )
            video.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        video.mux(stream.encode())


def _generate_frame_objects(
    case: ScaleCase, rng: np.random.Generator
) -> Iterator[list[tuple[int, MaskPixels, NDArray[np.int64], PixelRect]]]:
    """Yield, for each frame, every object's id, bool pixels, RGB color of shape (3,) and rectangle."""
    for first_frame in range(0, case.frame_count, case.track_length):
        blobs = [
            _generate_blob(round(case.object_height * rng.uniform(0.5, 1.5)), rng)
            for _ in range(case.objects_per_frame)
        ]
        colors, sizes = (
            rng.integers(0, 256, (case.objects_per_frame, 3)),
            np.array([blob.shape[::-1] for blob in blobs]),
        )
        start, end = rng.uniform(0, 1, (2, case.objects_per_frame, 2)) * ((case.width, case.height) - sizes)
        ids = (
            1000
            + 1000 * (np.arange(case.objects_per_frame) % 2)
            + first_frame // case.track_length * case.objects_per_frame
        ) + range(case.objects_per_frame)
        for step in range(case.track_length):
            corners = (start + (end - start) * step / case.track_length).astype(int)
            windows = map(PixelRect._make, np.hstack([corners, corners + sizes]).tolist())
            yield list(zip(ids.tolist(), blobs, colors, windows, strict=True))


def _generate_blob(height: int, rng: np.random.Generator) -> MaskPixels:
    """Return a random filled polygon, bool of shape (height, width) with a random width."""
    width, angles = round(height * rng.uniform(0.4, 1.2)), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    outline = (0.5 + rng.uniform(0.35, 0.5, (24, 1)) * np.stack([np.cos(angles), np.sin(angles)], 1)) * (width, height)
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [outline.astype(np.int32)], (1,)) > 0
