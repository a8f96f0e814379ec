"""Tracks that were deleted after approval. Each is listed until a reviewer restores it or confirms the deletion."""

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from maskloop_server.annotations.tracks import begin_track_revision
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.models.workflow import TrackStateTransition
from maskloop_server.edits.deletions import REMOVES_TRACK
from maskloop_server.workflow.schemas import DeletedTrack


def list_deleted_tracks(session: Session, project_id: int, reviewer_id: int, limit: int) -> list[DeletedTrack]:
    """Return the unconfirmed deletions, newest first, except those that user `reviewer_id` made."""
    removal_id = select(func.max(Change.edit_id)).where(Change.track_id == Track.id, Change.frame.is_(None))
    query = (
        select(
            *(Track.sequence_id, Sequence.name.label("sequence"), Track.id.label("track_id")),
            *(Track.class_id, Track.number, Edit.id.label("edit_id"), Edit.action, Edit.author, Edit.created_at),
        )
        .join_from(Track, Sequence)
        .join(Edit, Edit.id == removal_id.where(REMOVES_TRACK).correlate(Track).scalar_subquery())
        .where(Sequence.project_id == project_id, ~Sequence.archived, Track.removed, Track.state != "approved")
        .where(exists().where(TrackStateTransition.track_id == Track.id, TrackStateTransition.state == "approved"))
        .where(Edit.user_id.is_distinct_from(reviewer_id))
        .order_by(Edit.id.desc())
        .limit(limit)
    )
    return [DeletedTrack.model_validate(row) for row in session.execute(query)]


def confirm_track_deletion(session: Session, track: Track) -> None:
    """Approve `track` in its removed state. A later undo or restore puts it back in review, as any edit does."""
    begin_track_revision(session, track)
    if not session.scalar(select(Track.removed).filter_by(id=track.id)):
        raise ConflictError(f"Track {track.number} is not deleted. Somebody may have restored it")
    track.state = "approved"
