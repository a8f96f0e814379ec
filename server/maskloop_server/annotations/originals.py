"""The stored originals of a sequence whose frames have more than 8 bits."""

from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePosixPath

from maskloop_server.context import AppContext
from maskloop_server.db.models.sequences import Sequence


def make_original_fetcher(app_context: AppContext, sequence: Sequence) -> Callable[[int], Path] | None:
    """Return a function from a frame number to its original's path, or None if `sequence` has no originals."""
    if (directory_key := sequence.originals_directory) is None:
        return None

    @cache
    def list_keys() -> dict[int, str]:
        return {int(PurePosixPath(key).stem): key for key in app_context.list_file_names(directory_key)}

    return lambda frame: app_context.fetch_file(list_keys()[frame])
