"""The import's commit step, which publishes the staged frames and writes all rows in one transaction."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from maskloop_server.context import AppContext, reserve_storage_key
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.queries import get_row
from maskloop_server.edits.changeset import Changeset
from maskloop_server.imports.drafts import publish_draft
from maskloop_server.imports.extraction import StagedSequence
from maskloop_server.imports.labels import store_labels
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.projects.classes import add_or_rename_class
from maskloop_server.projects.service import create_project, find_project

TransactionFactory = Callable[[], AbstractContextManager[Session]]


def find_target_project(session: Session, request: ImportRequest) -> Project | None:
    """Return the project that `request` imports into, or None if the import has to create it."""
    if request.project_id:
        return get_row(session, Project, request.project_id)
    return find_project(session, request.project)


def commit_import(
    app_context: AppContext,
    request: ImportRequest,
    classes: dict[str, int],
    staged_sequences: list[StagedSequence],
    begin_transaction: TransactionFactory,
) -> Project:
    """Store `staged_sequences`, set the `sequence` of each new one, and return the project.

    All rows are written in one transaction at the end, so other users' saves are not blocked while files are read.
    """
    with ExitStack() as reservations:

        def publish_directory(directory: Path, key_directory: str) -> str:
            key = reservations.enter_context(reserve_storage_key(app_context, key_directory))
            directory.replace(app_context.get_local_path(key))
            app_context.publish_key(key)
            return key

        frames_keys, originals_keys = {}, {}
        for staged in staged_sequences:
            if staged.sequence is None:
                frames_keys[staged.source.name] = publish_directory(staged.frames_directory, "frames")
                if staged.extracted_frames and staged.extracted_frames.display_range:
                    originals_keys[staged.source.name] = publish_directory(staged.originals_directory, "originals")
        with begin_transaction() as session:
            project = find_target_project(session, request)
            project = project or create_project(session, request.project, list(classes), request.engine or "sam2")
            publish_draft(session, project)
            class_ids = _store_classes(session, project, classes, request.added_classes)
            for staged in staged_sequences:
                if staged.sequence is None:
                    name = staged.source.name
                    staged.sequence = _add_sequence(session, project, staged, frames_keys[name], request.sampling.every)
                    staged.sequence.originals_directory = originals_keys.get(name)
                changeset = Changeset(session, get_row(session, Sequence, staged.sequence.id))
                store_labels(changeset, staged.plan, class_ids, request)
    return project


def _store_classes(
    session: Session, project: Project, classes: dict[str, int], added_classes: tuple[str, ...]
) -> dict[int, int]:
    """Add the `added_classes` that `project` lacks. Return the class ids by the class numbers in `classes`."""
    for name in classes:
        if name in map(str.strip, added_classes) and all(object_class.name != name for object_class in project.classes):
            add_or_rename_class(session, project, name)
            session.flush()
            session.refresh(project, ["classes"])
    ids_by_name = {object_class.name: object_class.id for object_class in project.classes}
    if missing_names := sorted(classes.keys() - ids_by_name.keys()):
        raise ConflictError(
            f"The class {missing_names[0]} was removed or renamed while the files were read; import them again"
        )
    return {number: ids_by_name[name] for name, number in classes.items()}


def _add_sequence(session: Session, project: Project, staged: StagedSequence, frames_key: str, stride: int) -> Sequence:
    """Insert the sequence and its frames. `stride` is the sampling interval, which divides a stated frame rate."""
    source, frames = staged.source, staged.extracted_frames
    assert frames
    if session.scalar(select(Sequence.id).filter_by(project_id=project.id, name=source.name)):
        raise ConflictError(f"A sequence {source.name} was added while the files were read; import them again")
    stated_frame_rate = next((file.frame_rate for file in source.label_files if file.frame_rate), None)
    sequence = Sequence(
        project_id=project.id,
        name=source.name,
        width=frames.width,
        height=frames.height,
        pixel_aspect=frames.pixel_aspect,
        frame_count=len(frames.files),
        frames_directory=frames_key,
        split=source.split or "train",
        frame_rate=frames.frame_rate or (stated_frame_rate and stated_frame_rate / stride),
        video_frame_count=None if frames.source_names else len(frames.source_frames),
    )
    session.add(sequence)
    session.flush()
    rows = [{"sequence_id": sequence.id, "number": number, "file": file} for number, file in frames.files.items()]
    session.execute(insert(Frame), rows)
    return sequence
