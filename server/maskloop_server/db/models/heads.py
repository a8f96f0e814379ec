"""The table of mask head trainings."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import Base, FileKey, get_utc_now


class HeadTrainingRecord(Base):
    """One training of the project's shared head or, if `track_id` is set, of that track's head."""

    __tablename__ = "heads"
    __table_args__ = (Index(None, "project_id", "track_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    track_id: Mapped[int | None] = mapped_column(ForeignKey("tracks.id", ondelete="CASCADE"))
    engine: Mapped[str]
    model: Mapped[str]  # This is the frozen network whose features the head reads.
    manual_mask_count: Mapped[int] = mapped_column("manual_masks")
    manual_version: Mapped[int]  # This is the track's `manual_version` at the time of the training.
    # Both scores are the mean IoU on held-out manual masks.
    score_before: Mapped[float | None]
    score_after: Mapped[float | None]
    file: Mapped[FileKey | None]  # It is None if the score did not improve, or a later head replaced it.
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
