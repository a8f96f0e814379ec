"""The tables of references, scores and tracking errors."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, String
from sqlalchemy.orm import Mapped, mapped_column

from maskloop.metrics import TrackingErrorKind
from maskloop_server.db.base import NEVER_REUSE_IDS, Base, FileKey, get_utc_now


class Reference(Base):
    """Ground truth for scoring. It is stored as files, not shapes, so it cannot leak into a model, queue or export."""

    __tablename__ = "reference_sets"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    directory: Mapped[FileKey] = mapped_column("folder")
    contents: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class Score(Base):
    __tablename__ = "scores"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    reference: Mapped[str]  # This is the name, because a score outlives its reference.
    subject: Mapped[str | None]  # This is the name of the uploaded results, or None for the project itself.
    rule: Mapped[str]
    combined: Mapped[dict[str, Any]]
    sequences: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    notes: Mapped[list[Any]]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class TrackingErrorRecord(Base):
    __tablename__ = "mistakes"
    __table_args__ = (Index(None, "score_id", "kind"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    score_id: Mapped[int] = mapped_column(ForeignKey("scores.id", ondelete="CASCADE"))
    kind: Mapped[TrackingErrorKind] = mapped_column(String)
    sequence_name: Mapped[str]
    class_name: Mapped[str]
    details: Mapped[dict[str, Any]]
