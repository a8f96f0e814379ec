"""The schemas of export options and reports."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from maskloop.config.export_formats import ExportFormat, IgnoredFramePolicy
from maskloop_server.core.schemas import RequestSchema, ResponseSchema

# The scopes are all masks, manual or approved masks, and the tracks that a reviewer has approved.
ExportScope = Literal["all", "checked", "approved"]


class ExportOptions(RequestSchema):
    format: ExportFormat = "kitti-mots"
    scope: ExportScope = "all"
    images: bool = True
    ignored_frames: IgnoredFramePolicy = "drop"  # It applies to COCO, YouTube-VIS, DAVIS and YOLO.


class RenumberedTrackView(ResponseSchema):
    sequence: str
    class_name: str
    track: int
    exported_id: int


class ExportReport(ResponseSchema):
    sequences: int = 0
    val_sequences: int = 0
    frames: int = 0
    tracks: int = 0
    boxes: int = 0
    masks: int = 0
    unreviewed: int = 0
    missing: int = 0  # It counts boxes without a mask, which mask formats export as ignore regions.
    invisible: int = 0  # It counts boxes whose mask is empty or fully occluded.
    withheld: int = 0  # It counts boxes outside the scope, which are exported as ignored.
    unlabeled_frames: int = 0  # These frames are omitted, and excluded from the counts above.
    dropped_frames: int = 0  # These frames are omitted for their ignore regions, and excluded from the counts above.
    # It counts the data that the format cannot store, by description.
    not_held: dict[str, int] = Field(default_factory=dict)
    renumbered: list[RenumberedTrackView] = Field(default_factory=list)  # Only the first 1,000 are listed.
    notes: list[str] = Field(default_factory=list)


class ExportView(ResponseSchema):
    id: int
    created_at: datetime
    size: int
    options: ExportOptions
    report: ExportReport
