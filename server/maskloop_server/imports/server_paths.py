"""Server paths, which may be listed and imported only inside `MASKLOOP_IMPORT_ROOTS`."""

import os
from pathlib import Path

from maskloop.errors import InputError
from maskloop.formats.sidecars import SIDECAR_NAMES, SIDECAR_SEARCH_LEVELS, find_yolo_image_directory
from maskloop.media.image_io import is_system_file
from maskloop_server.context import AppContext
from maskloop_server.core.errors import ForbiddenError

_MAX_LISTED = 500


def list_paths(app_context: AppContext, directory: str) -> list[str]:
    """List the entries of `directory`, with `/` after subdirectories.

    If `directory` is empty, list the import roots.
    """
    if not directory:
        return [f"{root.as_posix().rstrip('/')}/" for root in app_context.settings.import_roots]
    path = resolve_server_path(app_context, directory)
    entries = sorted(entry for entry in path.iterdir() if not is_system_file(entry.name)) if path.is_dir() else []
    return [entry.as_posix() + "/" * entry.is_dir() for entry in entries[:_MAX_LISTED] if entry.name.isprintable()]


def resolve_server_path(app_context: AppContext, path_text: str) -> Path:
    """Return the real path of `path_text`. Outside the import roots, the error is the same whether or not it exists."""
    if not (path_text.isprintable() and Path(path_text).is_absolute() and _is_allowed(app_context, Path(path_text))):
        roots = ", ".join(map(str, app_context.settings.import_roots))
        raise ForbiddenError(f"Server paths must lie inside MASKLOOP_IMPORT_ROOTS ({roots or 'which is not set'})")
    if not os.path.exists(path_text):  # noqa: PTH110  It does not raise for a name that is too long.
        raise InputError(f"{path_text} does not exist")
    return Path(path_text).resolve()


def _is_allowed(app_context: AppContext, path: Path) -> bool:
    real_path = Path(os.path.realpath(path))
    return any(real_path.is_relative_to(root) for root in app_context.settings.import_roots)


def check_symlinks(app_context: AppContext, path: Path) -> None:
    """Raise `ForbiddenError` if any file that an import of `path` could read resolves outside the import roots."""
    sidecar_paths = [directory / name for directory in path.parents[:SIDECAR_SEARCH_LEVELS] for name in SIDECAR_NAMES]
    # YOLO labels take their size from the images in a sibling directory.
    image_directory = find_yolo_image_directory(path if path.is_dir() else path.parent)
    pending_paths, visited_directories = (
        [path, *(file for file in sidecar_paths if file.is_file()), *([image_directory] if image_directory else [])],
        set(),
    )
    while pending_paths:
        entry = pending_paths.pop()
        if not _is_allowed(app_context, entry):
            raise ForbiddenError(f"{entry} lies or leads outside MASKLOOP_IMPORT_ROOTS")
        if entry.is_dir() and (real_path := entry.resolve()) not in visited_directories:
            visited_directories.add(real_path)
            with os.scandir(entry) as children:
                pending_paths += [Path(child) for child in children if child.is_symlink() or child.is_dir()]
