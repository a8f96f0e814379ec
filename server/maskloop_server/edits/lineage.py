"""Follows one object in one frame through the edit log, across splits, swaps and merges."""

from itertools import zip_longest
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.tracks import Track
from maskloop_server.edits.schemas import LineageView
from maskloop_server.edits.shape_moves import find_destination

_ACTION_PHRASES = {
    "set_mask": "drew a mask",
    "add_track": "drew a new object",
    "approve": "accepted a mask",
    "set_box": "set a box",
    "set_depth": "changed the depth order",
    "set_class": "changed the class",
    "mark_outside": "marked the track outside",
    "delete_track": "deleted the track",
    "split_track": "split the track",
    "swap_tracks": "swapped the track with another",
    "merge_tracks": "merged the track with another",
    "revert": "undid or redid an edit",
}


class LineageStep(NamedTuple):
    change: Change
    edit: Edit
    destination: Change | None  # The change of the track that received the object, if `edit` moved it.


class Lineage(NamedTuple):
    track_id: int | None  # The track that now holds the object. None if a swap put another object in an empty frame.
    steps: list[LineageStep]


def describe_edit(edit: Edit) -> str:
    """Return a sentence without a full stop, such as "annotator-1 split the track"."""
    return f"{edit.author} {_ACTION_PHRASES.get(edit.action, 'changed the track')}"


def get_lineage_view(session: Session, track: Track, frame: int, since_revision: int) -> LineageView:
    lineage = trace_lineage(session, track.id, frame, since_revision)
    current_track = None if lineage.track_id is None else session.get_one(Track, lineage.track_id)
    return LineageView(
        track_id=None if current_track is None or current_track.removed else current_track.id,
        class_id=track.class_id,
        events=list(dict.fromkeys(describe_edit(step.edit) for step in lineage.steps)),
    )


def trace_lineage(session: Session, track_id: int, frame: int, since_revision: int) -> Lineage:
    """Return the changes to the object that `track_id` held in `frame` at `since_revision`, oldest first.

    A `since_revision` of 0 means that the track had no shape there. The lineage then starts at the shape's creation.
    """
    since_revision = since_revision or _get_revision_before_creation(session, track_id, frame)
    steps: list[LineageStep] = []
    while True:
        query = select(Change, Edit).join(Edit).where(Change.track_id == track_id, Change.frame == frame)
        rows = session.execute(query.where(Edit.revision > since_revision).order_by(Edit.revision)).all()
        for (change, edit), next_row in zip_longest(rows, rows[1:]):
            # The undo of a merge that joined two shapes is no plain move, so the pair of edits is skipped.
            is_undone_merge = edit.action == "merge_tracks" and next_row and next_row.Change.after == change.before
            destination = None if is_undone_merge else _load_destination(session, change, edit)
            steps.append(LineageStep(change, edit, destination))
            if change.before is None and edit.action == "swap_tracks":
                return Lineage(None, steps)
            if destination is not None and destination.track_id is not None:
                track_id, since_revision = destination.track_id, edit.revision
                break
        else:
            return Lineage(track_id, steps)


def _load_destination(session: Session, change: Change, edit: Edit) -> Change | None:
    if edit.action not in ("split_track", "swap_tracks", "merge_tracks", "revert"):
        return None
    other_changes = select(Change).where(Change.edit_id == edit.id, Change.track_id != change.track_id)
    destination = find_destination(change, session.scalars(other_changes.where(Change.frame == change.frame)))
    if destination is None and edit.action == "merge_tracks" and change.after is None:
        # The kept track absorbed the shape, which may have changed nothing in this frame.
        return session.scalar(other_changes.order_by(Change.id).limit(1))
    return destination


def _get_revision_before_creation(session: Session, track_id: int, frame: int) -> int:
    query = select(Edit.revision, Change.before).join(Edit).where(Change.track_id == track_id, Change.frame == frame)
    rows = session.execute(query.order_by(Edit.revision)).all()
    if rows and session.get(Shape, (track_id, frame)) is None:
        return int(rows[-1].revision)
    return max((revision - 1 for revision, before in rows if before is None), default=0)
