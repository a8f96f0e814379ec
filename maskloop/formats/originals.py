"""Lists an export's `originals/SEQUENCE/` directories, which store the source frames of more than 8 bits."""

from pathlib import Path

from maskloop.formats.sidecars import read_lines
from maskloop.media.image_io import ORIGINALS_DIRECTORY

ORIGINALS_INDEX_NAME = "maskloop-originals.txt"  # The index in `originals/`, with one sequence name per line.


def list_exported_originals(directory: Path) -> list[str]:
    """Return the subdirectories of `directory` that repeat an export's sequences at their original bit depth."""
    index = directory / ORIGINALS_INDEX_NAME
    return read_lines(index) if directory.name == ORIGINALS_DIRECTORY and index.is_file() else []
