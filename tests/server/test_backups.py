"""Tests of backup creation, verification and restoration."""

import hashlib
import json
import zipfile
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from harness.installation import Installation
from harness.mock_s3 import run_mock_s3
from harness.synthetic_scene import SyntheticScene, make_box_mask
from maskloop.errors import InputError
from maskloop.progress import ignore_progress
from maskloop_server.api.app import create_app
from maskloop_server.backups.archive import ArchiveWriter
from maskloop_server.backups.service import create_backup, restore_backup
from maskloop_server.context import AppContext, reserve_storage_key
from maskloop_server.core.settings import Settings
from maskloop_server.db.base import Base
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.maintenance.verification import FileIntegrityIssues, check_storage

RELEASED_BACKUP = Path(__file__).parents[1] / "compatibility" / "0.1.0" / "backup.zip"
on_sqlite = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)


@pytest.fixture
def other_store(app_context, postgres, tmp_path):
    """An empty installation on the other database backend."""
    app_context = AppContext(
        Settings(home=tmp_path / "other", database_url=None if app_context.settings.database_url else postgres())
    )
    yield app_context
    app_context.engine.dispose()


def read_all_rows(app_context):
    with app_context.engine.connect() as connection:
        tables = Base.metadata.sorted_tables
        return {table.name: connection.execute(select(table).order_by(*table.primary_key)).all() for table in tables}


def test_a_backup_restores_all_rows_and_files_on_the_other_backend(
    app_context, scene, other_store, tmp_path, tmp_path_factory
):
    edit_key = scene.draw_mask(1, 3, make_box_mask(10, 20, 40, 60))
    deleted_project_id = scene.api.post("/api/projects", json={"name": "gone"}).json()["id"]
    scene.api.delete(f"/api/projects/{deleted_project_id}?confirm=gone").raise_for_status()
    expected_rows = read_all_rows(app_context)

    def edit_during_backup(status, completed_count, total):
        if status == "Copying tracks":
            scene.apply_edit("delete_track", 7)

    create_backup(app_context, tmp_path / "backup.zip", edit_during_backup)
    restore_backup(other_store, tmp_path / "backup.zip", ignore_progress)
    assert read_all_rows(other_store) == expected_rows != read_all_rows(app_context)

    image_url = f"/api/sequences/{scene.id}/frames/5/image"
    image_bytes, scene.api = (
        scene.api.get(image_url).content,
        TestClient(create_app(other_store), "http://localhost", cookies=scene.api.cookies),
    )
    assert scene.api.get(image_url).content == image_bytes
    scene.revert_edit(edit_key)
    assert SyntheticScene(other_store, scene.api, tmp_path_factory.mktemp("more")).project_id > deleted_project_id


def test_existing_data_is_not_overwritten_and_an_invalid_archive_changes_nothing(
    app_context, scene, other_store, tmp_path
):
    backup = tmp_path / "backup.zip"
    create_backup(app_context, backup, ignore_progress)
    assert backup.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="already exists"):
        create_backup(app_context, backup, ignore_progress)
    with pytest.raises(InputError, match="has projects"):
        restore_backup(app_context, backup, ignore_progress)
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-100])
    with (
        zipfile.ZipFile(backup) as complete_archive,
        zipfile.ZipFile(tmp_path / "no frames.zip", "w") as partial_archive,
    ):
        partial_archive.writestr("maskloop.db", complete_archive.read("maskloop.db"))
    with zipfile.ZipFile(tmp_path / "no database.zip", "w") as invalid_archive:
        invalid_archive.writestr("maskloop.db", "some text")
    with zipfile.ZipFile(tmp_path / "empty database.zip", "w") as invalid_archive:
        invalid_archive.writestr("maskloop.db", "")
    for name in ("cut", "no frames", "no database", "empty database"):
        with pytest.raises(InputError, match="cannot be restored"):
            restore_backup(other_store, tmp_path / f"{name}.zip", ignore_progress)
    assert not any(read_all_rows(other_store).values())


def rewrite_archive(source, target, changes):
    """Copy `source` with valid CRCs. `changes` maps a member's name to its new content, or to None to omit it."""
    with zipfile.ZipFile(source) as original, zipfile.ZipFile(target, "w") as copy:
        for name in original.namelist():
            if (content := changes.get(name, original.read(name))) is not None:
                copy.writestr(name, content)
    return target


@on_sqlite
def test_an_archive_that_differs_from_its_manifest_is_refused(app_context, scene, tmp_path):
    backup = tmp_path / "backup.zip"
    assert not create_backup(app_context, backup, ignore_progress)
    with zipfile.ZipFile(backup) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(contents.pop("manifest.json"))
    assert {name: entry["sha256"] for name, entry in manifest["files"].items()} == {
        name: hashlib.sha256(content).hexdigest() for name, content in contents.items()
    }
    first, second = sorted(contents)[:2]
    target = AppContext(Settings(home=tmp_path / "target"))
    for changes in ({first: None}, {first: contents[second]}, {first: None, "manifest.json": None}):
        with pytest.raises(InputError, match=f"{first}. Use --allow-missing"):
            restore_backup(target, rewrite_archive(backup, tmp_path / "bad.zip", changes), ignore_progress)
    for changes in ({"maskloop.db": contents["maskloop.db"] + bytes(4096)}, {"manifest.json": b"{"}):
        with pytest.raises(InputError, match="cannot be restored"):
            restore_backup(
                target, rewrite_archive(backup, tmp_path / "bad.zip", changes), ignore_progress, allow_missing=True
            )
    assert not any(read_all_rows(target).values()) and not target.list_directory("frames")
    rewrite_archive(backup, tmp_path / "bad.zip", {first: None, second: b"other"})
    assert restore_backup(target, tmp_path / "bad.zip", ignore_progress, allow_missing=True) == FileIntegrityIssues(
        [first], [second]
    )
    assert read_all_rows(target) == read_all_rows(app_context)


@on_sqlite
def test_an_archive_that_fails_verification_is_discarded(app_context, scene, tmp_path, monkeypatch):
    write_manifest = ArchiveWriter.write_manifest

    def corrupt_and_finish(writer, issues):
        write_manifest(writer, issues)
        with next(tmp_path.glob(".partial-*/backup.zip")).open("r+b") as file:
            file.seek(200)
            file.write(b"corrupt")

    monkeypatch.setattr(ArchiveWriter, "write_manifest", corrupt_and_finish)
    with pytest.raises(InputError, match="failed its verification"):
        create_backup(app_context, tmp_path / "backup.zip", ignore_progress)
    assert not list(tmp_path.rglob("backup.zip"))


def test_an_incomplete_archive_of_0_1_0_is_detected(tmp_path):
    with zipfile.ZipFile(RELEASED_BACKUP) as archive:
        names = {name.partition("/")[0]: name for name in archive.namelist()}
    app_context = AppContext(Settings(home=tmp_path / "home"))
    for kind in ("frames", "references", "models", "exports"):
        with pytest.raises(InputError, match=names[kind]):
            restore_backup(
                app_context,
                rewrite_archive(RELEASED_BACKUP, tmp_path / "old.zip", {names[kind]: None}),
                ignore_progress,
            )
    without_head = rewrite_archive(RELEASED_BACKUP, tmp_path / "old.zip", {names["heads"]: None})
    assert not restore_backup(app_context, without_head, ignore_progress)
    report = check_storage(app_context, ignore_progress)
    assert (report.file_count, report.get_names(), report.orphaned) == (53, [], [])


@on_sqlite
def test_damaged_files_are_reported_and_intact_files_are_backed_up(app_context, scene, tmp_path):
    cli, restored = Installation(app_context.settings.home), Installation(tmp_path / "restored")
    assert cli.run_json_command("check")["file_count"] == 12
    missing, damaged, *_ = app_context.list_sizes(*app_context.list_directory("frames"))
    app_context.get_local_path(missing).unlink()
    app_context.get_local_path(damaged).write_bytes(app_context.get_local_path(damaged).read_bytes()[::-1])
    app_context.get_local_path(orphan := app_context.create_key("exports", ".zip")).write_text("data")
    process = cli.run_command("check", "--json")
    report = json.loads(process.stdout)
    assert (process.returncode, report["ok"]) == (1, False)
    assert (report["missing"], report["damaged"], report["orphaned"]) == ([missing], [damaged], [orphan])
    for process in (
        cli.run_command("backup", tmp_path / "rest.zip"),
        restored.run_command("restore", tmp_path / "rest.zip"),
    ):
        assert (process.returncode, process.stdout) == (1, "")
        assert f"missing: {missing}\ndamaged: {damaged}\n" in process.stderr
    assert read_all_rows(AppContext(Settings(home=restored.home))) == read_all_rows(app_context)
    assert len(list(restored.home.rglob("*.png"))) == 11
    assert check_storage(app_context, ignore_progress, remove_orphans=True).removed == [orphan]
    assert not app_context.get_local_path(orphan).exists()


def test_a_deletion_during_a_backup_is_not_reported_as_damage(app_context, scene, other_store, tmp_path):
    project = scene.get_json("")["project"]

    def delete_project(status, completed_count, total):
        if (status, completed_count) == ("Copying files", 3):
            scene.api.delete(f"/api/projects/{project['id']}?confirm={project['name']}").raise_for_status()

    assert not create_backup(app_context, tmp_path / "backup.zip", delete_project)
    assert not restore_backup(other_store, tmp_path / "backup.zip", ignore_progress)
    assert read_all_rows(other_store) == read_all_rows(app_context) and not other_store.list_directory("frames")


def test_check_and_backup_read_s3_and_cover_nullable_directories(tmp_path, monkeypatch):
    with run_mock_s3() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        app_context = AppContext(Settings(home=tmp_path / "home", storage_url="s3://maskloop/files"))
        assert not restore_backup(app_context, RELEASED_BACKUP, ignore_progress)
        with reserve_storage_key(app_context, "models") as key:
            app_context.get_local_path(key).mkdir()
            for name in "abc":
                app_context.get_local_path(f"{key}/{name}").write_text(name)
            app_context.publish_key(key)
            with app_context.begin_transaction() as session:
                session.get(TrainedModel, 1).checkpoint = key
        app_context.fetch_file(f"{key}/a")  # The cached copy must not hide the loss.
        app_context._remote.rm(f"{key}/a")
        app_context._remote.pipe({f"{key}/b": b"x", (orphan := f"frames/{'0' * 32}") + "/0.png": b"x"})
        report = check_storage(app_context, ignore_progress)
        assert (report.missing, report.damaged, report.orphaned) == ([f"{key}/a"], [f"{key}/b"], [orphan])
        assert create_backup(app_context, tmp_path / "backup.zip", ignore_progress) == FileIntegrityIssues(
            report.missing, report.damaged
        )
