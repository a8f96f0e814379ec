"""Validation of the home directory, and its permissions."""

import logging
import stat
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Engine

from maskloop.errors import InputError
from maskloop_server.core.settings import Settings
from maskloop_server.db.migrations import get_schema_revision

DATABASE_NAME = "maskloop.db"
LOCKS_DIRECTORY = "locks"
KEY_DIRECTORIES = ("frames", "originals", "uploads", "exports", "references", "heads", "models")
_WORKING_DIRECTORIES = (LOCKS_DIRECTORY, "scratch", "outgoing", "cache")

log = logging.getLogger(__name__)


def verify_installation(settings: Settings, engine: Engine, *, create: bool) -> None:
    """Refuse settings that name no installation (unless `create` is set) or the wrong home. Write nothing."""
    database_path = _get_sqlite_path(engine)
    is_initialized = has_files = False
    if database_path is None or (database_path.is_file() and database_path.stat().st_size):
        with engine.connect() as connection:
            is_initialized = get_schema_revision(connection) is not None
            has_files = is_initialized and bool(connection.exec_driver_sql("SELECT 1 FROM sequences LIMIT 1").first())
    if not is_initialized and not create:
        location = "MASKLOOP_DATABASE_URL" if settings.database_url else f"MASKLOOP_HOME ({settings.home})"
        raise InputError(
            f"{location} holds no installation. Correct it, or create one with `maskloop serve`, `import` or `restore`"
        )
    if settings.database_url and not settings.storage_url and (has_files or not create):
        is_home = any((settings.home / name).is_dir() for name in (LOCKS_DIRECTORY, "frames"))
        if not (is_home if has_files else settings.home.is_dir()):
            raise InputError(
                f"MASKLOOP_HOME ({settings.home}) holds no installation's files, but the database has an installation. "
                "Correct it, or set MASKLOOP_STORAGE_URL. If the files are lost, `maskloop migrate` creates a new home"
            )


def prepare_home(settings: Settings, engine: Engine) -> None:
    """Create the home, and make it and a SQLite database private, because they hold frames and password hashes."""
    settings.home.mkdir(0o700, parents=True, exist_ok=True)
    if not settings.home.stat().st_mode & stat.S_ISVTX:  # A sticky directory, such as /tmp, is shared by all users.
        restrict_permissions(settings.home)
    (settings.home / LOCKS_DIRECTORY).mkdir(0o700, exist_ok=True)
    paths = [settings.home / name for name in (*KEY_DIRECTORIES, *_WORKING_DIRECTORIES)]
    if database_path := _get_sqlite_path(engine):
        with suppress(FileExistsError):
            database_path.touch(0o600, exist_ok=False)  # SQLite gives its other files the same mode.
        paths += [Path(f"{database_path}{suffix}") for suffix in ("", "-wal", "-shm")]
    for path in paths:
        restrict_permissions(path)


def restrict_permissions(path: Path, mask: int = 0o077) -> None:
    """Clear the permission bits `mask` of `path`, if it exists."""
    try:
        if (mode := stat.S_IMODE(path.stat().st_mode)) & mask:
            path.chmod(mode & ~mask)
    except FileNotFoundError:
        pass
    except PermissionError:  # A mounted volume may belong to root. The entries inside it are still made private.
        log.warning("%s is accessible to other users, and only its owner can change that", path)


def _get_sqlite_path(engine: Engine) -> Path | None:
    return Path(engine.url.database) if engine.dialect.name == "sqlite" and engine.url.database else None
