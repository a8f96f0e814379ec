"""The import's extraction step, which stages each sequence's frames and aligns its labels with them."""

from dataclasses import dataclass
from pathlib import Path

from maskloop.media.frame_extraction import ExtractedFrames, stage_frames
from maskloop.progress import ProgressCallback
from maskloop_server.context import AppContext
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.imports.class_mapping import ImportClassMapping
from maskloop_server.imports.frames import FrameLayout
from maskloop_server.imports.manifest import ImportManifest, SequenceSource
from maskloop_server.imports.plan import ImportPlan
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.staging import has_identical_frames


@dataclass
class StagedSequence:
    """A sequence whose frames and labels are validated and ready to be committed."""

    source: SequenceSource
    plan: ImportPlan
    sequence: Sequence | None  # It is None for a new sequence until the commit.
    extracted_frames: ExtractedFrames | None  # It is None if only labels are imported.
    frames_directory: Path
    originals_directory: Path


def extract_sequences(
    app_context: AppContext,
    request: ImportRequest,
    manifest: ImportManifest,
    class_mapping: ImportClassMapping,
    staging_directory: Path,
    progress: ProgressCallback,
) -> list[StagedSequence]:
    """Extract the frames of each sequence in `manifest` into `staging_directory`, and plan its labels."""
    staged_sequences = []
    for index, source in enumerate(manifest.sequence_sources):
        frames_directory, originals_directory = staging_directory / str(index), staging_directory / f"{index}-originals"
        frames = None
        if source.media_path:
            sequence_progress = _scale_progress(progress, source.name, index, len(manifest.sequence_sources))
            frames = stage_frames(
                source.media_path, frames_directory, request.sampling, sequence_progress, originals_directory
            )
        frame_layout = _resolve_frame_layout(app_context, source.existing_sequence, frames, frames_directory)
        plan = ImportPlan(frame_layout, class_mapping.classes, request.proposals)
        for file in source.label_files:
            if frames:
                frames.check_label_file(file)
            plan.add_label_file(file, class_mapping)
        plan.notes[:0] = frames.notes if frames else ()
        staged_sequences.append(
            StagedSequence(source, plan, source.existing_sequence, frames, frames_directory, originals_directory)
        )
    return staged_sequences


def _scale_progress(progress: ProgressCallback, name: str, index: int, sequence_count: int) -> ProgressCallback:
    """Return a callback that reports the progress of sequence `index` as a fraction of the whole import."""
    return lambda _, completed, total: progress(
        f"Reading {name}", 1000 * index + 1000 * completed // max(total, 1), 1000 * sequence_count
    )


def _resolve_frame_layout(
    app_context: AppContext, sequence: Sequence | None, frames: ExtractedFrames | None, frames_directory: Path
) -> FrameLayout:
    """Return the layout of `frames`, or of `sequence` if there are none. If both exist, they must be identical."""
    if frames is None:
        assert sequence
        with app_context.begin_transaction() as session:
            return FrameLayout.from_sequence(session, sequence)
    if sequence:
        with app_context.open_local_directory(sequence.frames_directory) as stored_directory:
            if not has_identical_frames(frames_directory, stored_directory):
                raise ConflictError(
                    f"The project already has a sequence {sequence.name} with other frames; choose another name"
                )
    return FrameLayout.from_extracted_frames(frames)
