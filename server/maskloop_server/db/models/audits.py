"""The tables of audits and their samples."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import NEVER_REUSE_IDS, Base, get_utc_now


class Audit(Base):
    __tablename__ = "audits"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    population: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class AuditSample(Base):
    """A copy of a mask at the time of sampling, so that a later correction cannot bias the estimate.

    It outlives its track, class and sequence, so their ids, which are never reused, are not foreign keys.
    """

    __tablename__ = "samples"

    audit_id: Mapped[int] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    sequence_id: Mapped[int]
    sequence_name: Mapped[str]
    sequence_mask_count: Mapped[int]  # This is the sequence's contribution to `Audit.population`.
    width: Mapped[int]
    height: Mapped[int]
    class_id: Mapped[int]
    class_name: Mapped[str]
    track_id: Mapped[int]
    frame: Mapped[int]
    box: Mapped[list[Any]]
    is_incorrect: Mapped[bool | None] = mapped_column("bad")
    reviewer_id: Mapped[int | None] = mapped_column("judge_id", ForeignKey("users.id"))
    rle: Mapped[str] = mapped_column(Text)
