"""Running totals, so that the dashboard reads neither the masks nor the edit log.

Each edit updates them under its sequence's revision lock, so they always equal a count of the stored masks.
"""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import Base


class HourlyActivity(Base):
    """One user's active time in one sequence and hour, and the counts of the stored masks attributed to it."""

    __tablename__ = "activities"
    __table_args__ = (Index(None, "user_id", "last_at"),)

    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    hour: Mapped[datetime] = mapped_column(primary_key=True)
    correction_count: Mapped[int] = mapped_column("fixes")  # It counts manual masks by `Shape.corrected_version`.
    # It counts approved masks that are not manual by `Shape.reviewed_version`.
    accepted_count: Mapped[int] = mapped_column("accepted")
    # It counts manual and approved masks by `Shape.reviewed_version`.
    resolved_count: Mapped[int] = mapped_column("settled")
    active_seconds: Mapped[float] = mapped_column("seconds")
    last_edit_at: Mapped[datetime] = mapped_column("last_at")


class CorrectionRoundStatistics(Base):
    """The sums of `Shape.correction_statistics` over one correction round. Changes are sums of 1 - IoU."""

    __tablename__ = "rounds"

    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    correction_count: Mapped[int] = mapped_column("fixes")
    correction_change: Mapped[float] = mapped_column("fix_change")
    mask_count: Mapped[int] = mapped_column("masks")
    mask_change: Mapped[float]
