"""Tests that unpacking a zip archive stays within its output directory and its limits."""

import stat
import zipfile

import pytest

from maskloop.datasets import archives
from maskloop.errors import InputError


@pytest.fixture
def unpack_entries(tmp_path):
    def unpack_entries(entries, modify_bytes=lambda data: data):
        with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in entries.items():
                archive.writestr(name, content)
        (tmp_path / "a.zip").write_bytes(modify_bytes((tmp_path / "a.zip").read_bytes()))
        directory = archives.unpack_archive(tmp_path / "a.zip", tmp_path / "inner/out")
        return {path.relative_to(directory).as_posix(): path for path in directory.rglob("*") if not path.is_dir()}

    return unpack_entries


def test_system_files_are_skipped_and_symlinks_become_regular_files(unpack_entries):
    symlink_entry = zipfile.ZipInfo("link")
    symlink_entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    files = unpack_entries({"./a\\1.png": "", "__MACOSX/a/._1.png": "", "a/Thumbs.db": "", symlink_entry: "../a.zip"})
    assert (sorted(files), files["link"].is_symlink()) == (["a/1.png", "link"], False)


@pytest.mark.parametrize("name", ["../up.txt", "a/../../up.txt", "..\\up.txt", "C:/up.txt", "{directory}/up.txt"])
def test_nothing_is_written_outside_the_output_directory(unpack_entries, tmp_path, name):
    with pytest.raises(InputError, match="outside its folder"):
        unpack_entries({"fine.txt": "", name.format(directory=tmp_path): "x"})
    assert [path.name for path in tmp_path.rglob("*.*")] == ["a.zip"]


def test_size_limit_applies_despite_a_false_declared_size(unpack_entries, monkeypatch, tmp_path):
    monkeypatch.setattr(archives, "MIN_UNPACKED_LIMIT_BYTES", 100_000)
    with pytest.raises(InputError, match="past its limit"):
        unpack_entries({"zeros": bytes(1_000_000)})
    actual_size, declared_size = (size.to_bytes(4, "little") for size in (1_000_000, 1000))
    with pytest.raises(InputError, match="damaged"):
        unpack_entries({"zeros": bytes(1_000_000)}, lambda data: data.replace(actual_size, declared_size))
    assert (tmp_path / "inner/out/zeros").stat().st_size <= 1000


def test_truncated_archive_is_rejected(unpack_entries):
    with pytest.raises(InputError, match=r"a\.zip is a damaged"):
        unpack_entries({"a": "text"}, lambda data: data[:-30])
