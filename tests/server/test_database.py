"""Tests of migrations, the database engine and storage key reservations."""

import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select
from sqlalchemy.exc import InternalError

from maskloop.errors import InputError
from maskloop_server.context import AppContext, reserve_storage_key
from maskloop_server.core.settings import Settings
from maskloop_server.db import migrations
from maskloop_server.db.base import Base
from maskloop_server.db.engine import create_database_engine
from maskloop_server.db.models.exports import Export
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import build_in_clause
from maskloop_server.projects.service import create_project

on_sqlite = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)


def read_schema_details(engine):
    """Return what Alembic does not compare: index order and conditions, and SQLite's AUTOINCREMENT flags."""
    with engine.connect() as connection:
        if engine.dialect.name == "postgresql":
            query = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND tablename != 'alembic_version'"
            return set(connection.exec_driver_sql(query).scalars())
        definitions = connection.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        return {(name, match[0]) for name, sql in definitions if (match := re.search("AUTOINCREMENT|INDEX.*", sql))}


def test_the_migrations_build_exactly_the_tables(app_context, request, tmp_path):
    with app_context.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, Base.metadata) == []
    declared_engine = create_database_engine(
        request.getfixturevalue("postgres")()
        if app_context.settings.database_url
        else f"sqlite:///{tmp_path}/declared.db"
    )
    Base.metadata.create_all(declared_engine)
    assert read_schema_details(app_context.engine) == read_schema_details(declared_engine) != set()
    declared_engine.dispose()


def test_a_database_from_a_newer_version_is_rejected(app_context):
    with app_context.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match=r"newer version.*9999"):
        AppContext(app_context.settings)


@pytest.fixture
def add_migration(app_context, tmp_path, monkeypatch):
    directory = shutil.copytree(migrations.MIGRATIONS_DIRECTORY, tmp_path / "migrations")
    monkeypatch.setattr(migrations, "MIGRATIONS_DIRECTORY", directory)
    with app_context.engine.connect() as connection:
        revision = migrations.get_schema_revision(connection)
    header = f"from alembic import op\nrevision, down_revision = '9000', {revision!r}\n"
    return lambda body: (directory / "versions" / "9000_later.py").write_text(f"{header}def upgrade():\n    {body}\n")


def test_a_later_migration_that_rebuilds_a_table_keeps_the_rows_that_refer_to_it(app_context, scene, add_migration):
    expected_snapshot = scene.get_snapshot()
    add_migration("with op.batch_alter_table('tracks') as tracks: tracks.alter_column('number', nullable=True)")
    migrations.run_migrations(app_context.engine)
    assert scene.get_snapshot() == expected_snapshot
    scene.api.delete(f"/api/sequences/{scene.id}?confirm=street").raise_for_status()
    with app_context.begin_transaction() as session:
        assert session.scalar(select(func.count(Track.id))) == 0  # Foreign keys are on again.


@on_sqlite
def test_a_migration_that_orphans_rows_is_rolled_back(app_context, scene, add_migration):
    expected_snapshot = scene.get_snapshot()
    add_migration("op.execute('DELETE FROM tracks')")
    with pytest.raises(RuntimeError, match="undone"):
        migrations.run_migrations(app_context.engine)
    assert scene.get_snapshot() == expected_snapshot


def test_processes_that_start_together_share_one_new_database(maskloop):
    with ThreadPoolExecutor(3) as pool:
        assert [process.stderr for process in pool.map(maskloop.run_command, ["migrate"] * 3)] == [""] * 3
    assert maskloop.home.stat().st_mode & 0o077 == 0


@on_sqlite
def test_a_command_starts_while_another_writes(app_context):
    with app_context.begin_transaction() as session:
        create_project(session, "p")
        AppContext(app_context.settings).engine.dispose()


@on_sqlite
def test_the_write_ahead_log_is_checkpointed(app_context):
    for number in range(12):
        with app_context.begin_transaction() as session:
            create_project(session, f"p{number}").engine = "x" * (1 << 20)
    assert (app_context.settings.home / "maskloop.db-wal").stat().st_size < 6 << 20
    with closing(
        sqlite3.connect(f"file:{app_context.settings.home}/maskloop.db?immutable=1", uri=True)
    ) as immutable_connection:
        assert immutable_connection.execute("SELECT count(*) FROM projects").fetchone()[0] >= 8


def test_a_corrupt_database_raises_an_input_error(tmp_path):
    (tmp_path / "maskloop.db").write_text("not a database" * 100)
    with pytest.raises(InputError, match="cannot be opened: file is not a database"):
        AppContext(Settings(home=tmp_path))


def test_an_in_clause_can_exceed_the_parameter_limit(app_context, scene):
    with app_context.begin_transaction() as session:
        assert session.scalar(select(func.count()).where(build_in_clause(Track.id, range(2, 260_000)))) == 2


@on_sqlite
@pytest.mark.parametrize(
    ("is_committed", "error", "expected_exists"),
    [(False, ValueError(), False), (True, KeyboardInterrupt(), True), (False, InternalError("", {}, OSError()), True)],
)
def test_a_file_is_removed_only_if_its_row_cannot_have_been_stored(app_context, is_committed, error, expected_exists):
    with pytest.raises(type(error)), reserve_storage_key(app_context, "exports") as key:
        app_context.get_local_path(key).touch()
        if is_committed:
            with app_context.begin_transaction() as session:
                session.add(Export(project_id=create_project(session, "p").id, file=key, size=0, options={}, report={}))
        raise error
    assert app_context.get_local_path(key).exists() == expected_exists
