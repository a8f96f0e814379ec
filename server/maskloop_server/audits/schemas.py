"""Request and response schemas of audits."""

from datetime import datetime

from pydantic import Field

from maskloop_server.core.schemas import RequestSchema, ResponseSchema


class NewAudit(RequestSchema):
    size: int = Field(100, ge=1, le=1000)


class AuditRating(RequestSchema):
    bad: bool | None
    seen: bool | None = None  # The displayed rating. Another reviewer's rating is replaced only if it equals this.


class ErrorRateEstimate(ResponseSchema):
    """The share of bad masks, with its exact 95% interval (Clopper and Pearson)."""

    share: float
    low: float
    high: float


class AuditView(ResponseSchema):
    id: int
    created_at: datetime
    population: int  # The number of masks that the sample was drawn from.
    size: int
    judged: int
    bad: int
    finished: bool  # Every sample has a rating.
    estimate: ErrorRateEstimate | None


class AuditSampleView(ResponseSchema):
    position: int
    sequence_id: int
    sequence: str
    sequence_deleted: bool  # Its frames are gone, so the rating is final.
    width: int
    height: int
    track_id: int
    class_id: int
    class_name: str  # The name at the time of sampling.
    frame: int
    box: tuple[float, float, float, float]
    rle: str
    bad: bool | None


class AuditDetail(AuditView):
    samples: list[AuditSampleView]  # In random order, so the first n are a random sample too.
