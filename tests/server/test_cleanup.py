"""The cleanup removes the files of killed processes, and keeps those of running processes and other databases."""

import os
import signal
import subprocess
import sys
from datetime import timedelta

import pytest
from sqlalchemy import update

from harness.installation import Installation
from harness.polling import wait_until
from maskloop.errors import InputError
from maskloop.progress import ignore_progress
from maskloop.utils.atomic_directory import create_directory_atomically
from maskloop_server.backups.service import create_backup, restore_backup
from maskloop_server.context import AppContext, reserve_storage_key
from maskloop_server.core.errors import ConflictError
from maskloop_server.core.settings import Settings
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.exports import Export
from maskloop_server.db.models.storage import StoredFile
from maskloop_server.maintenance.cleanup import remove_abandoned_files

on_sqlite = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)

CLI_SCRIPT = "from maskloop_cli.main import main; main()"
KILL_AT_CALL_SCRIPT = """
import os, pkgutil, signal, sys
owner, name = sys.argv.pop(1).rsplit(".", 1)
setattr(pkgutil.resolve_name(owner), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
"""
DELETE_PROJECT_SCRIPT = """
from maskloop_cli.context import open_app_context
from maskloop_server.projects.deletion import delete_permanently
from maskloop_server.db.models.projects import Project
with (app_context := open_app_context()).begin_transaction() as session:
    delete_permanently(app_context, session, project := session.get(Project, 1), project.name)
"""


@pytest.fixture
def cli(app_context):
    return Installation(app_context.settings.home, database_url=app_context.settings.database_url or "")


def run_until_killed(cli, function, *arguments, script=CLI_SCRIPT):
    """Run `script` in a process that receives SIGKILL when it calls `function`."""
    command = [sys.executable, "-c", KILL_AT_CALL_SCRIPT + script, function, *map(str, arguments)]
    process = subprocess.run(command, env=cli.env, capture_output=True, text=True)
    assert process.returncode == -signal.SIGKILL, process.stderr


def test_the_frames_of_a_killed_deletion_are_removed_by_the_next_command(app_context, scene, cli):
    run_until_killed(cli, "maskloop_server.context:AppContext.remove_key", script=DELETE_PROJECT_SCRIPT)
    assert len(app_context.list_directory("frames")) == 1
    cli.run_json_command("users")
    assert app_context.list_directory("frames") == []


@on_sqlite
def test_the_server_removes_abandoned_files(app_context, scene, cli):
    run_until_killed(cli, "maskloop_server.context:AppContext.remove_key", script=DELETE_PROJECT_SCRIPT)
    assert len(app_context.list_directory("frames")) == 1
    with cli:
        cli.start_command("serve", "--port", 0)
        wait_until(lambda: not app_context.list_directory("frames"))


def test_the_frames_of_a_killed_import_are_removed(app_context, scene, cli, tmp_path):
    expected_keys = app_context.list_directory("frames")
    run_until_killed(cli, "maskloop_server.imports.commit._add_sequence", "import", "p", tmp_path / "frames")
    assert len(app_context.list_directory("frames")) == 2
    (staging_directory,) = app_context.get_local_path("scratch").iterdir()
    remove_abandoned_files(app_context)
    assert app_context.list_directory("frames") == expected_keys and staging_directory.exists()
    os.utime(staging_directory, (0, 0))
    remove_abandoned_files(app_context)
    assert not staging_directory.exists()


@on_sqlite
def test_a_killed_backup_or_restore_leaves_no_copy_of_the_database(app_context, scene, cli, tmp_path):
    (output_directory := tmp_path / "backups").mkdir()
    archive = output_directory / "backup.zip"
    run_until_killed(cli, "maskloop_server.backups.archive:ArchiveWriter.write_manifest", "backup", archive)
    assert list(output_directory.rglob("maskloop.db"))
    remove_abandoned_files(app_context)
    assert list(output_directory.iterdir()) == []

    create_backup(app_context, archive, ignore_progress)
    run_until_killed(Installation(tmp_path / "new"), "maskloop_server.backups.service._copy_rows", "restore", archive)
    assert len(list((tmp_path / "new").rglob("maskloop.db"))) == 2
    assert not restore_backup(restored := AppContext(Settings(home=tmp_path / "new")), archive, ignore_progress)
    assert len(list((tmp_path / "new").rglob("maskloop.db"))) == 1
    assert restored.list_directory("frames") == app_context.list_directory("frames")


@pytest.mark.parametrize("moved_count", [None, 0, 1])
def test_a_killed_writer_does_not_block_its_output_directory(tmp_path, moved_count):
    script = f"""
import os, pathlib, signal
from maskloop.utils.atomic_directory import create_directory_atomically
target, rename = pathlib.Path({str(tmp_path)!r}), pathlib.Path.rename
def count_moved_files(): return len(list(target.glob("*.txt")))
def kill_process(): os.kill(os.getpid(), signal.SIGKILL)
pathlib.Path.rename = lambda *paths: kill_process() if count_moved_files() == {moved_count} else rename(*paths)
with create_directory_atomically(target) as staging:
    for name in "abc":
        (staging / f"{{name}}.txt").touch()
    if {moved_count is None}: kill_process()
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    (tmp_path / ".partial-0a1b2c3d" / "images").mkdir(parents=True)  # Version 0.1.0 left such directories.
    with create_directory_atomically(tmp_path) as staging_directory:
        (staging_directory / "new.txt").touch()
        with pytest.raises(InputError, match="already exists"), create_directory_atomically(tmp_path):
            pass
    assert [path.name for path in tmp_path.iterdir()] == ["new.txt"]


def add_export(app_context, project_id, key):
    with app_context.begin_transaction() as session:
        session.add(Export(project_id=project_id, file=key, size=0, options={}, report={}))


def test_files_that_are_being_written_survive_a_cleanup(app_context, scene):
    other_process = AppContext(app_context.settings)
    with reserve_storage_key(app_context, "exports") as key, app_context.create_scratch_directory() as directory:
        app_context.get_local_path(key).write_text("data")
        with app_context.begin_transaction() as session:
            session.execute(update(StoredFile).values(reserved_at=get_utc_now() - timedelta(days=30)))
        remove_abandoned_files(app_context)
        remove_abandoned_files(other_process)
        assert directory.exists()
        add_export(app_context, scene.project_id, key)
    remove_abandoned_files(other_process)
    other_process.engine.dispose()
    assert app_context.get_local_path(key).read_text() == "data"


def test_another_host_expires_a_reservation_after_a_week_and_a_late_commit_fails(app_context, scene, tmp_path):
    (tmp_path / "other").mkdir()
    settings = Settings(
        home=tmp_path / "other",
        database_url=app_context.settings.database_url or str(app_context.engine.url),
        storage_url=str(app_context.settings.home),
    )
    other_machine = AppContext(settings)
    with pytest.raises(ConflictError, match="expired"), reserve_storage_key(app_context, "exports") as key:
        app_context.get_local_path(key).write_text("data")
        remove_abandoned_files(other_machine)
        assert app_context.get_local_path(key).exists()
        with app_context.begin_transaction() as session:
            session.execute(update(StoredFile).values(reserved_at=get_utc_now() - timedelta(days=8)))
        remove_abandoned_files(other_machine)
        assert not app_context.get_local_path(key).exists()
        add_export(app_context, scene.project_id, key)
    other_machine.engine.dispose()


@on_sqlite
def test_another_database_in_the_same_home_never_removes_the_frames(app_context, scene, tmp_path, monkeypatch):
    (key,) = app_context.list_directory("frames")
    create_backup(app_context, tmp_path / "backup.zip", ignore_progress)
    other_context = AppContext(Settings(home=app_context.settings.home, database_url=f"sqlite:///{tmp_path}/other.db"))
    remove_abandoned_files(other_context)
    monkeypatch.setattr("maskloop_server.backups.service._copy_rows", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        restore_backup(other_context, tmp_path / "backup.zip", ignore_progress)
    remove_abandoned_files(other_context)
    assert len(app_context.list_sizes(key)) == 12
