"""The zip archive of a backup, and its manifest of checksums."""

import hashlib
import time
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError
from sqlalchemy.exc import DatabaseError

from maskloop.errors import InputError
from maskloop.progress import ProgressCallback
from maskloop_server.db.engine import format_database_error
from maskloop_server.maintenance.verification import FileIntegrityIssues
from maskloop_server.storage.checksums import CHUNK_BYTES, Checksum
from maskloop_server.storage.file_storage import FileStorage
from maskloop_server.storage.home import DATABASE_NAME

MANIFEST_NAME = "manifest.json"
_FORMAT_VERSION = 1
_CORRUPTION_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


class BackupManifestEntry(BaseModel):
    size: int
    sha256: str


class BackupManifest(BaseModel):
    format: int
    files: dict[str, BackupManifestEntry]  # It lists every member except the manifest itself.
    missing: list[str]  # These two list the files that were already lost in the installation.
    damaged: list[str]


class ArchiveWriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._entries: dict[str, BackupManifestEntry] = {}
        self._unreadable_names: set[str] = set()

    def add_stored_file(self, storage: FileStorage, name: str) -> None:
        """Add the readable part of the file `name` of `storage`. A missing file is skipped."""
        try:
            file = storage.open_file(name)
        except FileNotFoundError:
            return
        except OSError:
            self._unreadable_names.add(name)
            return
        with file:
            self.add_member(name, file)

    def add_member(self, name: str, file: IO[bytes], compression: int = zipfile.ZIP_STORED) -> None:
        digest, info = hashlib.sha256(), _create_member_info(name, compression)
        with self._archive.open(info, "w", force_zip64=True) as member:
            for chunk in self._read_chunks(name, file):
                digest.update(chunk)
                member.write(chunk)
        self._entries[name] = BackupManifestEntry(size=info.file_size, sha256=digest.hexdigest())

    def _read_chunks(self, name: str, file: IO[bytes]) -> Iterator[bytes]:
        try:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk
        except OSError:
            if name == DATABASE_NAME:
                raise
            self._unreadable_names.add(name)

    def get_checksums(self, names: Iterable[str]) -> dict[str, Checksum | None]:
        """Return the checksums of those `names` that existed, with None for an unreadable file."""
        return {
            name: None if name in self._unreadable_names else _get_checksum(self._archive.getinfo(name))
            for name in names
            if name in self._entries or name in self._unreadable_names
        }

    def write_manifest(self, issues: FileIntegrityIssues) -> None:
        manifest = BackupManifest(
            format=_FORMAT_VERSION, files=self._entries, missing=issues.missing, damaged=issues.damaged
        )
        self._archive.writestr(_create_member_info(MANIFEST_NAME, zipfile.ZIP_DEFLATED), manifest.model_dump_json())


class ArchiveReader:
    """A reader of backups. Those of 0.1.0 have no manifest, so only the zip format's CRC-32 covers their members."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = {info.filename for info in archive.infolist() if not info.is_dir()}
        if DATABASE_NAME not in self._names:
            raise zipfile.BadZipFile(f"it holds no {DATABASE_NAME}")
        if any(info.flag_bits & 1 for info in archive.infolist()):
            raise zipfile.BadZipFile("it is encrypted")
        self.manifest = self._read_manifest() if MANIFEST_NAME in self._names else None
        self._names_by_key: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self.manifest.files if self.manifest else self._names):
            parts = name.split("/")
            if {"", ".", ".."} & set(parts) or "\\" in name or ":" in name:
                raise zipfile.BadZipFile(f"the member name {name[:100]!r} is not a plain relative path")
            self._names_by_key["/".join(parts[:2])].append(name)

    def _read_manifest(self) -> BackupManifest:
        try:
            manifest = BackupManifest.model_validate_json(self._archive.read(MANIFEST_NAME))
        except ValidationError as error:
            raise zipfile.BadZipFile(f"its {MANIFEST_NAME} is invalid: {error.errors()[0]['msg']}") from error
        if manifest.format > _FORMAT_VERSION:
            raise zipfile.BadZipFile(f"a newer version of Maskloop wrote its manifest, in format {manifest.format}")
        return manifest

    def get_total_size(self) -> int:
        return sum(info.file_size for info in self._archive.infolist())

    def get_recorded_issues(self) -> FileIntegrityIssues:
        return (
            FileIntegrityIssues(self.manifest.missing, self.manifest.damaged)
            if self.manifest
            else FileIntegrityIssues()
        )

    def list_members(self, key: str) -> list[str]:
        """Return the names under `key` that the manifest lists or, without a manifest, that the archive holds."""
        return self._names_by_key.get(key, [])

    def has_member(self, name: str) -> bool:
        return name in self._names

    def extract_member(self, name: str, path: Path) -> Checksum | None:
        """Write the member `name` to `path`. Return None, and leave no file, if it is absent or corrupt."""
        if name not in self._names:
            return None
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("wb") as file:
                file.writelines(self._read_verified_chunks(name))
        except _CORRUPTION_ERRORS:
            path.unlink()
            return None
        return _get_checksum(self._archive.getinfo(name))

    def verify_members(self, progress: ProgressCallback) -> None:
        for index, name in enumerate(names := sorted(self._names - {MANIFEST_NAME})):
            progress("Verifying the archive", index, len(names))
            for _ in self._read_verified_chunks(name):
                pass

    def _read_verified_chunks(self, name: str) -> Iterator[bytes]:
        digest = hashlib.sha256()
        with self._archive.open(name) as member:
            while chunk := member.read(CHUNK_BYTES):
                digest.update(chunk)
                yield chunk
        entry = BackupManifestEntry(size=self._archive.getinfo(name).file_size, sha256=digest.hexdigest())
        if self.manifest and self.manifest.files.get(name) != entry:
            raise zipfile.BadZipFile(f"{name} does not match its checksum in {MANIFEST_NAME}")


@contextmanager
def open_archive(path: Path, error_prefix: str | None = None) -> Iterator[ArchiveReader]:
    """Open the backup at `path`. Corruption errors inside the block are converted to `InputError`."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield ArchiveReader(archive)
    except (*_CORRUPTION_ERRORS, DatabaseError) as error:
        raise InputError(f"{error_prefix or f'{path} cannot be restored'}: {format_database_error(error)}") from error


def _create_member_info(name: str, compression: int) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name, time.localtime()[:6])
    info._compresslevel = 1  # type: ignore[attr-defined]  # It has a public name only from Python 3.13.
    info.compress_type, info.external_attr = compression, 0o100600 << 16  # `unzip` then creates private files.
    return info


def _get_checksum(info: zipfile.ZipInfo) -> Checksum:
    return Checksum(info.file_size, info.CRC)
