"""Writes and reads the `Edit` and `Change` rows of the edit log."""

from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.accounts.principal import Principal
from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.edits.snapshots import RowKey, Snapshot


def build_edit(sequence_id: int, key: str, author: Principal | str, action: str) -> Edit:
    """Return an unsaved edit. `author` is a user, or the name of a program."""
    name, user_id = (author, None) if isinstance(author, str) else (author.name, author.id)
    return Edit(sequence_id=sequence_id, key=key, author=name, user_id=user_id, action=action)


def log_changes(session: Session, edit: Edit, diffs: Mapping[RowKey, tuple[Snapshot, Snapshot]]) -> list[Change]:
    """Add and return a `Change` of `edit` for each pair of snapshots (before, after) in `diffs`."""
    changes = [
        Change(edit_id=edit.id, track_id=track_id, frame=frame, before=before, after=after)
        for (track_id, frame), (before, after) in diffs.items()
    ]
    session.add_all(changes)
    return changes


def list_changes(session: Session, edit: Edit) -> Sequence[Change]:
    return session.scalars(select(Change).filter_by(edit_id=edit.id).order_by(Change.id)).all()
