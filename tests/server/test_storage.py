"""Tests of file storage in a shared directory and in S3."""

import os

import pytest

from harness.mock_s3 import run_mock_s3
from maskloop.errors import InputError
from maskloop_server.core.settings import Settings
from maskloop_server.storage.file_storage import FileStorage


@pytest.fixture(params=["directory", "s3"])
def storage_url(request, tmp_path, monkeypatch):
    if request.param == "directory":
        (tmp_path / "shared").mkdir()
        yield str(tmp_path / "shared")
        return
    with run_mock_s3() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield "s3://maskloop/files"


def test_files_published_by_one_host_are_readable_by_another(storage_url, tmp_path):
    writer, reader = (
        FileStorage(Settings(home=tmp_path / home_name, storage_url=storage_url, storage_cache_mb=1))
        for home_name in "ab"
    )
    key = writer.create_key("frames")
    contents = {name: os.urandom(400_000) for name in ("0.png", "1.png", "deep/[2]*.png")}
    for name, content in contents.items():
        (writer.get_local_path(key) / name).parent.mkdir(parents=True, exist_ok=True)
        (writer.get_local_path(key) / name).write_bytes(content)
    writer.publish_key(key)
    assert reader.list_file_names(key) == [f"{key}/{name}" for name in contents]
    with reader.open_local_directory(key) as directory:
        assert {name: (directory / name).read_bytes() for name in contents} == contents
    for timestamp, (name, content) in enumerate(contents.items()):
        cached_path = reader.fetch_file(f"{key}/{name}")
        assert cached_path.read_bytes() == content
        os.utime(cached_path, (timestamp, timestamp))
    assert sorted(path.name for path in (tmp_path / "b").rglob("*.png")) == ["1.png", "[2]*.png"]
    writer.remove_key(key)
    with pytest.raises(FileNotFoundError):
        writer.fetch_file(f"{key}/0.png")


def test_a_mistyped_storage_is_refused(storage_url, tmp_path):
    with pytest.raises(InputError, match="MASKLOOP_STORAGE_URL"):
        FileStorage(
            Settings(home=tmp_path, storage_url=storage_url.replace("maskloop/", "other/").replace("shared", "other"))
        )
