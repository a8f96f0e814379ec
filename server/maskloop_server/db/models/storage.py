"""The table of storage keys."""

from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import Base


class StoredFile(Base):
    """The record of a key that this database created, from before its files are written until after their removal.

    The cleanup removes only recorded keys, so it cannot touch the files of another database that shares the storage.
    """

    __tablename__ = "stored_files"

    key: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str | None]  # This process writes or removes the files. It is null once a row refers to the key.
    reserved_at: Mapped[datetime | None]
    # It maps each file's name after the key to `[size, crc32]`. Version 0.1.0 recorded none.
    checksums: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
