"""Request and response schemas of interactive segmentation and mask propagation."""

from typing import Literal

from pydantic import Field

from maskloop_server.core.schemas import RequestSchema, ResponseSchema
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.edits.operation import EditKey


class SegmentClick(RequestSchema):
    x: float
    y: float
    positive: bool = True


class SegmentPrompt(RequestSchema):
    clicks: list[SegmentClick] = Field(default_factory=list, max_length=200)
    box: tuple[float, float, float, float] | None = None
    track_id: NonNegativeInt32 | None = None  # The model also reads this track's box and its manual masks.
    # The mask to refine; by default the visible mask of `track_id`. `box` and positive clicks only add pixels to it,
    # and negative clicks only remove some. An empty mask starts a new segmentation.
    rle: str | None = None


class SegmentResult(ResponseSchema):
    rle: str


class PropagationRequest(RequestSchema):
    frame: NonNegativeInt32
    direction: Literal["forward", "backward"]
    key: EditKey  # The key of the edit that will hold the new boxes, for undo.
