"""The tables of track state transitions and comments."""

from datetime import datetime

from sqlalchemy import ForeignKey, String, Text
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import NEVER_REUSE_IDS, Base, get_utc_now
from maskloop_server.db.models.tracks import TrackState


class TrackStateTransition(Base):
    """A user's change of a track's workflow state."""

    __tablename__ = "handovers"

    id: Mapped[int] = mapped_column(primary_key=True)
    track_id: Mapped[int] = mapped_column(ForeignKey("tracks.id", ondelete="CASCADE"), index=True)
    state: Mapped[TrackState] = mapped_column(String)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    # This user annotated the track.
    annotator_id: Mapped[int | None] = mapped_column("worker_id", ForeignKey("users.id"))
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class Comment(Base):
    __tablename__ = "comments"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"), index=True)
    track_id: Mapped[int] = mapped_column(ForeignKey("tracks.id", ondelete="CASCADE"), index=True)
    frame: Mapped[int]
    x: Mapped[float]
    y: Mapped[float]
    text: Mapped[str] = mapped_column(Text)
    author: Mapped[str]
    resolved: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
