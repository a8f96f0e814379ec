"""Queries and revision counters of sequences and their frames."""

from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import ColumnElement, bindparam, select, update
from sqlalchemy.orm import Session

from maskloop_server.context import AppContext
from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.core.validation import normalize_sequence_name
from maskloop_server.db.models.sequences import Frame, Sequence


def begin_revision(session: Session, sequence: Sequence) -> int:
    """Increment and return the revision of `sequence`, which locks it until the transaction ends.

    Read the rows that the transaction will change only after this call.
    """
    increment_statement = update(Sequence).where(Sequence.id == sequence.id).values(revision=Sequence.revision + 1)
    revision: int | None = session.scalar(increment_statement.returning(Sequence.revision))
    if revision is None:
        raise NotFoundError(f"Sequence {sequence.name} has been deleted")
    return revision


def list_active_sequences(session: Session, project_id: int, *conditions: ColumnElement[bool]) -> list[Sequence]:
    query = select(Sequence).filter_by(project_id=project_id, archived=False)
    return list(session.scalars(query.where(*conditions).order_by(Sequence.name)))


def rename_sequence(session: Session, sequence: Sequence, name: str) -> None:
    name = normalize_sequence_name(name)
    other_names_query = select(Sequence.name).where(
        Sequence.project_id == sequence.project_id, Sequence.id != sequence.id
    )
    if name.casefold() in map(str.casefold, session.scalars(other_names_query)):  # Exports name a directory after each.
        raise ConflictError(f"There is already a sequence {name!r}")
    sequence.name = name


def mark_frames_changed(session: Session, sequence: Sequence, frames: Iterable[int], revision: int) -> None:
    if rows := [{"changed": frame} for frame in frames]:
        is_same_frame = (Frame.sequence_id == sequence.id) & (Frame.number == bindparam("changed"))
        session.connection().execute(update(Frame).where(is_same_frame).values(revision=revision), rows)


def get_frame(session: Session, sequence: Sequence, number: int) -> Frame:
    frame = session.get(Frame, (sequence.id, number))
    if frame is None:
        raise NotFoundError(f"Sequence {sequence.name} has no frame {number}")
    return frame


def list_frame_numbers(session: Session, sequence: Sequence) -> list[int]:
    return list(session.scalars(select(Frame.number).where(Frame.sequence_id == sequence.id).order_by(Frame.number)))


def fetch_frame_path(app_context: AppContext, sequence: Sequence, frame: Frame) -> Path:
    return app_context.fetch_file(f"{sequence.frames_directory}/{frame.file}")
