"""The dashboard's statistics for the edits that version 0.1.0 stored."""

from pathlib import Path
from zipfile import ZipFile

import pytest
from alembic import command
from fastapi.testclient import TestClient
from sqlalchemy import MetaData, func, select

from harness.dashboard_recount import assert_dashboard_equals_recount
from maskloop_server.api.app import create_app
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.engine import create_database_engine
from maskloop_server.db.migrations import build_alembic_config, get_schema_revision
from maskloop_server.db.models.edits import Edit
from maskloop_server.statistics import counts
from tests.compatibility.snapshots import API_TOKEN


def copy_database(source_url, target_url):
    """Copy an unmigrated database, so that the migrations run on the target's dialect with rows in its tables."""
    source, target, schema = create_database_engine(source_url), create_database_engine(target_url), MetaData()
    with source.connect() as reader, target.begin() as writer:
        command.upgrade(build_alembic_config(writer), get_schema_revision(reader))
        (source_schema := MetaData()).reflect(reader)
        schema.reflect(writer)
        for table in schema.sorted_tables:
            rows = reader.execute(select(source_schema.tables[table.name])).mappings().all()
            if rows and table.name != "alembic_version":
                writer.execute(table.insert(), [dict(row) for row in rows])
                if (id_column := table.autoincrement_column) is not None:
                    writer.execute(
                        select(
                            func.setval(func.pg_get_serial_sequence(table.name, id_column.name), func.max(id_column))
                        )
                    )
    source.dispose()
    target.dispose()


@pytest.fixture(params=["sqlite", "postgres"])
def app_context(request, tmp_path):
    with ZipFile(Path(__file__).parent / "0.1.0" / "backup.zip") as archive:
        archive.extractall(tmp_path)
    counts._count_cache.clear()  # Counts are cached by frames directory, which all copies of the backup share.
    url = request.getfixturevalue("postgres")() if request.param == "postgres" else None
    if url:
        copy_database(f"sqlite:///{tmp_path / 'maskloop.db'}", url)
    app_context = AppContext(Settings(home=tmp_path, database_url=url))
    yield app_context
    app_context.engine.dispose()


def test_migrated_edits_are_recounted_and_subtracted_on_undo(app_context):
    with app_context.begin_transaction() as session:
        edit_keys = dict(session.execute(select(Edit.id, Edit.key)).all())
    with TestClient(
        create_app(app_context), "http://localhost", headers={"Authorization": f"Bearer {API_TOKEN}"}
    ) as api:

        def get_statistics():
            assert_dashboard_equals_recount(app_context, api, 1)
            dashboard = api.get("/api/projects/1/dashboard").json()
            rounds = [(row["number"], row["fixes"], row["masks"]) for row in dashboard["rounds"]]
            return [(row["fixes"], row["accepted"]) for row in dashboard["people"]], rounds

        def revert_edit(key, new_key):
            body = {"key": new_key, "operations": [{"type": "revert", "key": key}]}
            api.post("/api/sequences/1/edits", json=body).raise_for_status()

        # annotator-1 drew four masks, undid one, and made a fifth manual by bringing it to the front.
        expected = [(4, 1), (1, 0), (0, 12)], [(1, 2, 7), (2, 1, 0), (3, 1, 9), (4, 1, 0)]
        assert get_statistics() == expected
        first_round = api.get("/api/projects/1/dashboard").json()["rounds"][0]
        assert first_round["fix_change"] == pytest.approx((1 - 48 * 36 / (60 * 40) + 0) / 2)
        revert_edit(edit_keys[15], "undo-the-approval")
        revert_edit(edit_keys[4], "redo-the-undone-fix")
        assert get_statistics() == ([(5, 1), (1, 0), (0, 0)], [(1, 2, 7), (2, 2, 0), (3, 1, 9), (4, 1, 0)])
        revert_edit("undo-the-approval", "redo-the-approval")
        revert_edit("redo-the-undone-fix", "undo-the-fix-again")
        assert get_statistics() == expected
