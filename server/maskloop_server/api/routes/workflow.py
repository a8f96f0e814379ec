"""The routes for assignments, track states and comments."""

from typing import Annotated

from fastapi import APIRouter
from sqlalchemy import select

from maskloop_server.api.access import (
    LeadSequenceDep,
    MemberProjectDep,
    MemberSequenceDep,
    MemberTrackDep,
    require_row_access,
)
from maskloop_server.api.dependencies import CurrentUser, SessionDep
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.models.workflow import Comment
from maskloop_server.workflow import assignments, comments
from maskloop_server.workflow.deleted_tracks import confirm_track_deletion
from maskloop_server.workflow.schemas import (
    AssigneeChange,
    CommentResolution,
    CommentView,
    NewComment,
    TrackStateChange,
    UserWorkLists,
)
from maskloop_server.workflow.transitions import transition_track_state

router = APIRouter(tags=["work flow"])


@router.get("/projects/{project_id}/work", name="get_my_work")
def get_work_lists(session: SessionDep, current_user: CurrentUser, project: MemberProjectDep) -> UserWorkLists:
    return assignments.get_user_work_lists(session, project.id, current_user)


@router.put("/sequences/{sequence_id}/assignee", status_code=204)
def assign_sequence(session: SessionDep, sequence: LeadSequenceDep, body: AssigneeChange) -> None:
    assignments.assign_sequence(session, sequence, body.user_id)


@router.put("/tracks/{track_id}/assignee", status_code=204)
def assign_track(
    session: SessionDep, track: Annotated[Track, require_row_access(Track, "lead")], body: AssigneeChange
) -> None:
    """Without one, the track belongs to the sequence's assignee."""
    assignments.assign_track(session, track, body.user_id)


@router.put("/tracks/{track_id}/state", status_code=204)
def set_track_state(
    session: SessionDep, current_user: CurrentUser, track: MemberTrackDep, body: TrackStateChange
) -> None:
    """Only reviewers and leads approve, send back and reopen. Approving a track approves all its masks."""
    transition_track_state(session, track, current_user, body)


@router.post("/tracks/{track_id}/confirm-deletion", status_code=204)
def confirm_deletion(session: SessionDep, track: Annotated[Track, require_row_access(Track, "reviewer")]) -> None:
    """Remove a deleted track from the reviewers' `deleted` list. It can still be restored."""
    confirm_track_deletion(session, track)


@router.get("/sequences/{sequence_id}/comments")
def list_comments(session: SessionDep, sequence: MemberSequenceDep) -> list[CommentView]:
    rows = session.scalars(select(Comment).filter_by(sequence_id=sequence.id).order_by(Comment.id))
    return [CommentView.model_validate(comment) for comment in rows]


@router.post("/tracks/{track_id}/comments", status_code=201)
def add_comment(session: SessionDep, current_user: CurrentUser, track: MemberTrackDep, body: NewComment) -> CommentView:
    return CommentView.model_validate(comments.add_comment(session, track, current_user, body))


@router.patch("/comments/{comment_id}", status_code=204)
def resolve_comment(
    session: SessionDep, comment: Annotated[Comment, require_row_access(Comment)], body: CommentResolution
) -> None:
    comments.resolve_comment(session, comment, body.resolved)


@router.delete("/comments/{comment_id}", status_code=204)
def delete_comment(
    session: SessionDep, current_user: CurrentUser, comment: Annotated[Comment, require_row_access(Comment)]
) -> None:
    comments.delete_comment(session, comment, current_user)
