"""Moves comments to the track that received their shape."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.db.models.edits import Change
from maskloop_server.db.models.workflow import Comment
from maskloop_server.db.queries import build_in_clause
from maskloop_server.edits.shape_moves import find_comment_track_id, group_shape_changes


def reassign_comments(session: Session, changes: Sequence[Change]) -> None:
    """Reassign each comment whose shape `changes` move to another track: in a split, a merge, a swap or their undo."""
    track_ids = {change.track_id for change in changes if change.track_id is not None}
    if len(track_ids) < 2:
        return
    changes_by_frame = group_shape_changes(changes)
    for comment in session.scalars(select(Comment).where(build_in_clause(Comment.track_id, track_ids))):
        comment.track_id = find_comment_track_id(changes_by_frame[comment.frame], comment.track_id)
