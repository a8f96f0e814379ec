"""Comments on a point in a track's frame."""

from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.accounts.principal import Principal
from maskloop_server.annotations.sequences import get_frame
from maskloop_server.annotations.tracks import begin_track_revision
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.models.workflow import Comment
from maskloop_server.db.queries import get_row
from maskloop_server.workflow.schemas import NewComment


def add_comment(session: Session, track: Track, author: Principal, request: NewComment) -> Comment:
    sequence = begin_track_revision(session, track)
    get_frame(session, sequence, request.frame)
    if not (0 <= request.x <= sequence.width and 0 <= request.y <= sequence.height):
        raise InputError(f"A comment must be pinned inside the image, not at ({request.x}, {request.y})")
    comment = Comment(sequence_id=sequence.id, track_id=track.id, author=author.name, **request.model_dump())
    session.add(comment)
    session.flush()
    return comment


def resolve_comment(session: Session, comment: Comment, resolved: bool) -> None:
    begin_track_revision(session, get_row(session, Track, comment.track_id))
    comment.resolved = resolved


def delete_comment(session: Session, comment: Comment, caller: Principal) -> None:
    if comment.author != caller.name:
        raise ConflictError("Only its author can delete a comment. Resolve it instead")
    begin_track_revision(session, get_row(session, Track, comment.track_id))
    session.delete(comment)
