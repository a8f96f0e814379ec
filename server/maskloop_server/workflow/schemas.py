"""Request and response schemas of assignments, comments and track states."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import StringConstraints

from maskloop_server.core.schemas import RequestSchema, ResponseSchema
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.tracks import TrackState


class WorkItem(ResponseSchema):
    sequence_id: int
    sequence: str
    track_id: int
    class_id: int
    number: int
    state: TrackState
    assignee_id: int | None
    first_frame: int | None


class DeletedTrack(ResponseSchema):
    sequence_id: int
    sequence: str
    track_id: int
    class_id: int
    number: int
    edit_id: int  # The edit that removed the track. `action`, `author` and `created_at` are that edit's.
    action: str
    author: str
    created_at: datetime


class UserWorkLists(ResponseSchema):
    """Every track that is not approved is in some member's list, or in the queue. Each list holds at most 500."""

    sent_back: list[WorkItem]
    assigned: list[WorkItem]
    missing_masks: list[WorkItem]  # Unassigned tracks that have boxes without a mask, and no unreviewed mask.
    to_review: list[WorkItem]  # For reviewers and leads. Also unassigned tracks whose masks are all reviewed.
    deleted: list[DeletedTrack]  # For reviewers and leads: tracks that somebody else deleted after their approval.


class NewComment(RequestSchema):
    frame: NonNegativeInt32
    x: float
    y: float
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]


class CommentView(ResponseSchema):
    id: int
    track_id: int
    frame: int
    x: float
    y: float
    text: str
    author: str
    resolved: bool
    created_at: datetime


class TrackStateChange(RequestSchema):
    state: Literal["in_progress", "in_review", "sent_back", "approved"]
    revision: NonNegativeInt32 | None = None  # The sequence revision that the reviewer saw. Required to approve.
    comment: NewComment | None = None
    undo: bool = False  # Deletes the caller's latest transition, so that no statistic counts it.


class AssigneeChange(RequestSchema):
    user_id: NonNegativeInt32 | None


class CommentResolution(RequestSchema):
    resolved: bool
