"""Updates the version columns and review states of the rows that an edit has changed."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import case, update
from sqlalchemy.orm import Session

from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Frame
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import build_in_clause
from maskloop_server.edits.shape_moves import is_box_change
from maskloop_server.edits.snapshots import EditableRow, RowKey, get_manual_rle, get_protected_state


def update_row_versions(changes: Iterable[Change], rows: Mapping[RowKey, EditableRow | None], revision: int) -> None:
    """Set each version column that `changes` affect to `revision`. `rows` holds the changed rows and their tracks."""
    for change in changes:
        row = rows[change.track_id, change.frame]
        if isinstance(row, Frame):
            row.ignore_version = revision
        elif change.frame is not None and isinstance(track := rows[change.track_id, None], Track):
            if get_manual_rle(change.before) != get_manual_rle(change.after):
                track.manual_version = revision
            if isinstance(row, Shape):
                _update_shape_versions(row, change, revision)


def _update_shape_versions(shape: Shape, change: Change, revision: int) -> None:
    shape.version = revision
    if is_box_change(change):
        shape.box_version = revision
    if get_protected_state(change.before) != get_protected_state(change.after):
        shape.edited_version = revision


def mark_tracks_changed(session: Session, edit: Edit, track_ids: Collection[int], *, is_user_edit: bool) -> None:
    """Update the revision and review state of `track_ids`, and of the tracks that `edit` wrote in bulk.

    An approved track returns to `in_review`. A `to_do` track becomes `in_progress` if `is_user_edit`.
    """
    next_states = {"approved": "in_review"} | ({"to_do": "in_progress"} if is_user_edit else {})
    is_written_in_bulk = (Track.sequence_id == edit.sequence_id) & (Track.revision == edit.revision)
    statement = update(Track).where(build_in_clause(Track.id, track_ids) | is_written_in_bulk)
    next_state = case(next_states, value=Track.state, else_=Track.state)
    session.execute(statement.values(revision=edit.revision, state=next_state))
