"""Export of a project snapshot to a directory or a zip archive."""

import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from maskloop.config.export_formats import BOX_FORMATS
from maskloop.errors import InputError, format_name_list
from maskloop.formats import write_dataset
from maskloop.formats.writers.export_context import CopyFunction
from maskloop.formats.writers.registry import WriteReport, write_images
from maskloop.labels import Clip, Dataset
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_server.annotations.coverage import list_labeled_frames
from maskloop_server.annotations.sequences import list_active_sequences, list_frame_numbers
from maskloop_server.context import AppContext
from maskloop_server.db.models.masks import Shape, is_protected
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import get_row
from maskloop_server.exports.clips import read_clip
from maskloop_server.exports.schemas import ExportOptions, ExportReport, RenumberedTrackView

_DEFAULT_OPTIONS = ExportOptions()
_MAX_LISTED = 1000
_COMPRESSED_SUFFIXES = {".jpg", ".png", ".mp4"}


def export_to_directory(
    app_context: AppContext,
    project_id: int,
    target: Path,
    options: ExportOptions = _DEFAULT_OPTIONS,
    progress: ProgressCallback = ignore_progress,
    copy: CopyFunction = shutil.copyfile,
) -> ExportReport:
    """Atomically write a snapshot of project `project_id` into `target`, a new or empty directory."""
    with app_context.open_snapshot() as session:
        project = get_row(session, Project, project_id)
        active_sequences = list_active_sequences(session, project_id)
        frames_by_sequence = {
            sequence: frames for sequence in active_sequences if (frames := _select_frames(session, sequence, options))
        }
        images_only = bool(active_sequences) and not frames_by_sequence and options.scope == "all" and options.images
        if images_only:
            frames_by_sequence = {sequence: list_frame_numbers(session, sequence) for sequence in active_sequences}
        required_content = "labelled frames" if options.scope == "all" else f"{options.scope} work"
        if not frames_by_sequence:
            raise InputError(
                f"Project {project.name} has no {required_content if active_sequences else 'sequences'} to export"
            )
        report = ExportReport(
            sequences=len(frames_by_sequence),
            val_sequences=sum(sequence.split == "val" for sequence in frames_by_sequence),
        )
        frame_count, previous_frame_count = sum(map(len, frames_by_sequence.values())), 0
        report.unlabeled_frames = sum(sequence.frame_count for sequence in frames_by_sequence) - frame_count

        def read_clips() -> Iterator[Clip]:
            nonlocal previous_frame_count
            for sequence, frames in frames_by_sequence.items():
                previous_frame_count = report.frames
                clip = read_clip(
                    app_context, session, sequence, options.scope, report, options.format in BOX_FORMATS, frames
                )
                yield clip if options.images or options.format == "mp4" else replace(clip, image=None)

        def report_progress(status: str, completed_count: int, total: int) -> None:
            progress(
                status,
                previous_frame_count + (report.frames - previous_frame_count) * completed_count // max(total, 1),
                frame_count,
            )

        if images_only:
            write_images(read_clips(), target, report_progress, copy)
            note = "No frame is labelled yet, so only the images were written."
            return ExportReport(sequences=report.sequences, frames=report.frames, notes=[note])
        dataset = Dataset({object_class.name: object_class.number for object_class in project.classes}, read_clips())
        write_report = write_dataset(
            dataset, target, options.format, report_progress, copy, ignored_frames=options.ignored_frames
        )
    _describe_losses(report, write_report, options)
    if omitted_names := sorted(sequence.name for sequence in active_sequences if sequence not in frames_by_sequence):
        report.notes.append(f"Left out, with no {required_content}: {format_name_list(omitted_names)}.")
    return report


def export_to_archive(
    app_context: AppContext,
    project_id: int,
    target: Path,
    options: ExportOptions,
    progress: ProgressCallback = ignore_progress,
) -> ExportReport:
    with app_context.create_scratch_directory() as scratch_directory:
        directory, archive_path = Path(scratch_directory, "data"), Path(scratch_directory, "data.zip")
        report = export_to_directory(app_context, project_id, directory, options, progress, _link_or_copy_file)
        files = sorted(path for path in directory.rglob("*") if path.is_file())
        with zipfile.ZipFile(archive_path, "w") as archive:
            for index, path in enumerate(files):
                progress("Packing", index, len(files))
                method = zipfile.ZIP_STORED if path.suffix in _COMPRESSED_SUFFIXES else zipfile.ZIP_DEFLATED
                archive.write(path, path.relative_to(directory), method, compresslevel=1)
                path.unlink()  # Otherwise the disk would hold every file twice.
        shutil.move(archive_path, target)
    return report


def _link_or_copy_file(source: Path, target: Path) -> None:
    """Hard-link `source` to `target` for archiving. Directory exports use copies, because users may modify them."""
    try:
        target.hardlink_to(source)
    except OSError:  # Some file systems have no hard links.
        shutil.copyfile(source, target)


def _select_frames(session: Session, sequence: Sequence, options: ExportOptions) -> list[int]:
    """Return the labeled frames of `sequence` (all frames for MP4), or none if it has nothing in `options.scope`."""
    if options.scope != "all":
        in_scope = (
            is_protected(Shape.origin, Shape.approved) if options.scope == "checked" else Track.state == "approved"
        )
        if not session.scalar(
            select(exists().where(Shape.sequence_id == sequence.id, Shape.track_id == Track.id, in_scope))
        ):
            return []
    return (list_frame_numbers if options.format == "mp4" else list_labeled_frames)(session, sequence)


def _describe_losses(report: ExportReport, write_report: WriteReport, options: ExportOptions) -> None:
    report.not_held, report.dropped_frames = write_report.not_held, write_report.dropped.get("frames", 0)
    for name, dropped_count in write_report.dropped.items():
        setattr(report, name, getattr(report, name) - dropped_count)
    report.renumbered = [RenumberedTrackView(**row._asdict()) for row in write_report.renumbered[:_MAX_LISTED]]
    if report.missing and options.format not in (*BOX_FORMATS, "mp4"):
        report.notes.append(
            f"Masks are still being made for {report.missing:,} boxes. None of these objects is exported as background."
        )
    if report.unlabeled_frames:
        report.notes.append(f"Frames left out because they are not labelled: {report.unlabeled_frames:,}.")
    if report.dropped_frames:
        report.notes.append(
            "Frames left out because this format's trainers cannot ignore a region or an object without a mask: "
            f"{report.dropped_frames:,}. To have them, paint the regions grey (--ignored-frames paint)."
        )
    if write_report.renumbered:
        report.notes.append(f"{len(write_report.renumbered)} track ids do not fit the format; see renumbered.csv.")
    if write_report.frames_renumbered:
        report.notes.append("The format counts frames without gaps; see renumbered-frames.csv.")
