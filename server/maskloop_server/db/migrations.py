"""The migration runner. The schema revision versions the tables, their values and the stored files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sqlalchemy import Connection, Engine, inspect

from maskloop.errors import InputError
from maskloop_server.core.resources import MIGRATIONS_DIRECTORY

if TYPE_CHECKING:
    from alembic.config import Config

_ADVISORY_LOCK_ID = 0x6D61736B


def build_alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    return config


def get_schema_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def run_migrations(engine: Engine, subject: str = "The database") -> None:
    """Upgrade the schema in one transaction, serialized across processes. `subject` names the database in errors."""
    known_revisions = sorted(path.name.partition("_")[0] for path in MIGRATIONS_DIRECTORY.glob("versions/*.py"))
    with engine.connect() as connection:
        revision = get_schema_revision(connection)
        if revision == known_revisions[-1]:  # This common case needs no lock and no Alembic import.
            return
        if revision not in (None, *known_revisions):
            raise InputError(
                f"{subject} was made by a newer version of Maskloop: its format is {revision}, "
                f"and this version reads up to {known_revisions[-1]}. Upgrade Maskloop"
            )
        from alembic import command

        with _lock_for_migration(connection):
            command.upgrade(build_alembic_config(connection), "head")
        connection.commit()


@contextmanager
def _lock_for_migration(connection: Connection) -> Iterator[None]:
    """Hold the migration lock. On SQLite, also disable foreign keys and verify them when the block ends."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK_ID})")
        yield
        return
    # SQLite alters a table by copying and dropping it, and the drop would cascade to every row that refers to it.
    connection.detach()
    connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    yield
    if orphan := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise RuntimeError(f"A migration left rows in {orphan[0]} without theirs in {orphan[2]}, and was undone")
