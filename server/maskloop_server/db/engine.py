"""Creation of SQLite and Postgres engines with the same isolation level and durable commits."""

import pkgutil
import sqlite3
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url

# The database is down, full or busy. Postgres calls some failures to write, such as past a limit on file size,
# internal errors. A commit that meets one of these may still have been stored.
DATABASE_UNAVAILABLE_ERRORS = (exc.OperationalError, exc.InternalError, exc.InterfaceError, exc.TimeoutError)

_POOL_OPTIONS: dict[str, Any] = {"pool_size": 20, "max_overflow": 10, "pool_use_lifo": True}
_WAL_BYTES = 4 << 20
# Both ends drop an idle dead connection after 25 s, not two hours, because its client may hold a sequence's lock.
_KEEPALIVE_OPTIONS = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}


def create_database_engine(database_url: str) -> Engine:
    import_models()
    url = make_url(database_url)
    return (
        _create_postgres_engine(url)
        if url.get_backend_name() in ("postgres", "postgresql")
        else _create_sqlite_engine(url)
    )


def format_database_error(error: Exception) -> str:
    """Return the message of `error` on one line and without the SQL statement, whose parameters may be secrets."""
    return " ".join(str(getattr(error, "orig", error)).split())


def _create_postgres_engine(url: URL) -> Engine:
    # A prepared statement's generic plan ignores its values, and sorts a million masks for a LIMIT of five.
    options = {"connect_timeout": 5, "prepare_threshold": None, "client_encoding": "utf8", **_KEEPALIVE_OPTIONS}
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args=options,
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        **_POOL_OPTIONS,
    )

    @event.listens_for(engine, "connect")
    def configure_connection(connection: Any, record: Any) -> None:
        connection.execute("; ".join(f"SET tcp_{name} = {value}" for name, value in _KEEPALIVE_OPTIONS.items()))
        connection.commit()

    return engine


def _create_sqlite_engine(url: URL) -> Engine:
    # The driver begins a transaction at the first write, so SQLite behaves like Postgres's READ COMMITTED.
    engine = create_engine(url, connect_args={"timeout": 60}, **_POOL_OPTIONS)

    @event.listens_for(engine, "connect")
    def configure_connection(connection: sqlite3.Connection, record: Any) -> None:
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA checkpoint_fullfsync=ON; PRAGMA foreign_keys=ON;"
            f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={_WAL_BYTES}"
        )

    @event.listens_for(engine, "checkin")
    def checkpoint_after_writes(connection: sqlite3.Connection | None, record: Any) -> None:
        if connection and connection.total_changes != record.info.get("changes", 0):
            record.info["changes"] = connection.total_changes
            _run_checkpoint(connection, str(url.database))

    return engine


def _run_checkpoint(connection: sqlite3.Connection, path: str) -> None:
    """Checkpoint the write-ahead log of the database at `path` under the write lock, if it exceeds `_WAL_BYTES`.

    Before SQLite 3.51.3, a checkpoint that is concurrent with a write can lose commits
    (sqlite.org/wal.html#walresetbug). If another writer holds the lock, that writer runs the checkpoint.
    """
    with suppress(sqlite3.OperationalError, OSError):
        if Path(f"{path}-wal").stat().st_size > _WAL_BYTES:
            with closing(sqlite3.connect(path, timeout=0)) as lock_connection:
                lock_connection.execute("BEGIN IMMEDIATE")
                connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def import_models() -> None:
    """Import every module of `db.models`, because foreign keys, migrations and backups need all tables."""
    for module in pkgutil.iter_modules(import_module("maskloop_server.db.models").__path__):
        import_module(f"maskloop_server.db.models.{module.name}")
