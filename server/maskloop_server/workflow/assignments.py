"""Assignment of tracks and sequences to users. An assignment affects the queue, and restricts no access."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from maskloop_server.accounts.members import get_member
from maskloop_server.accounts.principal import Principal
from maskloop_server.annotations.sequences import begin_revision, list_active_sequences
from maskloop_server.annotations.tracks import begin_track_revision
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track, TrackState
from maskloop_server.statistics.counts import TrackCounts, get_track_counts
from maskloop_server.workflow.deleted_tracks import list_deleted_tracks
from maskloop_server.workflow.schemas import UserWorkLists, WorkItem

_MAX_LIST_LENGTH = 500
_OPEN_STATES: tuple[TrackState, ...] = ("to_do", "in_progress")


def build_assignee_expression() -> ColumnElement[int | None]:
    """Return the track's assignee id, or else its sequence's. The query must join `Track` and `Sequence`."""
    return func.coalesce(Track.assignee_id, Sequence.assignee_id)


def assign_sequence(session: Session, sequence: Sequence, user_id: int | None) -> None:
    begin_revision(session, sequence)
    sequence.assignee_id = None if user_id is None else get_member(session, sequence.project_id, user_id).id


def assign_track(session: Session, track: Track, user_id: int | None) -> None:
    sequence = begin_track_revision(session, track)
    track.assignee_id = None if user_id is None else get_member(session, sequence.project_id, user_id).id


def get_user_work_lists(session: Session, project_id: int, caller: Principal) -> UserWorkLists:
    first_frame = select(func.min(Shape.frame)).where(Shape.track_id == Track.id).scalar_subquery()
    tracks_query = (
        select(
            *(Track.sequence_id, Sequence.name.label("sequence"), Track.id.label("track_id")),
            *(Track.class_id, Track.number, Track.state),
            *(build_assignee_expression().label("assignee_id"), first_frame.label("first_frame")),
        )
        .join_from(Track, Sequence)
        .where(Sequence.project_id == project_id, ~Sequence.archived, ~Track.removed)
        .order_by(Sequence.name, Track.id)
        .limit(_MAX_LIST_LENGTH)
    )

    def list_work_items(*conditions: ColumnElement[bool]) -> list[WorkItem]:
        return [WorkItem.model_validate(row) for row in session.execute(tracks_query.where(*conditions))]

    # The queue offers an unassigned track only while it has an unreviewed mask. The others need a list.
    unqueued_counts = _list_unassigned_tracks_outside_queue(session, project_id)
    reviewed_ids = [track_counts.track_id for track_counts in unqueued_counts if not track_counts.missing]
    unmasked_ids = [track_counts.track_id for track_counts in unqueued_counts if track_counts.missing]
    is_reviewer = caller.has_role(project_id, "reviewer")
    is_assigned_to_caller = build_assignee_expression() == caller.id
    return UserWorkLists(
        sent_back=list_work_items(
            Track.state == "sent_back", is_assigned_to_caller | build_assignee_expression().is_(None)
        ),
        assigned=list_work_items(Track.state.in_(_OPEN_STATES), is_assigned_to_caller),
        missing_masks=list_work_items(Track.id.in_(unmasked_ids[:_MAX_LIST_LENGTH])),
        to_review=list_work_items((Track.state == "in_review") | Track.id.in_(reviewed_ids[:_MAX_LIST_LENGTH]))
        if is_reviewer
        else [],
        deleted=list_deleted_tracks(session, project_id, caller.id, _MAX_LIST_LENGTH) if is_reviewer else [],
    )


def _list_unassigned_tracks_outside_queue(session: Session, project_id: int) -> list[TrackCounts]:
    unassigned_sequences = [
        sequence for sequence in list_active_sequences(session, project_id) if sequence.assignee_id is None
    ]
    return [
        track_counts
        for sequence_counts in get_track_counts(session, unassigned_sequences).values()
        for track_counts in sequence_counts
        if track_counts.state in _OPEN_STATES and track_counts.assignee_id is None and not track_counts.unreviewed
    ]
