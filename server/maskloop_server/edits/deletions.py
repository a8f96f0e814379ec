"""Finds the deletions in the edit log. They are recognised by their changes, so every operation is covered."""

from collections.abc import Collection
from typing import Literal

from sqlalchemy import ColumnElement, case, exists, func, select
from sqlalchemy.orm import Session, aliased

from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.queries import build_in_clause

DeletionState = Literal["deleted", "undone", "restored"]

# Conditions on a `Change` row.
DELETES_SHAPE = Change.after.is_(None)
ADDS_SHAPE = Change.before.is_(None)
REMOVES_TRACK = case((Change.frame.is_(None), Change.after["removed"].as_boolean()), else_=False)
CLEARS_IGNORE_REGION = case((Change.track_id.is_(None), Change.after["ignore_rle"].as_string().is_(None)), else_=False)


def is_deletion() -> ColumnElement[bool]:
    """Return a condition on `Edit`: it removes a track or an ignore region, or deletes more shapes than it adds."""
    belongs_to_edit = Change.edit_id == Edit.id
    deletes_more_shapes = select(func.count().filter(DELETES_SHAPE) > func.count().filter(ADDS_SHAPE)).where(
        belongs_to_edit
    )
    return exists().where(belongs_to_edit, REMOVES_TRACK | CLEARS_IGNORE_REGION) | deletes_more_shapes.scalar_subquery()


def format_restore_key(edit_id: int) -> str:
    """Return the key of the edit that restores edit `edit_id`. A client's key cannot contain a colon."""
    return f"restore:{edit_id}"


def get_deletion_states(session: Session, sequence_id: int, edit_ids: Collection[int]) -> dict[int, DeletionState]:
    """Return the state of each deletion among `edit_ids`, by edit id. Other edits are omitted."""
    deletion_ids = session.scalars(select(Edit.id).where(build_in_clause(Edit.id, edit_ids), is_deletion())).all()
    edit_ids_by_restore_key = {format_restore_key(edit_id): edit_id for edit_id in deletion_ids}
    restore_keys = session.scalars(
        select(Edit.key).where(Edit.sequence_id == sequence_id, Edit.key.in_(edit_ids_by_restore_key))
    ).all()
    states: dict[int, DeletionState] = dict.fromkeys(deletion_ids, "deleted")
    states.update(dict.fromkeys(_find_undone_edit_ids(session, deletion_ids), "undone"))
    states.update((edit_ids_by_restore_key[key], "restored") for key in restore_keys)
    return states


def _find_undone_edit_ids(session: Session, deletion_ids: Collection[int]) -> set[int]:
    """Return the ids in `deletion_ids` whose edits have been reverted.

    A revert is atomic, so a deletion is undone if a later revert is the inverse of its first deleting change.
    """
    first_change_ids = (
        select(func.min(Change.id))
        .where(build_in_clause(Change.edit_id, deletion_ids), DELETES_SHAPE | CLEARS_IGNORE_REGION)
        .group_by(Change.edit_id)
    )
    later_change_row, revert_edit_row = aliased(Change), aliased(Edit)
    pairs_query = (
        select(Change, later_change_row)
        .join(Edit, Edit.id == Change.edit_id)
        .join(later_change_row, (later_change_row.frame == Change.frame) & (later_change_row.id > Change.id))
        .join(
            revert_edit_row,
            (revert_edit_row.id == later_change_row.edit_id) & (revert_edit_row.sequence_id == Edit.sequence_id),
        )
        .where(Change.id.in_(first_change_ids), revert_edit_row.action == "revert")
    )
    # Two queries, because `IS NOT DISTINCT FROM` cannot use the index on (track_id, frame).
    same_row_conditions = (
        later_change_row.track_id == Change.track_id,
        later_change_row.track_id.is_(None) & Change.track_id.is_(None),
    )
    return {
        change.edit_id
        for condition in same_row_conditions
        for change, later_change in session.execute(pairs_query.where(condition))
        if (later_change.before, later_change.after) == (change.after, change.before)
    }
