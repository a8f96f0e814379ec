"""Request and response schemas of linking."""

from pydantic import Field

from maskloop.config.tracker import TrackerName
from maskloop_server.core.schemas import RequestSchema, ResponseSchema
from maskloop_server.core.types import SingleLineText


class NewLinking(RequestSchema):
    tracker: TrackerName | None = None  # None selects consistency, or sort if training fails.
    # A trained tracker's name. None selects one that was trained on the sequences, and trains it if none exists.
    model: SingleLineText | None = None
    suggest_only: bool = False  # Only suggest merges of existing tracks, and create no tracks.


class LinkingParams(RequestSchema):
    tracker: TrackerName | None
    model_id: int | None
    suggest_only: bool


class LinkedSequence(ResponseSchema):
    name: str
    detections: int = 0
    tracks: int = 0
    boxes: int = 0  # Includes interpolated boxes.
    suggestions: int = 0


class LinkingResult(ResponseSchema):
    """A link job's result."""

    tracker: TrackerName
    model: str | None = None
    note: str | None = None  # Why the default tracker was not used.
    run: int | None = None
    sequences: list[LinkedSequence] = Field(default_factory=list)


class LinkingStatus(ResponseSchema):
    untracked: int  # The number of detections without a track.
    has_frames: bool
    has_tracks: bool
    last: LinkingResult | None
