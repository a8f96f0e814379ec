"""The table of finished exports."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import NEVER_REUSE_IDS, Base, FileKey, get_utc_now


class Export(Base):
    """A finished export, kept as a zip archive."""

    __tablename__ = "exports"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    file: Mapped[FileKey]
    size: Mapped[int] = mapped_column(BigInteger)
    options: Mapped[dict[str, Any]]
    report: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)  # This is the time of its database snapshot.
