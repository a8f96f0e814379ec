"""Tests of the home directory's validation and permissions."""

import pytest

from harness.installation import Installation
from maskloop.errors import InputError
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings


@pytest.mark.parametrize("command", ["backup OUT", "check", "status p", "export p OUT", "users", "restore OUT"])
def test_a_mistyped_home_is_refused_and_nothing_is_created(tmp_path, command):
    arguments = [tmp_path / "out" if argument == "OUT" else argument for argument in command.split()]
    process = Installation(tmp_path / "hmoe").run_command(*arguments)
    assert (process.returncode, process.stdout, list(tmp_path.iterdir())) == (1, "", [])
    assert ("No such file" if "restore" in command else "hmoe) holds no installation") in process.stderr


def test_an_unrelated_directory_is_refused_and_left_unchanged(app_context, scene, tmp_path):
    (directory := tmp_path / "unrelated").mkdir()
    directory.chmod(0o755)
    settings = Settings(home=directory, database_url=app_context.settings.database_url)
    for create in {False, bool(settings.database_url)}:  # A worker would write this database's files there.
        with pytest.raises(InputError, match="holds no installation"):
            AppContext(settings, create=create)
    assert (list(directory.iterdir()), directory.stat().st_mode & 0o777) == ([], 0o755)


@pytest.mark.parametrize(("mode", "expected_mode"), [(0o755, 0o700), (0o1777, 0o1777)])
def test_an_existing_home_becomes_private(tmp_path, mode, expected_mode):
    AppContext(Settings(home=tmp_path)).create_key("frames")
    for path in tmp_path.iterdir():
        path.chmod(0o755)
    tmp_path.chmod(mode)
    AppContext(Settings(home=tmp_path), create=False)
    assert tmp_path.stat().st_mode & 0o7777 == expected_mode
    assert [path.name for path in tmp_path.iterdir() if path.stat().st_mode & 0o077] == []
