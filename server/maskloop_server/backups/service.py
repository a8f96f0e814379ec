"""A whole installation in one zip archive: its rows as a SQLite database, its files, and a manifest of both.

That database is migrated like any other when it is restored, so a backup opens in every later release.
"""

import os
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Column, Connection, cast, delete, func, insert, select, text, update
from sqlalchemy.dialects.postgresql import REGCLASS
from sqlalchemy.orm import Session

from maskloop.errors import InputError, format_name_list
from maskloop.progress import ProgressCallback
from maskloop.utils.atomic_directory import create_temporary_directory
from maskloop_server.backups.archive import ArchiveReader, ArchiveWriter, open_archive
from maskloop_server.context import AppContext, reserve_keys
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.base import Base
from maskloop_server.db.engine import create_database_engine
from maskloop_server.db.migrations import get_schema_revision, run_migrations
from maskloop_server.db.models.accounts import AccountToken, User
from maskloop_server.db.models.heads import HeadTrainingRecord
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.storage import StoredFile
from maskloop_server.db.queries import get_referenced_keys
from maskloop_server.maintenance.cleanup import register_output_directory, remove_abandoned_files
from maskloop_server.maintenance.verification import FileIntegrityIssues, compare_files, read_expected_files
from maskloop_server.storage.file_storage import is_storage_key, sync_path
from maskloop_server.storage.home import DATABASE_NAME, LOCKS_DIRECTORY

EPHEMERAL_TABLES = {"attempts", "holds", "presences", "workers"}  # These tables hold only transient state.
_BATCH_SIZE = 2000
_MAX_SNAPSHOT_ATTEMPTS = 10


def create_backup(app_context: AppContext, target: Path, progress: ProgressCallback) -> FileIntegrityIssues:
    """Write a snapshot to `target` without blocking writers, and read it back to verify it.

    Returns the files that are missing or damaged in the storage. The archive holds everything else.
    """
    _check_backup_target(target)
    _remove_unlocked_backups(target.parent)
    with create_temporary_directory(target.parent) as directory, register_output_directory(app_context, directory):
        archive_path, database_path = directory / "backup.zip", directory / DATABASE_NAME
        archive_path.touch(mode=0o600)  # It holds password hashes.
        with zipfile.ZipFile(archive_path, "w") as archive:
            writer = ArchiveWriter(archive)
            issues = _write_snapshot(app_context, writer, database_path, progress)
            with database_path.open("rb") as file:
                writer.add_member(DATABASE_NAME, file, zipfile.ZIP_DEFLATED)
            writer.write_manifest(issues)
        sync_path(archive_path)
        with open_archive(archive_path, f"{target} failed its verification and was not written") as reader:
            reader.verify_members(progress)
        _check_backup_target(target)
        archive_path.replace(target)
        if os.name == "posix":
            sync_path(target.parent, os.O_RDONLY)
    return issues


def _check_backup_target(target: Path) -> None:
    if target.exists():
        raise InputError(f"{target} already exists; choose another name")
    if not target.parent.is_dir():
        raise InputError(f"The directory {target.parent} does not exist")


def _remove_unlocked_backups(parent: Path) -> None:
    """Remove what killed backups of version 0.1.0, which took no lock, left in `parent`."""
    for directory in parent.glob(".partial-????????/"):
        names = [path.name for path in directory.glob("*")]
        if names and all(re.fullmatch(r"backup\.zip|maskloop\.db.*", name) for name in names):
            shutil.rmtree(directory, ignore_errors=True)


def _write_snapshot(
    app_context: AppContext, writer: ArchiveWriter, database_path: Path, progress: ProgressCallback
) -> FileIntegrityIssues:
    """Add the files of one snapshot to `writer`, and copy its rows into a new database at `database_path`.

    Files never change, so most are copied before the snapshot begins. If a file of the snapshot is deleted before it
    is copied, a later snapshot is taken.
    """
    issues_by_key: dict[str, FileIntegrityIssues] = {}

    def add_new_keys(keys: set[str]) -> None:
        for index, key in enumerate(new_keys := sorted(keys - issues_by_key.keys())):
            with app_context.begin_transaction() as session:
                expected = read_expected_files(session, key)
            sizes = app_context.list_sizes(key)
            for position, name in enumerate(sizes):
                progress("Copying files", index * len(sizes) + position, len(new_keys) * len(sizes))
                writer.add_stored_file(app_context, name)
            issues_by_key[key] = compare_files(key, expected, writer.get_checksums(sizes))

    def read_current_keys() -> set[str]:
        with app_context.begin_transaction() as session:
            return get_referenced_keys(session)

    add_new_keys(read_current_keys())
    for _ in range(_MAX_SNAPSHOT_ATTEMPTS):
        with app_context.open_snapshot() as session:
            add_new_keys(keys := get_referenced_keys(session))
            if any(issues_by_key[key] for key in keys - read_current_keys()):
                continue
            _copy_database(session, database_path, keys, progress)
            issues = FileIntegrityIssues()
            for key in sorted(keys):
                issues += issues_by_key[key]
            return issues
    raise ConflictError(f"Files were deleted during each of {_MAX_SNAPSHOT_ATTEMPTS} snapshots; back up again")


def _copy_database(session: Session, database_path: Path, keys: set[str], progress: ProgressCallback) -> None:
    target_engine = create_database_engine(f"sqlite:///{database_path}")
    try:
        run_migrations(target_engine)
        with target_engine.begin() as connection:
            _copy_rows(session.connection(), connection, progress)
            for key in set(connection.scalars(select(StoredFile.key))) - keys:
                connection.execute(delete(StoredFile).filter_by(key=key))
            connection.execute(update(StoredFile).where(StoredFile.owner.is_not(None)).values(owner=None))
    finally:
        target_engine.dispose()


def restore_backup(
    app_context: AppContext, source: Path, progress: ProgressCallback, *, allow_missing: bool = False
) -> FileIntegrityIssues:
    """Fill an empty installation, on either database, from `source`. The rows go in last, in one transaction.

    Returns the files that the restored installation lacks. Unless `allow_missing` is set, these can only be the ones
    that the manifest records as missing or damaged at the time of the backup.
    """
    with (
        _lock_for_restore(app_context),
        open_archive(source) as reader,
        app_context.create_scratch_directory() as directory,
    ):
        with app_context.begin_transaction() as session:
            _check_is_empty(session)
        remove_abandoned_files(app_context, wait=True)
        if reader.get_total_size() > shutil.disk_usage(directory).free:
            raise InputError(f"{source} unpacks to more than the free space in {app_context.settings.home}")
        with _open_saved_database(reader, source, directory / DATABASE_NAME) as backup_session:
            keys = sorted(get_referenced_keys(backup_session))
            if invalid_keys := [key for key in keys if not is_storage_key(key)]:
                raise zipfile.BadZipFile(f"{invalid_keys[0]!r} is not a file key")
            issues = _extract_files(reader, backup_session, keys, directory, progress)
            known_names = set(reader.get_recorded_issues().get_names())
            if not allow_missing and (names := [name for name in issues.get_names() if name not in known_names]):
                raise InputError(
                    f"{source} cannot be restored: {len(names):,} of its files are missing or damaged: "
                    f"{format_name_list(names)}. Use --allow-missing to restore the rest"
                )
            _install_backup(app_context, backup_session, keys, directory, progress)
    return issues


@contextmanager
def _lock_for_restore(app_context: AppContext) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(app_context.settings.home / LOCKS_DIRECTORY / "restore", blocking=False))
        except Timeout:
            raise ConflictError(f"Another restore into {app_context.settings.home} is running") from None
        yield


def _check_is_empty(session: Session) -> None:
    if session.scalar(select(Project.id).limit(1)) or session.scalar(select(User.id).limit(1)):
        raise ConflictError("This installation has projects or accounts. Restore into a new home and an empty database")


@contextmanager
def _open_saved_database(reader: ArchiveReader, source: Path, path: Path) -> Iterator[Session]:
    if reader.extract_member(DATABASE_NAME, path) is None:
        raise zipfile.BadZipFile(f"its {DATABASE_NAME} does not match its checksum")
    engine = create_database_engine(f"sqlite:///{path}")
    try:
        with engine.connect() as connection:
            if get_schema_revision(connection) is None:
                raise zipfile.BadZipFile(f"its {DATABASE_NAME} is not Maskloop's")
        run_migrations(engine, str(source))
        with Session(engine) as backup_session:
            if reader.manifest is None:  # Version 0.1.0 left out the weights that a training replaced meanwhile.
                for column in (HeadTrainingRecord.file, TrainedModel.checkpoint):
                    for key in backup_session.scalars(select(column).where(column.is_not(None))).all():
                        if not reader.list_members(key or ""):
                            backup_session.execute(update(column.class_).where(column == key).values({column: None}))
            yield backup_session
    finally:
        engine.dispose()


def _extract_files(
    reader: ArchiveReader, backup_session: Session, keys: list[str], directory: Path, progress: ProgressCallback
) -> FileIntegrityIssues:
    """Extract the members under `keys` into `directory`, and compare them with the manifest and the saved rows."""
    issues, completed_count, total = FileIntegrityIssues(), 0, sum(len(reader.list_members(key)) for key in keys)
    for key in keys:
        checksums, corrupt_names = {}, []
        for name in reader.list_members(key):
            progress("Verifying files", completed_count := completed_count + 1, total)
            if (checksum := reader.extract_member(name, directory / name)) is not None:
                checksums[name] = checksum
            elif reader.has_member(name):
                corrupt_names.append(name)
        expected = dict.fromkeys(reader.list_members(key)) | read_expected_files(backup_session, key)
        issues += compare_files(key, expected, checksums | dict.fromkeys(corrupt_names))
    return issues


def _install_backup(
    app_context: AppContext, backup_session: Session, keys: list[str], directory: Path, progress: ProgressCallback
) -> None:
    """Publish the files in `directory`, and copy the rows of `backup_session`.

    Files that the storage holds without a record belong to another database, as when an installation moves to Postgres
    and keeps its home. They are not reserved, so a failed restore does not remove them.
    """
    with app_context.begin_transaction() as session:
        recorded_keys = set(session.scalars(select(StoredFile.key)))
    reserved_keys = [key for key in keys if key in recorded_keys or not app_context.list_sizes(key)]
    with reserve_keys(app_context, reserved_keys):
        for index, key in enumerate(keys):
            progress("Copying files", index, len(keys))
            if paths := [path for path in (directory / key, *(directory / key).rglob("*")) if path.is_file()]:
                app_context.get_local_path(key).parent.mkdir(0o700, parents=True, exist_ok=True)
                for path in paths:
                    destination = app_context.get_local_path(path.relative_to(directory).as_posix())
                    destination.parent.mkdir(parents=True, exist_ok=True)
                    path.replace(destination)
                app_context.publish_key(key)
        with app_context.begin_transaction() as session:
            session.execute(delete(AccountToken))
            _check_is_empty(session)
            for key in reserved_keys:
                app_context.reservations.confirm_key(session, key)
                session.execute(delete(StoredFile).filter_by(key=key))
            _copy_rows(backup_session.connection(), session.connection(), progress)


def _copy_rows(source: Connection, target: Connection, progress: ProgressCallback) -> None:
    for table in Base.metadata.sorted_tables:
        if table.name in EPHEMERAL_TABLES:
            continue
        names = table.c.keys()
        completed_count, total = 0, source.execute(select(func.count()).select_from(table)).scalar_one()
        for rows in source.execute(select(table).execution_options(yield_per=_BATCH_SIZE)).partitions():
            target.execute(insert(table), [dict(zip(names, row, strict=True)) for row in rows])
            progress(f"Copying {table.name}", completed_count := completed_count + len(rows), total)
        if (id_column := table.autoincrement_column) is not None:
            _copy_counter(source, target, id_column)


def _copy_counter(source: Connection, target: Connection, id_column: Column[int]) -> None:
    """Copy the autoincrement counter of `id_column`, so that a stale tab or link cannot address a new row."""
    name = id_column.table.name
    counter = func.pg_get_serial_sequence(name, id_column.name)
    if source.dialect.name == "sqlite":
        counter_value = source.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": name})
    else:
        counter_value = source.scalar(select(func.pg_sequence_last_value(cast(counter, REGCLASS))))
    if not (last_id := max(counter_value or 0, source.scalar(select(func.max(id_column))) or 0)):
        return
    if target.dialect.name == "sqlite":
        target.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), {"name": name})
        target.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), {"name": name, "last": last_id})
    else:
        target.execute(select(func.setval(counter, last_id)))
