"""Dispatches an export to the writer of its format, and writes the files that all formats share."""

import os
import shutil
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from maskloop.config.export_formats import ExportFormat, IgnoredFramePolicy
from maskloop.errors import InputError
from maskloop.formats.manifest import MANIFEST_NAME, serialize_manifest
from maskloop.formats.writers.export_context import CopyFunction, ExportContext, TrackIdChange
from maskloop.labels import Clip, Dataset
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop.utils.atomic_directory import create_directory_atomically
from maskloop.utils.csv_export import format_spreadsheet_csv

_WRITERS: dict[ExportFormat, str] = {
    "kitti-mots": "kitti_mots",
    "mots20": "mots20",
    "kitti-tracking": "kitti_tracking",
    "mot": "mot",
    "cvat": "cvat",
    "cvat-mots": "mots_png",
    "davis": "davis",
    "youtube-vis": "youtube_vis",
    "coco": "coco",
    "yolo": "yolo",
    "mp4": "preview",
}


class FormatWriter(Protocol):
    """The interface of a writer module. It calls `ExportContext.record_sequence` for each labeled sequence."""

    NAME: str

    def write_clips(self, clips: Iterable[Clip], context: ExportContext) -> None: ...


class WriteReport(NamedTuple):
    not_held: dict[str, int]  # The counts, by description, of what the format cannot store.
    renumbered: list[TrackIdChange]
    frames_renumbered: list[str]  # The sequences whose frames were renumbered to close gaps.
    dropped: dict[str, int]  # The counts of `frames`, `masks` and so on that were dropped because of ignore regions.


def write_dataset(
    dataset: Dataset,
    target: str | os.PathLike[str],
    format: ExportFormat = "kitti-mots",
    progress: ProgressCallback = ignore_progress,
    copy: CopyFunction = shutil.copyfile,
    *,
    ignored_frames: IgnoredFramePolicy = "drop",
) -> WriteReport:
    """Write `dataset` atomically into the new or empty directory `target`, consuming one clip at a time.

    `ignored_frames` applies to COCO, YouTube-VIS, DAVIS and YOLO, whose trainers cannot ignore a region.
    """
    if format not in _WRITERS:
        raise InputError(f"There is no format {format!r}; choose from {', '.join(_WRITERS)}")
    writer = cast(FormatWriter, import_module(f"maskloop.formats.writers.{_WRITERS[format]}"))
    with create_directory_atomically(Path(target)) as root:
        context = ExportContext(root, writer.NAME, dataset.classes, progress, copy, ignored_frames)
        writer.write_clips(_validate_clips(dataset.clips), context)
        if context.dropped_counts and not context.splits:
            raise InputError(
                f"Every frame has an ignore region or an object without a usable mask, and {writer.NAME} trainers "
                "cannot ignore either. Choose KITTI MOTS, paint the regions grey for training "
                "(--ignored-frames paint), or keep them for evaluation (--ignored-frames keep)"
            )
        if context.manifest_entries:
            context.write_lines(MANIFEST_NAME, serialize_manifest(context.manifest_entries))
        if context.renumbered_tracks:
            _write_table(
                root / "renumbered.csv", ["sequence", "class", "track", "exported id"], context.renumbered_tracks
            )
        if context.renumbered_frames:
            rows = [
                (name, position, frame)
                for name, frames in context.renumbered_frames.items()
                for position, frame in enumerate(frames, start=1)
            ]
            _write_table(root / "renumbered-frames.csv", ["sequence", "position from 1", "original frame"], rows)
    return WriteReport(
        dict(context.unsupported_counts),
        context.renumbered_tracks,
        list(context.renumbered_frames),
        dict(context.dropped_counts),
    )


def write_images(clips: Iterable[Clip], output_directory: Path, progress: ProgressCallback, copy: CopyFunction) -> None:
    """Write only `images/SEQUENCE/`. An empty label file would state that the frames show no object."""
    with create_directory_atomically(output_directory) as root:
        context = ExportContext(root, "images", {}, progress, copy)
        for clip in _validate_clips(clips):
            context.write_images(clip, f"images/{clip.name}")


def _write_table(path: Path, headers: list[str], rows: Iterable[Iterable[object]]) -> None:
    path.write_text(format_spreadsheet_csv(headers, rows), encoding="utf-8-sig", newline="")


def _validate_clips(clips: Iterable[Clip]) -> Iterator[Clip]:
    clip_count = 0
    for clip in clips:
        if Path(clip.name).name != clip.name or clip.name in ("", ".."):
            raise InputError(f"{clip.name!r} cannot name a folder")
        clip_count += 1
        yield clip
    if not clip_count:
        raise InputError("There is nothing to export")
