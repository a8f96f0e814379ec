"""Reservations of the keys whose files a process is writing, which the cleanup must not remove."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from sqlalchemy import update
from sqlalchemy.orm import Session, object_mapper

from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.storage import StoredFile
from maskloop_server.storage.checksums import Checksum

if TYPE_CHECKING:
    from filelock import BaseFileLock

OWNER_LOCK_SUFFIX = ".owner"


class KeyReservations:
    """The keys that one `AppContext` has reserved. Its lock file shows other processes that it is still running."""

    def __init__(self, locks_directory: Path) -> None:
        self.owner = uuid4().hex
        # The value of a reserved key is None until the key is published.
        self.checksums: dict[str, dict[str, Checksum] | None] = {}
        self._lock_path = locks_directory / f"{self.owner}{OWNER_LOCK_SUFFIX}"
        self._file_lock: BaseFileLock | None = None
        self._mutex = threading.Lock()

    def acquire_owner_lock(self) -> None:
        """Hold the lock file for the rest of this object's life. Call this before `owner` is written to a record."""
        from filelock import FileLock

        with self._mutex:
            if self._file_lock is None:
                file_lock = FileLock(self._lock_path, thread_local=False)
                file_lock.acquire()
                self._file_lock = file_lock

    def confirm_referenced_keys(self, session: Session, *_: Any) -> None:
        """Confirm each reserved key that a row in this flush refers to. This is a `before_flush` listener."""
        if not self.checksums:
            return
        for row in (*session.new, *session.dirty):
            for name, column in object_mapper(row).columns.items():
                if column.info.get("holds_file") and (key := vars(row).get(name)) in self.checksums:
                    self.confirm_key(session, str(key))

    def confirm_key(self, session: Session, key: str) -> None:
        """End the reservation of `key` in the transaction that refers to it, or fail if the cleanup has claimed it."""
        checksums = self.checksums[key]
        checksums_by_suffix = checksums and {name.removeprefix(key): checksum for name, checksum in checksums.items()}
        is_unclaimed = (StoredFile.owner == self.owner) | StoredFile.owner.is_(None)
        statement = (
            update(StoredFile)
            .where(StoredFile.key == key, is_unclaimed)
            .values(owner=None, checksums=checksums_by_suffix)
        )
        if session.connection().scalar(statement.returning(StoredFile.key)) is None:
            raise ConflictError(f"The reservation of {key} expired, and its files were removed; try again")
