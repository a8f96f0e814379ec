"""The staging directory that holds an import's extracted frames until the commit."""

import filecmp
import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from maskloop.errors import InputError
from maskloop_server.context import AppContext
from maskloop_server.core.errors import ConflictError
from maskloop_server.imports.schemas import ImportRequest


@contextmanager
def open_staging_directory(app_context: AppContext, request: ImportRequest, media_paths: list[Path]) -> Iterator[Path]:
    """Yield the locked staging directory of `request`. After an interruption, the same request resumes in it."""
    source_paths = [request.frames] if request.frames and request.frames.is_file() else media_paths
    files = (file for path in source_paths for file in (sorted(path.iterdir()) if path.is_dir() else [path]))
    file_stats = [(str(file.absolute()), (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    identity = ascii((request.project, request.sequence, request.sampling, request.resume_key or file_stats))
    directory = ensure_scratch_root(app_context) / hashlib.sha256(identity.encode()).hexdigest()
    directory.mkdir(exist_ok=True)
    try:
        with FileLock(directory / "lock", timeout=5):
            try:
                yield directory
            except (InputError, OSError):
                shutil.rmtree(directory, ignore_errors=True)
                raise
    except Timeout as error:
        raise ConflictError("The same import is running already") from error
    shutil.rmtree(directory, ignore_errors=True)


def ensure_scratch_root(app_context: AppContext) -> Path:
    """Create and return the local scratch directory, which is on the same file system as files to be published."""
    directory = app_context.get_local_path("scratch")
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def has_identical_frames(first_directory: Path, second_directory: Path) -> bool:
    names = sorted(path.name for path in first_directory.iterdir())
    if names != sorted(path.name for path in second_directory.iterdir()):
        return False
    return all(filecmp.cmp(first_directory / name, second_directory / name, shallow=False) for name in names)
