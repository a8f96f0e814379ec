"""Temporary directories that a killed process cannot leak, and output directories that are written atomically."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from maskloop.errors import InputError

_PREFIX = ".partial-maskloop-"
_LOCK_SUFFIX = ".lock"
_MOVE_JOURNAL = "moving.json"
_MIN_LOCK_AGE_SECONDS = 60  # A younger lock file may belong to a process that is about to lock it.


@contextmanager
def create_temporary_directory(parent: Path) -> Iterator[Path]:
    """Yield a private directory in `parent`, after removing those that killed processes left there.

    A lock file beside the directory is held from before its creation until after its removal. The kernel releases the
    lock when the process dies, so an unlocked directory is abandoned.
    """
    from filelock import FileLock

    remove_abandoned_directories(parent)
    directory = parent / f"{_PREFIX}{uuid4().hex}"
    try:
        with FileLock(_get_lock_path(directory), thread_local=False):
            directory.mkdir(0o700)
            try:
                yield directory
            finally:
                shutil.rmtree(directory, ignore_errors=True)
    finally:
        _get_lock_path(directory).unlink(missing_ok=True)


def remove_abandoned_directories(parent: Path) -> None:
    """Remove what `create_temporary_directory` left in `parent` in processes that have since died."""
    for path in list(parent.glob(f"{_PREFIX}*")):
        with suppress(OSError):  # Its lock file is another user's, or another process has just removed it.
            if path.is_dir():
                remove_unlocked_directory(path, _get_lock_path(path))
            elif path.suffix == _LOCK_SUFFIX and path.stat().st_mtime < time.time() - _MIN_LOCK_AGE_SECONDS:
                remove_unlocked_directory(path.with_suffix(""), path)


def remove_unlocked_directory(directory: Path, lock_path: Path) -> None:
    """Remove `directory` and `lock_path`, unless a running process holds the lock or another user owns it."""
    from filelock import FileLock, Timeout

    if directory.is_symlink() or (os.name == "posix" and directory.exists() and directory.stat().st_uid != os.getuid()):
        return  # In a shared parent, another user's journal must not decide what this process moves.
    with suppress(Timeout):
        with FileLock(lock_path, blocking=False):
            _undo_interrupted_move(directory)
            shutil.rmtree(directory, ignore_errors=True)
        lock_path.unlink(missing_ok=True)


def remove_path(path: Path) -> None:
    """Remove the file or directory at `path`, if there is one. Another process may be removing it too."""
    if not path.is_dir() or path.is_symlink():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(path)  # This raises the error that kept the first pass from finishing.


@contextmanager
def create_directory_atomically(target: Path) -> Iterator[Path]:
    """Yield a directory whose entries move into `target`, which must be new or empty, once all are written."""
    if target.is_dir():
        remove_abandoned_directories(target)
        if all(path.name.startswith(".partial-") for path in target.iterdir()):
            for path in list(target.glob(".partial-*")):  # Version 0.1.0 left directories without lock files.
                remove_unlocked_directory(path.with_suffix(""), _get_lock_path(path.with_suffix("")))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} already exists and is not an empty folder; choose another place")
    is_new = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    try:
        with create_temporary_directory(target) as directory:
            (staging := directory / "contents").mkdir()
            yield staging
            names = [path.name for path in staging.iterdir()]
            (directory / _MOVE_JOURNAL).write_text(json.dumps(names))
            try:
                for name in names:
                    (staging / name).rename(target / name)
            finally:
                _undo_interrupted_move(directory)
    except BaseException:
        if is_new:
            with suppress(OSError):
                target.rmdir()
        raise


def _undo_interrupted_move(directory: Path) -> None:
    """Move back the entries that `create_directory_atomically` moved out of `directory`, unless it moved them all."""
    staging = directory / "contents"
    with suppress(FileNotFoundError, ValueError):  # Without a complete journal, no entry has moved.
        names = set(json.loads((directory / _MOVE_JOURNAL).read_text()))
        (directory / _MOVE_JOURNAL).unlink()
        if unmoved_names := {path.name for path in staging.iterdir()}:
            for path in list(directory.parent.iterdir()):
                if path.name in names - unmoved_names:
                    path.rename(staging / path.name)


def _get_lock_path(directory: Path) -> Path:
    return directory.with_name(directory.name + _LOCK_SUFFIX)
