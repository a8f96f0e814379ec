"""Queries and revision counters of tracks."""

from collections import defaultdict

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from maskloop.formats.readers.mots_text import IDS_PER_CLASS, assign_object_ids
from maskloop_server.annotations.schemas import TrackView
from maskloop_server.annotations.sequences import begin_revision
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import ObjectClass
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import get_row

HAS_TRACKS = exists().where(Track.sequence_id == Sequence.id, ~Track.removed)  # A condition on `Sequence`.


def list_tracks(session: Session, sequence: Sequence) -> list[TrackView]:
    rows = session.execute(
        select(
            Track.id,
            Track.class_id,
            ObjectClass.number.label("class_number"),
            Track.number,
            Track.state,
            Track.assignee_id,
        )
        .join(ObjectClass)
        .where(Track.sequence_id == sequence.id, ~Track.removed)
        .order_by(ObjectClass.number, Track.number)
    ).all()
    numbers_by_class = defaultdict(list)
    for row in rows:
        numbers_by_class[row.class_number].append(row.number)
    exported_ids = {
        class_number: assign_object_ids(class_number, numbers)
        for class_number, numbers in numbers_by_class.items()
        if len(numbers) <= IDS_PER_CLASS
    }
    return [
        TrackView(
            id=track_id,
            class_id=class_id,
            number=number,
            state=state,
            assignee_id=assignee_id,
            exported_id=exported_ids.get(class_number, {}).get(number),
        )
        for track_id, class_id, class_number, number, state, assignee_id in rows
    ]


def begin_track_revision(session: Session, track: Track) -> Sequence:
    """Start a revision that changes `track` but none of its shapes, and return the track's sequence."""
    sequence = get_row(session, Sequence, track.sequence_id)
    track.revision = begin_revision(session, sequence)
    return sequence


def list_track_frames(session: Session, track_id: int) -> list[int]:
    return list(session.scalars(select(Shape.frame).where(Shape.track_id == track_id).order_by(Shape.frame)))


def has_duplicate_number(session: Session, track: Track) -> bool:
    duplicates_query = select(Track.id).filter_by(
        sequence_id=track.sequence_id, class_id=track.class_id, number=track.number, removed=False
    )
    return session.scalar(duplicates_query.where(Track.id != track.id).limit(1)) is not None


def get_exported_ids(session: Session, sequence: Sequence) -> dict[int, int]:
    """Return each track's exported id by track id, or its number if it has no exported id."""
    return {track.id: track.exported_id or track.number for track in list_tracks(session, sequence)}
