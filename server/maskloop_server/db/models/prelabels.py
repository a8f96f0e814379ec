"""The tables of pre-labeling runs and track suggestions."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import NEVER_REUSE_IDS, Base, get_utc_now

SuggestionKind = Literal["merge", "split", "delete"]


class PrelabelRun(Base):
    """One job that proposed tracks."""

    __tablename__ = "prelabel_runs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"))
    source: Mapped[str]  # This names the model or tracker that produced its tracks.
    undone: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class PrelabelProgress(Base):
    """The number of frames of a sequence that a run has processed."""

    __tablename__ = "prelabel_parts"

    run_id: Mapped[int] = mapped_column(ForeignKey("prelabel_runs.id", ondelete="CASCADE"), primary_key=True)
    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"), primary_key=True)
    completed_frame_count: Mapped[int] = mapped_column("frames_done")


class PrelabelTrack(Base):
    __tablename__ = "prelabel_tracks"

    track_id: Mapped[int] = mapped_column(ForeignKey("tracks.id", ondelete="CASCADE"), primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("prelabel_runs.id", ondelete="CASCADE"), index=True)


class Suggestion(Base):
    """A probable identity error between an earlier and a later box.

    Each box is identified by its frame and center, not by its track, so a suggestion survives other merges and splits.
    """

    __tablename__ = "suggestions"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"), index=True)
    kind: Mapped[SuggestionKind] = mapped_column(String)
    probability: Mapped[float] = mapped_column("chance", index=True)
    reason: Mapped[str]
    dismissed: Mapped[bool] = mapped_column(default=False)

    earlier_frame: Mapped[int]
    earlier_x: Mapped[float]
    earlier_y: Mapped[float]
    later_frame: Mapped[int]
    later_x: Mapped[float]
    later_y: Mapped[float]
