"""Unpacks untrusted zip archives, within limits on their size, entry count and depth."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from maskloop.errors import InputError
from maskloop.media.image_io import is_system_file
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop.utils.atomic_directory import create_temporary_directory

MAX_ENTRIES = 1_000_000
MAX_UNPACKED_BYTES = 200 << 30
# The unpacked size may reach the larger of these limits. Labels compress well, but media barely do.
MIN_UNPACKED_LIMIT_BYTES = 2 << 30
MAX_COMPRESSION_RATIO = 20
_MAX_DEPTH = 32
_CHUNK_BYTES = 1 << 20


def is_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


@contextmanager
def open_unpacked_archive(
    path: Path, progress: ProgressCallback = ignore_progress, scratch: Path | None = None
) -> Iterator[Path]:
    """Yield a temporary directory in `scratch` with the archive's content, or `path` itself if it is no archive."""
    if not is_archive(path):
        yield path
        return
    with create_temporary_directory(scratch or Path(tempfile.gettempdir())) as directory:
        yield unpack_archive(path, Path(directory, path.stem.strip(".") or "archive"), progress)


def unpack_archive(path: Path, output_directory: Path, progress: ProgressCallback = ignore_progress) -> Path:
    """Unpack `path` into `output_directory` and return that. Every entry becomes a regular file, never a symlink."""
    output_directory.mkdir(parents=True, exist_ok=True)
    try:
        with zipfile.ZipFile(path) as archive:
            entries = _validate_entries(archive, path, shutil.disk_usage(output_directory).free)
            written_bytes, total_bytes = 0, sum(entry.file_size for entry, _ in entries)
            for entry, parts in entries:
                target = output_directory.joinpath(*parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile reads at most the size that the entry declares.
                with archive.open(entry) as entry_stream, target.open("xb") as file:
                    while chunk := entry_stream.read(_CHUNK_BYTES):
                        written_bytes += file.write(chunk)
                        progress(f"Unpacking {path.name}", written_bytes, total_bytes)
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{path.name} holds two entries of one name") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise InputError(f"{path.name} is a damaged or unusual zip archive ({error})") from error
    return output_directory


def _validate_entries(archive: zipfile.ZipFile, path: Path, free_bytes: int) -> list[tuple[zipfile.ZipInfo, list[str]]]:
    """Return the entries to unpack, each with its path components. Raise `InputError` if a limit is exceeded."""
    if len(archive.infolist()) > MAX_ENTRIES:
        raise InputError(f"{path.name} holds more than {MAX_ENTRIES:,} files")
    entries = []
    for entry in archive.infolist():
        name = entry.filename.replace("\\", "/")  # Windows PowerShell writes backslashes.
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in parts or any(part[1:2] == ":" for part in parts):
            raise InputError(f"{path.name} holds {name[:100]!r}, which would lie outside its folder")
        if not parts or name.endswith("/") or any(map(is_system_file, parts)):
            continue
        if len(parts) > _MAX_DEPTH:
            raise InputError(f"{path.name} holds folders nested more than {_MAX_DEPTH} deep")
        if entry.flag_bits & 1:
            raise InputError(f"{path.name} is encrypted")
        # zipfile decompresses the other methods with unbounded memory.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{path.name} is packed by another method than deflate; unpack it first")
        entries.append((entry, parts))
    total_bytes = sum(entry.file_size for entry, _ in entries)
    limit_bytes = min(MAX_UNPACKED_BYTES, max(MIN_UNPACKED_LIMIT_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size))
    if total_bytes > limit_bytes:
        raise InputError(
            f"{path.name} would unpack to {total_bytes / 2**30:.1f} GB, past its limit of {limit_bytes / 2**30:.1f} GB"
        )
    if total_bytes > free_bytes:
        raise InputError(
            f"{path.name} would unpack to {total_bytes / 2**30:.1f} GB, "
            f"and the disk has less room ({free_bytes / 2**30:.1f} GB)"
        )
    return entries
