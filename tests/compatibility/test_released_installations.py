"""Upgrades of the installations that released versions created, one in each subdirectory.

If a test fails, add a migration. Never recreate a stored installation.
"""

import json
import zipfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from safetensors import safe_open
from safetensors.numpy import load_file, save
from sqlalchemy import MetaData, create_engine, select

from harness.accounts import PASSWORD
from harness.synthetic_scene import make_box_mask
from maskloop.errors import InputError
from maskloop.progress import ignore_progress
from maskloop_server.api.app import create_app
from maskloop_server.backups.service import restore_backup
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.models.heads import HeadTrainingRecord
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.statistics import counts
from maskloop_workers.loaders.trackers import load_tracker
from maskloop_workers.runtime.inline_runner import run_jobs_to_completion
from tests.compatibility.snapshots import (
    API_TOKEN,
    MODEL_DIRECTORIES,
    export_label_rows,
    get_response_snapshot,
    save_models,
)

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/backup.zip"))
MIGRATED_COLUMNS = {"alembic_version.version_num"}  # Columns that a migration has rewritten or dropped.
MIGRATED_COLUMNS |= {f"activities.{name}" for name in ("fixes", "accepted", "settled")}
MIGRATED_COLUMNS |= {
    f"rounds.{name}" for name in ("sequence_id", "number", "fixes", "fix_change", "masks", "mask_change")
}
THRESHOLD_FIELDS = {"doubtful"}  # Response fields that depend on a threshold, which a later version may change.

pytestmark = pytest.mark.parametrize("version", VERSIONS, ids=lambda directory: directory.name)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stored-models"))
        save_models()
        yield MODEL_DIRECTORIES


def extract_backup(version, directory):
    """Extract the backup in `version` to `directory`, which can then serve as `MASKLOOP_HOME`, and return it."""
    with zipfile.ZipFile(version / "backup.zip") as archive:
        archive.extractall(directory)
    return directory


@pytest.fixture(params=["home directory", "restored into postgres"])
def app_context(request, version, models, tmp_path):
    counts._count_cache.clear()  # Counts are cached by frames directory, which all copies of an installation share.
    if request.param == "home directory":
        app_context = AppContext(Settings(home=extract_backup(version, tmp_path / "home"), **models))
    else:
        app_context = AppContext(
            Settings(home=tmp_path / "home", database_url=request.getfixturevalue("postgres")(), **models)
        )
        restore_backup(app_context, version / "backup.zip", ignore_progress)
    yield app_context
    app_context.engine.dispose()


@pytest.fixture
def api(app_context):
    with TestClient(
        create_app(app_context), "http://localhost", headers={"Authorization": f"Bearer {API_TOKEN}"}
    ) as api:
        yield api


def read_column_values(engine):
    """Return the values of every column outside `MIGRATED_COLUMNS`, keyed by `table.column`."""
    (schema := MetaData()).reflect(engine)
    with engine.connect() as connection:
        return {
            str(column): connection.scalars(select(column).order_by(*table.primary_key)).all()
            for table in schema.tables.values()
            for column in table.c
            if str(column) not in MIGRATED_COLUMNS
        }


def select_recorded_fields(actual, recorded):
    """Return `actual` without the fields that `recorded` lacks, which later versions have added."""
    if isinstance(actual, dict) and isinstance(recorded, dict):
        return {
            key: recorded_value if key in THRESHOLD_FIELDS else select_recorded_fields(actual.get(key), recorded_value)
            for key, recorded_value in recorded.items()
        }
    if isinstance(actual, list) and isinstance(recorded, list) and len(actual) == len(recorded):
        return list(map(select_recorded_fields, actual, recorded))
    return actual


def test_installation_upgrades_without_data_loss_and_accepts_new_edits(version, app_context, api, tmp_path):
    expected, original_home = (
        json.loads((version / "expected.json").read_text()),
        extract_backup(version, tmp_path / "original"),
    )
    stored_columns = read_column_values(original_engine := create_engine(f"sqlite:///{original_home / 'maskloop.db'}"))
    original_engine.dispose()
    assert select_recorded_fields(read_column_values(app_context.engine), stored_columns) == stored_columns
    for file in original_home.glob("*/**/*"):
        assert (
            file.is_dir()
            or app_context.fetch_file(file.relative_to(original_home).as_posix()).read_bytes() == file.read_bytes()
        )
    for path in (path for path in expected if path.startswith("/")):
        assert select_recorded_fields(get_response_snapshot(api, path), expected[path]) == expected[path], path
    assert export_label_rows(app_context, tmp_path / "before") == expected["export"]

    def post_json(path, **body):
        return api.post(f"/api{path}", json=body).raise_for_status().json()

    def run_queued_jobs():
        with app_context.begin_transaction() as session:
            job_ids = session.scalars(select(Job.id).filter_by(state="queued")).all()
        assert job_ids
        run_jobs_to_completion(app_context, job_ids, ignore_progress)

    assert post_json("/auth/sign-in", name="reviewer-1", password=PASSWORD)["roles"] == {"1": "reviewer"}
    run_queued_jobs()
    assert get_response_snapshot(api, "/scores/2")["combined"]["car"]["TP"] > 0
    corrected_mask, revision = make_box_mask(20, 30, 44, 55), get_response_snapshot(api, "/sequences/1")["revision"]
    operation = {"type": "set_mask", "track_id": 1, "frame": 9, "rle": corrected_mask.rle, "base_version": revision}
    post_json(
        "/sequences/1/edits", key="after-the-upgrade", operations=[{"type": "revert", "key": expected["undoable"]}]
    )
    post_json("/sequences/1/edits", key="and-another", operations=[operation])
    post_json("/projects/1/generate")
    api.patch("/api/sequences/2", json={"archived": True}).raise_for_status()  # The short video is enough.
    post_json("/projects/2/generate", again=True)
    run_queued_jobs()

    with app_context.begin_transaction() as session:
        stored_head_ids = set(
            session.scalars(
                select(HeadTrainingRecord.id).where(
                    HeadTrainingRecord.id.in_(stored_columns["heads.id"]), HeadTrainingRecord.file != ""
                )
            )
        )
        assert set(session.scalars(select(Shape.head_id))) >= stored_head_ids != set()
        load_tracker(app_context, session.get(TrainedModel, 1), ignore_progress)
    assert [
        (sequence["missing"], sequence["stale"]) for sequence in get_response_snapshot(api, "/projects/1")["sequences"]
    ] == [(0, 0)]
    exported_rows = export_label_rows(app_context, tmp_path / "after")
    preserved_rows = [row for row in expected["export"] if row.split()[1] == "2010" or row.startswith("1 1001 ")]
    assert {*preserved_rows, f"9 1001 1 {corrected_mask.height} {corrected_mask.width} {corrected_mask.rle}"} <= set(
        exported_rows
    ) and len(preserved_rows) == 13


@pytest.mark.parametrize("app_context", ["home directory"], indirect=True)
def test_stored_model_file_is_accepted_and_a_newer_format_is_rejected(app_context, api):
    def upload_model(content):
        return api.post("/api/projects/2/models?file_name=kept.safetensors", content=content)

    with app_context.begin_transaction() as session:
        file = app_context.fetch_file(session.get(TrainedModel, 1).file)
    assert upload_model(file.read_bytes()).status_code == 201
    with safe_open(file, "numpy") as model_file:
        newer_content = save(load_file(file), model_file.metadata() | {"maskloop_format": "9999"})
    assert "newer version" in upload_model(newer_content).json()["detail"]


def test_a_backup_from_a_newer_version_is_refused(version, tmp_path):
    database = extract_backup(version, tmp_path / "newer") / "maskloop.db"
    with (engine := create_engine(f"sqlite:///{database}")).begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    engine.dispose()
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        archive.write(database, database.name)
    with pytest.raises(InputError, match=r"newer\.zip was made by a newer version"):
        restore_backup(AppContext(Settings(home=tmp_path / "home")), tmp_path / "newer.zip", ignore_progress)
