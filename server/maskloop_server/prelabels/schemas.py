"""Request and response schemas of pre-labelling and suggestions."""

from datetime import datetime

from pydantic import Field

from maskloop_server.core.schemas import RequestSchema, ResponseSchema
from maskloop_server.core.types import SingleLineText
from maskloop_server.db.models.prelabels import SuggestionKind


class NewPrelabelRun(RequestSchema):
    # A trained model's name, "detector" for the default detector, or a hub id. None selects the best model.
    model: SingleLineText | None = None
    # A trained tracker's name, or "motion" for the tracker that needs no training. None selects the best.
    tracker: SingleLineText | None = None
    labels: dict[SingleLineText, SingleLineText] = Field({}, max_length=1000)  # Maps detector labels to class names.
    sequences: list[SingleLineText] = Field([], max_length=10_000)  # Empty selects all pending sequences.


class PrelabelParams(RequestSchema):
    model_id: int | None  # Exactly one of `model_id` and `detector` is set.
    detector: str | None
    tracker_id: int | None
    motion: bool
    labels: dict[str, str]
    sequence_ids: list[int]


class PrelabelRunView(ResponseSchema):
    id: int
    source: str
    created_at: datetime
    undone: bool
    sequences: int
    tracks: int  # Excludes removed tracks.


class PrelabelUndoResult(ResponseSchema):
    removed_tracks: int
    kept_tracks: int  # The tracks that a user has changed.


class SuggestionView(ResponseSchema):
    id: int
    kind: SuggestionKind
    chance: float
    reason: str
    sequence_id: int
    # The later shape. A merge joins this track to the earlier one, and a split cuts it at this frame.
    track_id: int
    frame: int
    earlier_track_id: int
    earlier_frame: int


class PrelabelStatus(ResponseSchema):
    detector: str  # The installation's default detector.
    waiting: list[str]  # The sequences that a new run would label.
    underway: list[str]  # The sequences of queued and running jobs.
    runs: list[PrelabelRunView]


class SuggestionUpdate(RequestSchema):
    dismissed: bool
