"""The local cache of a remote storage's files."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_IN_USE_SECONDS = 60


class RemoteFileCache:
    """Local copies of remote files in `directory`. Above `max_bytes`, the least recently used ones are evicted."""

    def __init__(self, directory: Path, max_bytes: int) -> None:
        self.directory = directory
        self._max_bytes = max_bytes
        # It counts from the last eviction. It starts high because an earlier process may have filled the cache.
        self._added_bytes = max_bytes
        self._eviction_lock = threading.Lock()

    def fetch_file(self, remote: "AbstractFileSystem", key: str) -> Path:
        cached_path = self.directory / key
        with suppress(FileNotFoundError):
            os.utime(cached_path)
            return cached_path
        cached_path.parent.mkdir(parents=True, exist_ok=True)
        download_path = self.directory / uuid4().hex
        try:
            remote.get_file(key, str(download_path))
            self._added_bytes += download_path.stat().st_size
            download_path.replace(cached_path)
        finally:
            download_path.unlink(missing_ok=True)
        with self._eviction_lock:
            if self._added_bytes > self._max_bytes / 10:
                self._added_bytes = 0
                self._evict_files()
        return cached_path

    def _evict_files(self) -> None:
        files = []
        for path in self.directory.rglob("*"):
            with suppress(FileNotFoundError):  # Other processes evict from the same directory.
                files += [(path.stat(), path)] if path.is_file() else []
        total_bytes = 0
        for stat, path in sorted(files, key=lambda file: -file[0].st_mtime):
            total_bytes += stat.st_size
            if total_bytes > 0.9 * self._max_bytes and stat.st_mtime < time.time() - _IN_USE_SECONDS:
                path.unlink(missing_ok=True)
