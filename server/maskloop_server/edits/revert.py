"""The edit operation that implements undo and redo."""

from collections import defaultdict
from typing import Literal

from sqlalchemy import select

from maskloop_server.annotations.tracks import has_duplicate_number, list_track_frames
from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.core.schemas import RequestSchema
from maskloop_server.db.models.edits import Change
from maskloop_server.db.models.projects import ObjectClass
from maskloop_server.db.models.tracks import Track
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.operation import EditKey
from maskloop_server.edits.snapshots import EditableRow, restore_snapshot, select_user_fields, take_snapshot

_REVERT_CONFLICT_MESSAGE = "This cannot be undone, because somebody has changed the same thing since"


class RevertEdit(RequestSchema):
    """Undo an edit. Reverting the revert redoes it."""

    type: Literal["revert"]
    key: EditKey

    def apply_operation(self, changeset: Changeset) -> None:
        session = changeset.session
        edit = changeset.find_edit(self.key)
        if edit is None:
            raise NotFoundError(f"The edit to undo was never stored (key {self.key})")
        logged_changes = session.scalars(
            select(Change).where(Change.edit_id == edit.id).order_by(Change.id.desc())
        ).all()
        frames_by_track: dict[int, list[int]] = defaultdict(list)
        for change in logged_changes:
            if change.track_id is not None:
                frames_by_track[change.track_id] += [] if change.frame is None else [change.frame]
        for track_id, frames in frames_by_track.items():
            changeset.open_shapes(track_id, frames)
        for change in logged_changes:
            _revert_change(changeset, change)
        for track in map(changeset.open_track, frames_by_track):
            if list_track_frames(session, track.id) if track.removed else has_duplicate_number(session, track):
                raise ConflictError(_REVERT_CONFLICT_MESSAGE)


def _revert_change(changeset: Changeset, change: Change) -> None:
    """Restore the row of `change` to `change.before`. Raise `ConflictError` if a user has changed it since."""
    row: EditableRow | None
    match change.track_id, change.frame:
        case int(track_id), int(frame):
            row = changeset.open_shape(track_id, frame)
        case int(track_id), None:
            row = changeset.open_track(track_id)
        case _, frame:
            row = changeset.open_frame(frame or 0)
    if select_user_fields(take_snapshot(row)) != select_user_fields(change.after):
        raise ConflictError(_REVERT_CONFLICT_MESSAGE)
    if change.track_id is not None and change.frame is not None:
        changeset.set_shape(change.track_id, change.frame, change.before)
    elif row is not None and change.before is not None:
        if isinstance(row, Track) and changeset.session.get(ObjectClass, change.before["class_id"]) is None:
            raise ConflictError("This cannot be undone, because the track's class has been removed since")
        restore_snapshot(row, change.before)
