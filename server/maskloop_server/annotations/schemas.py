"""Request and response schemas of sequences, frames, tracks and shapes."""

from typing import Literal

from maskloop_server.core.schemas import RequestSchema, ResponseSchema
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.masks import BoxOrigin, MaskOrigin
from maskloop_server.db.models.sequences import Split
from maskloop_server.db.models.tracks import TrackState
from maskloop_server.projects.schemas import ProjectView


class TrackView(ResponseSchema):
    id: int
    class_id: int
    number: int
    exported_id: int | None  # None where the class has more tracks than KITTI MOTS can hold.
    state: TrackState
    assignee_id: int | None


class SequenceView(ResponseSchema):
    id: int
    name: str
    width: int
    height: int
    pixel_aspect: float
    revision: int
    image_version: str
    archived: bool
    assignee_id: int | None
    project: ProjectView
    frames: list[int]
    tracks: list[TrackView]


class SequenceChange(RequestSchema):
    name: str | None = None
    split: Split | None = None
    archived: bool | None = None


class LabeledRangeChange(RequestSchema):
    first: NonNegativeInt32
    last: NonNegativeInt32
    labeled: bool


ThumbnailOrder = Literal["time", "doubt"]


class ShapeView(ResponseSchema):
    track_id: int
    version: int
    box: tuple[float, float, float, float]
    box_origin: BoxOrigin
    rle: str | None  # The visible pixels, after overlaps are resolved.
    origin: MaskOrigin | None
    approved: bool
    depth: int
    doubt: float
    doubtful: bool
    reason: str | None
    stale: bool
    polygons: list[list[tuple[float, float]]] | None
    earlier_rle: str | None  # The previous mask, if the last regeneration changed it significantly.


class Thumbnail(ResponseSchema):
    frame: int
    shape: ShapeView


class ThumbnailPage(ResponseSchema):
    revision: int
    total: int
    frames: list[int]  # All of the track's frames, in the requested order.
    cells: list[Thumbnail]


class Timeline(ResponseSchema):
    """A track's frames. `states` has a letter for each: manual, approved, doubtful, generated, or box only."""

    frames: list[int]
    states: str
    keyframes: list[int]  # The frames with a manual mask or a drawn box.
    changed: list[int]  # The frames whose mask the last regeneration changed significantly.


class FrameView(ResponseSchema):
    number: int
    revision: int
    shapes: list[ShapeView]
    ignore_rle: str | None  # The ignore region without the objects' pixels.
    uncut_ignore_rle: str | None
    ignore_version: int
