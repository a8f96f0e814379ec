"""Reads `renumbered-frames.csv`, which lists the original frame numbers of a consecutively numbered export."""

from functools import lru_cache
from pathlib import Path

from maskloop.errors import add_error_context
from maskloop.formats.numeric_fields import parse_int
from maskloop.formats.sidecars import SIDECAR_SEARCH_LEVELS, find_sidecar
from maskloop.formats.table_parser import split_quoted_line
from maskloop.formats.text_io import read_text

RENUMBERED_FRAMES_NAME = "renumbered-frames.csv"


def read_original_frames(label_path: Path) -> list[int] | None:
    """Return the original numbers of the frames of the sequence that `label_path` belongs to, if they are listed."""
    if not (table := find_sidecar(label_path, RENUMBERED_FRAMES_NAME, SIDECAR_SEARCH_LEVELS)):
        return None
    sequence = label_path.absolute().relative_to(table.parent).parts[0]
    by_sequence = _read_table(table, table.stat().st_mtime_ns)
    return by_sequence.get(sequence) or by_sequence.get(f"'{sequence}")  # The export escapes formula-like names.


@lru_cache(maxsize=1)
def _read_table(path: Path, modified_ns: int) -> dict[str, list[int]]:
    """Return the original frame numbers by sequence name. `modified_ns` only serves as part of the cache key."""
    by_sequence: dict[str, list[int]] = {}
    for line, text in enumerate(read_text(path).splitlines()[1:], start=2):
        if text:
            row = split_quoted_line(text, ",")
            with add_error_context(f"{path.name}, line {line}"):
                by_sequence.setdefault(row[0], []).append(parse_int(row[-1], "original frame"))
    return by_sequence
