"""Comparison of the files that the database refers to with the files in a storage or a backup."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from sqlalchemy import select, text
from sqlalchemy.orm import Session

from maskloop.media.image_io import is_system_file
from maskloop.progress import ProgressCallback
from maskloop.utils.atomic_directory import remove_path
from maskloop_server.context import AppContext
from maskloop_server.core.errors import ServiceUnavailableError
from maskloop_server.db.models.scoring import Reference
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.storage import StoredFile
from maskloop_server.db.queries import get_referenced_keys
from maskloop_server.maintenance.cleanup import remove_abandoned_files
from maskloop_server.storage.checksums import Checksum, compute_checksum
from maskloop_server.storage.file_storage import is_storage_key
from maskloop_server.storage.home import DATABASE_NAME, KEY_DIRECTORIES


@dataclass
class FileIntegrityIssues:
    """Names of files that rows refer to. A damaged file is unreadable or differs from its checksum."""

    missing: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.missing or self.damaged)

    def __iadd__(self, other: "FileIntegrityIssues") -> Self:
        self.missing += other.missing
        self.damaged += other.damaged
        return self

    def get_names(self) -> list[str]:
        return self.missing + self.damaged


@dataclass
class StorageCheckReport(FileIntegrityIssues):
    orphaned: list[str] = field(default_factory=list)  # The database has no reference to and no record of these files.
    removed: list[str] = field(default_factory=list)
    file_count: int = 0


def read_expected_files(session: Session, key: str) -> dict[str, Checksum | None]:
    """Return the files that belong under `key`, by name. For a key of version 0.1.0, only rows can name them."""
    if recorded_checksums := session.scalar(select(StoredFile.checksums).filter_by(key=key)):
        return {key + suffix: Checksum(*checksum) for suffix, checksum in recorded_checksums.items()}
    names = list(session.scalars(select(Frame.file).join(Sequence).where(Sequence.frames_directory == key)))
    if contents := session.scalar(select(Reference.contents).filter_by(directory=key)):
        names += [f"{index}.json" for index in range(len(contents["sequences"]))]
    return {f"{key}/{name}": None for name in names}


def compare_files(
    key: str, expected: Mapping[str, Checksum | None], actual: Mapping[str, Checksum | None]
) -> FileIntegrityIssues:
    """Compare the files under `key`. None is an unknown checksum in `expected`, and an unreadable file in `actual`."""
    issues = FileIntegrityIssues()
    for name, expected_checksum in sorted((expected or dict.fromkeys(actual or [key])).items()):
        if name not in actual:
            issues.missing.append(name)
        elif (checksum := actual[name]) is None or (
            checksum != expected_checksum if expected_checksum else checksum.size == 0
        ):
            issues.damaged.append(name)
    return issues


def check_storage(
    app_context: AppContext, progress: ProgressCallback, *, remove_orphans: bool = False
) -> StorageCheckReport:
    """Verify every referenced file and list orphaned files, concurrently with other processes.

    With `remove_orphans`, remove the orphans that have the form of a storage key.
    """
    with app_context.begin_transaction() as session:
        if (
            app_context.engine.dialect.name == "sqlite"
            and (result := session.scalar(text("PRAGMA quick_check(1)"))) != "ok"
        ):
            raise ServiceUnavailableError(f"The database is corrupt ({' '.join(result.split())}); restore a backup")
        keys = sorted(get_referenced_keys(session))
    remove_abandoned_files(app_context, wait=True)
    report, issues_by_key = StorageCheckReport(), {}
    for index, key in enumerate(keys):
        with app_context.begin_transaction() as session:
            expected = read_expected_files(session, key)
        actual, sizes = {}, app_context.list_sizes(key)
        for position, name in enumerate(sizes):
            progress("Reading files", index * len(sizes) + position, len(keys) * len(sizes))
            actual[name] = _read_checksum(app_context, name)
        issues_by_key[key] = compare_files(key, expected, actual)
        report.file_count += len(actual)
    # A key is recorded before its files are written and until they are removed, so the order of these reads matters.
    directories = sorted({*KEY_DIRECTORIES, *(key.partition("/")[0] for key in keys)})
    entries = [entry for directory in directories for entry in app_context.list_directory(directory)]
    with app_context.begin_transaction() as session:
        recorded_keys, referenced_keys = set(session.scalars(select(StoredFile.key))), get_referenced_keys(session)
    for key in filter(referenced_keys.__contains__, keys):
        report += issues_by_key[key]
    for entry in sorted(set(entries) - recorded_keys - referenced_keys):
        if is_system_file(entry.partition("/")[2]) or not app_context.list_sizes(entry):
            continue
        if remove_orphans and is_storage_key(entry):
            app_context.remove_key(entry)
            report.removed.append(entry)
        else:
            report.orphaned.append(entry)
    # Killed restores of 0.1.0 left these.
    for database_copy in sorted(app_context.settings.home.glob(f"tmp????????/{DATABASE_NAME}")):
        if remove_orphans:
            remove_path(database_copy.parent)
        (report.removed if remove_orphans else report.orphaned).append(database_copy.parent.name)
    return report


def _read_checksum(app_context: AppContext, name: str) -> Checksum | None:
    try:
        with app_context.open_file(name) as file:
            return compute_checksum(file)
    except OSError:
        return None
