"""Summarises a sequence's edit log for reviewers, without loading the logged masks."""

from collections import defaultdict

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.models.workflow import TrackStateTransition
from maskloop_server.db.queries import build_in_clause
from maskloop_server.edits.deletions import (
    DELETES_SHAPE,
    REMOVES_TRACK,
    get_deletion_states,
    is_deletion,
)
from maskloop_server.edits.schemas import EditedTrack, EditSummary


def list_recent_edits(
    session: Session, sequence_id: int, *, deletions_only: bool, before_id: int | None, limit: int
) -> list[EditSummary]:
    """Return up to `limit` edits whose id is less than `before_id`, newest first."""
    query = select(Edit).filter_by(sequence_id=sequence_id).order_by(Edit.id.desc()).limit(limit)
    if before_id is not None:
        query = query.where(Edit.id < before_id)
    edits = session.scalars(query.where(is_deletion()) if deletions_only else query).all()
    edit_ids = [edit.id for edit in edits]
    tracks_by_edit = _summarize_changes(session, edit_ids)
    deletion_states = get_deletion_states(session, sequence_id, edit_ids)
    return [
        EditSummary(
            id=edit.id,
            action=edit.action,
            author=edit.author,
            created_at=edit.created_at,
            tracks=tracks_by_edit[edit.id],
            deletion=deletion_states.get(edit.id),
        )
        for edit in edits
    ]


def _summarize_changes(session: Session, edit_ids: list[int]) -> dict[int, list[EditedTrack]]:
    was_approved = exists().where(
        TrackStateTransition.track_id == Track.id,
        TrackStateTransition.state == "approved",
        TrackStateTransition.created_at < Edit.created_at,
    )
    query = (
        select(
            *(Edit.id, Track.id.label("track_id"), Track.class_id, Track.number),
            func.min(Change.frame).label("first_frame"),
            func.max(Change.frame).label("last_frame"),
            func.count().filter(DELETES_SHAPE).label("deleted_shape_count"),
            (func.count().filter(REMOVES_TRACK) > 0).label("was_removed"),
            was_approved.label("was_approved"),
        )
        .join_from(Edit, Change)
        .outerjoin(Track, Track.id == Change.track_id)
        .where(build_in_clause(Edit.id, edit_ids))
        .group_by(Edit.id, Track.id)
        .order_by(Track.id)
    )
    tracks_by_edit = defaultdict(list)
    for row in session.execute(query):
        tracks_by_edit[row.id].append(EditedTrack.model_validate(row))
    return tracks_by_edit
