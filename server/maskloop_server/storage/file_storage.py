"""Storage of frames, weights and exports, in the home directory or in any fsspec file system.

A file or directory is written once under a new key, published, and never changed, so any copy can be cached.
"""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast
from uuid import uuid4

from maskloop.errors import InputError
from maskloop.utils.atomic_directory import create_temporary_directory, remove_path
from maskloop_server.core.settings import Settings
from maskloop_server.storage.cache import RemoteFileCache
from maskloop_server.storage.checksums import Checksum, compute_checksum
from maskloop_server.storage.home import restrict_permissions

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_SYNC_THREAD_COUNT = 32  # Concurrent fsync calls share one journal commit.
_UPLOAD_THREAD_COUNT = 8


class FileStorage:
    def __init__(self, settings: Settings) -> None:
        self._remote: AbstractFileSystem | None = None
        self._local_root = settings.home
        if settings.storage_url:
            self._remote = _open_remote_storage(settings.storage_url)
            self._local_root = settings.home / "outgoing"
            self._cache = RemoteFileCache(settings.home / "cache", settings.storage_cache_mb << 20)

    def create_scratch_directory(self) -> AbstractContextManager[Path]:
        """Return a temporary directory on the file system of `get_local_path`. The cleanup removes it after a crash."""
        self.get_local_path("scratch").mkdir(0o700, parents=True, exist_ok=True)
        return create_temporary_directory(self.get_local_path("scratch"))

    def create_key(self, directory: str, suffix: str = "") -> str:
        """Return a new random key under `directory` that ends in `suffix`. It contains no user input."""
        self.get_local_path(directory).mkdir(0o700, parents=True, exist_ok=True)
        return f"{directory}/{uuid4().hex}{suffix}"

    def get_local_path(self, key: str) -> Path:
        """Return the path at which the files of `key` are written before they are published."""
        return self._local_root / key

    def publish_key(self, key: str) -> None:
        """Make the file or directory `key` durable and visible to every host. Call this before a row refers to it."""
        path = self.get_local_path(key)
        files = _list_files(path)
        if self._remote is None:
            with ThreadPoolExecutor(_SYNC_THREAD_COUNT) as pool:
                list(pool.map(sync_path, files))
            if os.name == "posix":  # A directory entry is durable only after its directory is synced.
                for directory in {self._local_root, path.parent, *(file.parent for file in files)}:
                    sync_path(directory, os.O_RDONLY)
        elif files:
            with ThreadPoolExecutor(_UPLOAD_THREAD_COUNT) as pool:
                list(pool.map(partial(self._upload_file, self._remote), files))
            remove_path(path)
            if "file" in self._remote.fs.protocol:  # A shared directory keeps its group's access.
                restrict_permissions(Path(self._remote.path, key).parent, 0o007)

    def _upload_file(self, remote: "AbstractFileSystem", file: Path) -> None:
        name = file.relative_to(self._local_root)
        if not remote.fs.async_impl:  # Object stores have no directories.
            remote.makedirs(name.parent.as_posix(), exist_ok=True)
        remote.put_file(str(file), name.as_posix())

    def fetch_file(self, key: str) -> Path:
        """Return a local path of the published file `key`.

        Read it at once: a cached copy can be evicted after a minute.
        """
        if self._remote is None:
            return self.get_local_path(key)
        return self._cache.fetch_file(self._remote, key)

    def list_file_names(self, key: str) -> list[str]:
        """Return the sorted names under the published `key`, as `fetch_file` accepts them."""
        if self._remote is None:
            names = [file.relative_to(self._local_root).as_posix() for file in _list_files(self.get_local_path(key))]
        else:
            names = self._remote.find(key)
        if not names:
            raise FileNotFoundError(key)
        return sorted(names)

    def compute_checksums(self, key: str) -> dict[str, Checksum]:
        """Return the checksum of each file that was written under `key` and is not yet published, by its name."""
        checksums = {}
        for path in _list_files(self.get_local_path(key)):
            with path.open("rb") as file:
                checksums[path.relative_to(self._local_root).as_posix()] = compute_checksum(file)
        return checksums

    def list_sizes(self, key: str) -> dict[str, int]:
        """Return the size of each file that the storage holds under `key`, by its name."""
        if self._remote is not None:
            return {name: info["size"] for name, info in sorted(self._remote.find(key, detail=True).items())}
        sizes = {}
        for path in sorted(_list_files(self.get_local_path(key))):
            with suppress(FileNotFoundError, NotADirectoryError):
                sizes[path.relative_to(self._local_root).as_posix()] = path.stat().st_size
        return sizes

    def list_directory(self, directory: str) -> list[str]:
        """Return `directory/entry` for each entry of a top-level directory of the storage, such as `frames`."""
        with suppress(FileNotFoundError, NotADirectoryError):
            if self._remote is None:
                return [f"{directory}/{path.name}" for path in self.get_local_path(directory).iterdir()]
            return [name for name in self._remote.ls(directory, detail=False) if name.rstrip("/") != directory]
        return []

    def open_file(self, name: str) -> BinaryIO:
        """Open a published file in the storage itself, so that a cached copy cannot hide damage."""
        if self._remote is None:
            return self.get_local_path(name).open("rb")
        return cast(BinaryIO, self._remote.open(name, "rb"))

    def list_cached_keys(self) -> list[str]:
        if self._remote is None:
            return []
        return [path.relative_to(self._cache.directory).as_posix() for path in self._cache.directory.glob("*/*")]

    def remove_cached_copy(self, key: str) -> None:
        remove_path(self._cache.directory / key)

    @contextmanager
    def open_local_directory(self, key: str) -> Iterator[Path]:
        """Yield a local path of the published directory `key`, which is valid until the block ends."""
        if self._remote is None:
            yield self.get_local_path(key)
            return
        with self.create_scratch_directory() as directory:
            for name in self._remote.find(key):
                local_path = Path(directory, Path(name).relative_to(key))
                local_path.parent.mkdir(parents=True, exist_ok=True)
                self._remote.get_file(name, str(local_path))
            yield directory

    def remove_key(self, key: str) -> None:
        """Remove the file or directory `key`, whether or not it was published."""
        remove_path(self.get_local_path(key))
        if self._remote is not None:
            self.remove_cached_copy(key)
            with suppress(FileNotFoundError):
                self._remote.rm(key, recursive=True)


def _open_remote_storage(url: str) -> "AbstractFileSystem":
    import fsspec  # The import is slow, and most installations never need it.

    try:
        # Other hosts add files, so a cached listing would be stale.
        storage, root = fsspec.url_to_fs(url, use_listings_cache=False, skip_instance_cache=True)
        # In S3, a prefix does not exist until it holds a file, but its bucket does.
        root_exists = storage.exists(root) or storage.exists(root.partition("/")[0] or root)
    except Exception as error:  # Each storage backend raises its own exception types.
        raise InputError(f"MASKLOOP_STORAGE_URL cannot be used: {error}") from error
    if not root_exists:
        raise InputError(f"MASKLOOP_STORAGE_URL: {root} does not exist")
    return fsspec.filesystem("dir", path=root, fs=storage)


def is_storage_key(text: str) -> bool:
    return re.fullmatch(r"[a-z_-]+/[0-9a-f]{32}[\w.-]*", text) is not None


def _list_files(path: Path) -> list[Path]:
    return [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]


def sync_path(path: Path, mode: int = os.O_RDWR) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
