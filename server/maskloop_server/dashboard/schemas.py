"""Response schemas of the dashboard."""

from datetime import datetime

from maskloop_server.audits.schemas import AuditView
from maskloop_server.core.schemas import ResponseSchema
from maskloop_server.db.models.accounts import Role
from maskloop_server.statistics.schemas import AnnotationCounts, SequenceStatus


class ClassProgress(AnnotationCounts):
    id: int
    name: str


class UserProgress(ResponseSchema):
    id: int
    name: str
    role: Role | None  # None for a former member.
    fixes: int  # Stored manual masks on which they drew last.
    accepted: int  # Stored masks that they accepted, and that nobody has redrawn or reopened.
    active_hours: float
    fixes_per_hour: float | None
    assigned_tracks: int
    assigned_done: int  # In review or approved.
    approved_tracks: int  # This field and the next two cover the tracks that the user submitted for review.
    sent_back: int
    rejection_rate: float | None


class DatasetSummaryRow(ResponseSchema):
    """A row of the MOTS paper's table."""

    split: str  # train, val or all.
    class_name: str
    sequences: int
    frames: int
    tracks: int
    masks: int
    manual: int
    manual_share: float | None


class HourlyProgress(ResponseSchema):
    hour: datetime
    fixes: int
    accepted: int
    active_hours: float
    left: int  # The current masks that were not yet manual or approved at the end of `hour`.


class CorrectionRoundView(ResponseSchema):
    """Round n is each track's n-th manual mask. Changes are means of 1 - IoU with the mask that was replaced."""

    number: int
    fixes: int
    fix_change: float | None
    masks: int
    mask_change: float | None


class CompletionForecast(ResponseSchema):
    """At the pace of the seven days up to the latest edit. None until masks have been settled."""

    masks_left: int
    masks_per_hour: float | None  # Per hour of one user's active time.
    hours_left: float | None
    done_at: datetime | None


class Dashboard(ResponseSchema):
    total: AnnotationCounts
    sequences: list[SequenceStatus]
    classes: list[ClassProgress]
    people: list[UserProgress]
    data_set: list[DatasetSummaryRow]
    hours: list[HourlyProgress]
    rounds: list[CorrectionRoundView]
    rejection_rate: float | None  # The fraction of review decisions that sent a track back.
    forecast: CompletionForecast
    audit: AuditView | None  # The latest finished audit or, if there is none, the latest that has a rating.
