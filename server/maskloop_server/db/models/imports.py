"""The tables of resumable uploads."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import NEVER_REUSE_IDS, Base, FileKey, get_utc_now


class Upload(Base):
    """Files that a browser uploads as one concatenated byte stream, split into chunks."""

    __tablename__ = "uploads"
    __table_args__ = (NEVER_REUSE_IDS,)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    fingerprint: Mapped[str]  # This is the hash of the files' names, sizes and modification times.
    size: Mapped[int] = mapped_column(BigInteger)
    files: Mapped[list[Any]] = mapped_column(deferred=True)  # Each entry is [path, size in bytes].
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)


class UploadChunk(Base):
    __tablename__ = "upload_chunks"

    upload_id: Mapped[int] = mapped_column(ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    file: Mapped[FileKey]
