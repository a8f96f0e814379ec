"""The tables of tracks and untracked detections."""

from typing import Literal

from sqlalchemy import ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import NEVER_REUSE_IDS, Base

TrackState = Literal["to_do", "in_progress", "in_review", "sent_back", "approved"]


class Track(Base):
    __tablename__ = "tracks"
    __table_args__ = (Index(None, "sequence_id", "revision"), NEVER_REUSE_IDS)

    id: Mapped[int] = mapped_column(primary_key=True)
    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"))
    class_id: Mapped[int] = mapped_column(ForeignKey("classes.id"))
    number: Mapped[int]  # This is the imported id, unique among a class's tracks that are not removed.
    # A removed track has no shapes. It keeps its row, so that its history can be restored.
    removed: Mapped[bool] = mapped_column(default=False)
    revision: Mapped[int] = mapped_column(default=0)  # This is the revision of the last change to it or its shapes.
    # This is the revision of the last change to its manual masks.
    manual_version: Mapped[int] = mapped_column(default=0)
    state: Mapped[TrackState] = mapped_column(String, default="to_do")
    assignee_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # None inherits the sequence's assignee.


class DetectionRecord(Base):
    """A box that belongs to no track yet."""

    __tablename__ = "detections"

    id: Mapped[int] = mapped_column(primary_key=True)
    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"), index=True)
    class_id: Mapped[int] = mapped_column(ForeignKey("classes.id"))
    frame: Mapped[int]
    x0: Mapped[float]
    y0: Mapped[float]
    x1: Mapped[float]
    y1: Mapped[float]
    score: Mapped[float | None]
