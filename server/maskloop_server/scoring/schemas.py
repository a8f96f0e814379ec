"""The schemas of references, scores and tracking errors."""

from datetime import datetime

from pydantic import Field

from maskloop.metrics import FrameSelection, MatchingRule, TrackingErrorKind
from maskloop_server.core.schemas import ResponseSchema
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.imports.schemas import ClassMap, ImportSource, ReadOptionFields


class NewReference(ReadOptionFields):
    labels: ImportSource
    name: str
    sequence: str | None = None  # It names the sequence of single-sequence labels, overriding the file name.


class NewScore(ReadOptionFields):
    reference_id: NonNegativeInt32
    results: ImportSource | None = None  # None scores the project's current state.
    name: str = "Uploaded results"
    rule: MatchingRule = "paper"
    boxes: bool = False  # If set, boxes are scored even if the reference has masks.
    class_map: ClassMap = Field(default_factory=dict)
    frames: FrameSelection = "auto"
    sequence: str | None = None  # It overrides the sequence name of a single-sequence reference.


class ReferenceContents(ResponseSchema):
    sequences: list[tuple[str, ...]]  # Each entry lists one sequence's names, the preferred one first.
    classes: dict[str, int]  # It maps each class name to its label count.
    formats: list[str]
    has_masks: bool
    names_sequences: bool = True  # It is False for a single file, such as gt.txt, that names no sequence.
    seqmaps: list[dict[str, int | None]]


class ReferenceView(ResponseSchema):
    id: int
    name: str
    contents: ReferenceContents
    created_at: datetime


class ScoreSummary(ResponseSchema):
    id: int
    reference: str
    subject: str | None
    rule: MatchingRule
    combined: dict[str, dict[str, float]]  # The keys are class and then metric. Ratios are in percent.
    notes: list[str]
    created_at: datetime


class ScoreView(ScoreSummary):
    sequences: dict[str, dict[str, dict[str, float]]]


class TrackingErrorObject(ResponseSchema):
    track: int
    frame: int
    box: list[float]  # The order is left, top, right, bottom, in pixels.
    rle: str | None


class TrackingErrorDetails(ResponseSchema):
    frame: int
    height: int
    width: int
    sequence_id: int | None  # It is set if the project has the frame.
    track_id: int | None  # It is set if the result is one of the project's tracks.
    truth: TrackingErrorObject | None
    result: TrackingErrorObject | None
    earlier: TrackingErrorObject | None  # For an identity switch, this result last matched the object.


class TrackingErrorView(ResponseSchema):
    id: int
    kind: TrackingErrorKind
    sequence_name: str
    class_name: str
    details: TrackingErrorDetails


class TrackingErrorPage(ResponseSchema):
    total: int
    mistakes: list[TrackingErrorView]
