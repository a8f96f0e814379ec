"""The tables of the edit log."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import Base, get_utc_now


class Edit(Base):
    """One user action in the append-only edit log."""

    __tablename__ = "edits"
    __table_args__ = (UniqueConstraint("sequence_id", "key"), Index(None, "sequence_id", "revision"))

    id: Mapped[int] = mapped_column(primary_key=True)
    sequence_id: Mapped[int] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"))
    key: Mapped[str]  # This is the client's idempotency key.
    revision: Mapped[int]
    author: Mapped[str]  # This is the name of a user or a program.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    action: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class Change(Base):
    """An edit's effect on a shape (track and frame), a track (no frame) or an ignore region (no track)."""

    __tablename__ = "changes"
    __table_args__ = (Index(None, "track_id", "frame"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    edit_id: Mapped[int] = mapped_column(ForeignKey("edits.id", ondelete="CASCADE"), index=True)
    track_id: Mapped[int | None] = mapped_column(ForeignKey("tracks.id", ondelete="CASCADE"))
    frame: Mapped[int | None]
    before: Mapped[dict[str, Any] | None]
    after: Mapped[dict[str, Any] | None]
