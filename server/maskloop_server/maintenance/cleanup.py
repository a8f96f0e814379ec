"""Removal of the files that killed processes leave behind. It can run concurrently with other processes."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import select, update

from maskloop.utils.atomic_directory import remove_abandoned_directories, remove_unlocked_directory
from maskloop_server.context import AppContext
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.engine import format_database_error
from maskloop_server.db.models.storage import StoredFile
from maskloop_server.db.queries import get_referenced_keys
from maskloop_server.storage.file_storage import is_storage_key
from maskloop_server.storage.home import LOCKS_DIRECTORY
from maskloop_server.storage.reservations import OWNER_LOCK_SUFFIX

# It applies to resumable imports, and to reservations whose owner's lock is on another host.
RETENTION_SECONDS = 7 * 24 * 3600
_INTERVAL_SECONDS = 60
_OUTPUT_LINK_SUFFIX = ".output"

log = logging.getLogger(__name__)


@contextmanager
def run_periodic_cleanup(app_context: AppContext) -> Iterator[None]:
    """Call `remove_abandoned_files` in a thread, at once and then every `_INTERVAL_SECONDS`."""
    stop_event = threading.Event()

    def run_loop() -> None:
        remove_abandoned_files(app_context)
        while not stop_event.wait(_INTERVAL_SECONDS):
            remove_abandoned_files(app_context)

    threading.Thread(target=run_loop, name="cleanup", daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()


def remove_abandoned_files(app_context: AppContext, *, wait: bool = False) -> None:
    """Run one cleanup. If another runs in this home, return at once, or with `wait` run after it.

    A failure is logged and never raised, because the next cleanup repeats the work.
    """
    try:
        with suppress(Timeout), FileLock(app_context.settings.home / LOCKS_DIRECTORY / "cleanup", blocking=wait):
            # This runs first, because it frees space without a database write.
            _remove_temporary_directories(app_context)
            _remove_unreferenced_keys(app_context)
    except Exception as error:  # Each storage backend raises its own exception types.
        log.warning("Leftover files could not be removed: %s", format_database_error(error))


@contextmanager
def register_output_directory(app_context: AppContext, directory: Path) -> Iterator[None]:
    """Let the cleanup find `directory`, a temporary directory outside the home, if this process is killed."""
    link = app_context.settings.home / LOCKS_DIRECTORY / f"{directory.name}{_OUTPUT_LINK_SUFFIX}"
    with suppress(OSError):  # A backup must succeed although the home's disk is full.
        link.symlink_to(directory.resolve())
    try:
        yield
    finally:
        with suppress(OSError):
            link.unlink()


def _remove_temporary_directories(app_context: AppContext) -> None:
    remove_abandoned_directories(app_context.get_local_path("scratch"))
    # These directories hold the frames of interrupted imports, which can resume.
    for directory in app_context.get_local_path("scratch").glob("[!.]*/"):
        with suppress(FileNotFoundError):
            if directory.stat().st_mtime < time.time() - RETENTION_SECONDS:
                remove_unlocked_directory(directory, directory / "lock")
    for link in (app_context.settings.home / LOCKS_DIRECTORY).glob(f"*{_OUTPUT_LINK_SUFFIX}"):
        with suppress(OSError):
            remove_abandoned_directories(link.readlink().parent)
            if not link.exists():
                link.unlink()


def _remove_unreferenced_keys(app_context: AppContext) -> None:
    reservations = app_context.reservations
    lock_paths = {
        path.stem: path for path in (app_context.settings.home / LOCKS_DIRECTORY).glob(f"*{OWNER_LOCK_SUFFIX}")
    }
    dead_owners = {owner for owner, path in lock_paths.items() if not _is_locked(path)}
    cached_keys, expiry = app_context.list_cached_keys(), get_utc_now() - timedelta(seconds=RETENTION_SECONDS)
    # The records are read before the references, so a key that is confirmed in between is seen as referenced.
    with app_context.begin_transaction() as session:
        records = session.execute(select(StoredFile.key, StoredFile.owner, StoredFile.reserved_at)).all()
        referenced_keys = get_referenced_keys(session)
    abandoned_owners: dict[str, str | None] = {}
    for key, owner, reserved_at in records:
        if key in referenced_keys or key in reservations.checksums or not is_storage_key(key):
            continue
        is_expired = owner not in lock_paths and reserved_at is not None and reserved_at < expiry
        if owner in (None, reservations.owner) or owner in dead_owners or is_expired:
            abandoned_owners[key] = owner
    for key in _claim_keys(app_context, abandoned_owners) if abandoned_owners else ():
        try:
            app_context.remove_key(key)
        except OSError as error:
            log.warning("The leftover %s could not be removed: %s", key, error)
    for key in set(cached_keys) - referenced_keys:
        app_context.remove_cached_copy(key)
    for owner in dead_owners:
        with suppress(FileNotFoundError):
            # A newer file may be about to be locked.
            if lock_paths[owner].stat().st_mtime < time.time() - _INTERVAL_SECONDS:
                lock_paths[owner].unlink()


def _claim_keys(app_context: AppContext, owners_by_key: dict[str, str | None]) -> set[str]:
    """Claim the records that still have the owners in `owners_by_key`, so that a late commit cannot confirm them."""
    app_context.reservations.acquire_owner_lock()
    with app_context.begin_transaction() as session:
        claim = (
            update(StoredFile)
            .values(owner=app_context.reservations.owner, reserved_at=get_utc_now())
            .returning(StoredFile.key)
        )
        claimed_keys = {
            key
            for key, owner in owners_by_key.items()
            if session.scalar(claim.where(StoredFile.key == key, StoredFile.owner.is_not_distinct_from(owner)))
        }
        return claimed_keys - get_referenced_keys(session)


def _is_locked(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except (Timeout, PermissionError):
        return True
