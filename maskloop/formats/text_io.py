"""Reads label files as text, with a size limit and byte order mark detection."""

from pathlib import Path

import webencodings

from maskloop.errors import InputError

MAX_FILE_BYTES = 1 << 30


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """Return the text of `path` with normalized line endings.

    If `max_bytes` is set, only that many bytes are read, so the last character may be corrupt.
    """
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path.name} is larger than {MAX_FILE_BYTES >> 30} GB")
        with path.open("rb") as file:
            text: str = webencodings.decode(file.read(max_bytes), "utf-8", "replace" if max_bytes else "strict")[0]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
