"""Request and response schemas of the review queue."""

from pydantic import Field

from maskloop_server.core.schemas import RequestSchema, ResponseSchema
from maskloop_server.core.types import NonNegativeInt32


class KeyframeRecommendation(ResponseSchema):
    track_id: int
    suggested_frames: list[int]  # Empty once the track has two manual masks.
    doubtful: int
    trustworthy: bool  # Every box has a current mask, and no mask is uncertain.


class ClaimRequest(RequestSchema):
    sequence_id: NonNegativeInt32 | None = None
    count: int = Field(1, ge=1, le=20)
    # Track ids and frames that the caller has already, or has skipped.
    skip: list[tuple[NonNegativeInt32, NonNegativeInt32]] = Field(default_factory=list, max_length=1000)


class ShapeRef(RequestSchema):
    track_id: NonNegativeInt32
    frame: NonNegativeInt32


class QueueItem(ResponseSchema):
    sequence: str
    frame: int
    track: int  # The id as exported.
    reason: str
    doubt: float
    sequence_id: int
    track_id: int


class ClaimResult(ResponseSchema):
    items: list[QueueItem]
    with_others: int  # When there are no items: masks that are claimed by, or assigned to, other users.
