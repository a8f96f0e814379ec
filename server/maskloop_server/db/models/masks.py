"""The table of shapes, and the indexes of the review queue."""

from functools import cache
from typing import Any, Literal

from sqlalchemy import ColumnElement, ForeignKey, Index, String, Text, false, literal_column, text
from sqlalchemy.orm import Mapped, mapped_column

from maskloop.active_learning.uncertainty import UNCERTAINTY_THRESHOLD
from maskloop.boxes import Box
from maskloop_server.db.base import Base
from maskloop_server.db.models.tracks import Track

MaskOrigin = Literal["manual", "generated", "proposal"]
# A "derived" box is a mask's bounding box, and a "tracked" box is a model's prediction.
BoxOrigin = Literal["imported", "drawn", "interpolated", "derived", "tracked"]

_MIN_SIGNIFICANT_DISTANCE = 0.03


def is_protected(origin: Any, approved: Any) -> Any:
    """Return whether a mask is manual or approved, so that no job may change it. Accepts values or SQL columns."""
    return (origin == "manual") | approved


class Shape(Base):
    """One track in one frame: a box in pixels (x0, y0, x1, y1) and an optional mask."""

    __tablename__ = "shapes"
    __table_args__ = (Index(None, "sequence_id", "frame"), Index(None, "sequence_id", "origin"))

    track_id: Mapped[int] = mapped_column(ForeignKey("tracks.id", ondelete="CASCADE"), primary_key=True)
    frame: Mapped[int] = mapped_column(primary_key=True)
    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"))
    version: Mapped[int] = mapped_column(default=0)  # This is the revision of its last change by a user or a job.

    x0: Mapped[float]
    y0: Mapped[float]
    x1: Mapped[float]
    y1: Mapped[float]
    box_origin: Mapped[BoxOrigin] = mapped_column(String)
    box_version: Mapped[int] = mapped_column(default=0)
    # The object was marked outside after this frame, so no boxes are interpolated from here.
    is_last_before_outside: Mapped[bool] = mapped_column("exits", default=False, server_default=false())

    origin: Mapped[MaskOrigin | None] = mapped_column(String)
    approved: Mapped[bool] = mapped_column(default=False)
    depth: Mapped[int] = mapped_column(default=0)
    drawn_version: Mapped[int] = mapped_column(default=0)  # It orders overlapping masks, and an undo restores it.
    edited_version: Mapped[int] = mapped_column(default=0)  # This is the revision of a user's last edit or review.

    # These columns hold a model's outputs and the versions of its inputs.
    score: Mapped[float] = mapped_column(default=0.0)
    uncertainty: Mapped[float] = mapped_column("doubt", default=0.0)
    reason: Mapped[str | None]
    # This is the uncertainty before the overlap penalty.
    model_uncertainty: Mapped[float] = mapped_column("model_doubt", default=0.0, server_default="0")
    model_reason: Mapped[str | None]
    source_box_version: Mapped[int] = mapped_column("made_from_box", default=-1)
    source_manual_version: Mapped[int] = mapped_column("made_from_manual", default=-1)
    head_id: Mapped[int | None]
    fingerprint: Mapped[str | None]  # This is the hash of the mask and of all the engine's inputs for it.
    # This is 1 - IoU with `previous_rle`.
    previous_mask_distance: Mapped[float] = mapped_column("change", default=0.0, server_default="0")

    # Large values come last, so that SQLite reads the columns above without reading overflow pages.
    rle: Mapped[str | None] = mapped_column(Text)  # This is the whole mask, including occluded pixels.
    score_map: Mapped[bytes | None]  # It holds the local scores of a generated mask.
    polygons: Mapped[list[Any] | None]
    # This is the mask that the last regeneration replaced.
    previous_rle: Mapped[str | None] = mapped_column("earlier_rle", Text)

    # These columns attribute the mask in the dashboard's statistics.
    # This is the revision at which it became manual or approved.
    reviewed_version: Mapped[int] = mapped_column(default=0, server_default="0")
    # This is the revision of a user's last correction.
    corrected_version: Mapped[int] = mapped_column("fixed_version", default=0, server_default="0")
    # It is set on a manual mask that replaced a generated one.
    correction_statistics: Mapped[dict[str, Any] | None] = mapped_column("fix_statistics")

    @property
    def box(self) -> Box:
        return Box(self.x0, self.y0, self.x1, self.y1)

    @box.setter
    def box(self, box: Box) -> None:
        self.x0, self.y0, self.x1, self.y1 = map(float, box)

    @property
    def protected(self) -> bool:
        return bool(is_protected(self.origin, self.approved))

    @classmethod
    @cache
    def is_unreviewed(cls) -> ColumnElement[bool]:
        # A literal is needed to match the partial indexes.
        return ~cls.approved & (cls.origin != literal_column("'manual'"))

    @classmethod
    @cache
    def is_uncertain(cls) -> ColumnElement[bool]:
        return cls.is_unreviewed() & (cls.uncertainty >= UNCERTAINTY_THRESHOLD)

    @classmethod
    @cache
    def has_significant_change(cls) -> ColumnElement[bool]:
        """Return the SQL condition that the last regeneration changed an unreviewed mask enough for another review."""
        return cls.is_unreviewed() & (cls.previous_mask_distance >= _MIN_SIGNIFICANT_DISTANCE)

    @classmethod
    @cache
    def needs_mask(cls) -> ColumnElement[bool]:
        """Return the SQL condition that the mask is missing, or unreviewed and outdated.

        The query must join `Track`.
        """
        is_outdated = (cls.source_box_version != cls.box_version) | (cls.source_manual_version != Track.manual_version)
        return cls.origin.is_(None) | (cls.is_unreviewed() & is_outdated)


# These partial indexes serve the review queues of a project and of a sequence.
_UNREVIEWED_FILTER: dict[str, Any] = {
    "postgresql_where": text("NOT approved AND origin != 'manual'"),
    "sqlite_where": Shape.is_unreviewed(),
}
# Track and frame break ties, because imported proposals all have the same uncertainty.
_REVIEW_ORDER = (Shape.uncertainty.desc(), Shape.track_id, Shape.frame)
Index("ix_shapes_worst_first", *_REVIEW_ORDER, **_UNREVIEWED_FILTER)
Index("ix_shapes_sequence_worst_first", Shape.sequence_id, *_REVIEW_ORDER, **_UNREVIEWED_FILTER)
