"""Validation of user-supplied names."""

from maskloop.errors import InputError

MAX_NAME_LENGTH = 100


def validate_name(name: str, kind: str) -> str:
    """Return `name` without surrounding whitespace. `kind`, such as "project", appears in the error message."""
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"A {kind} name needs 1 to {MAX_NAME_LENGTH} printable characters")
    return name


def normalize_sequence_name(name: str) -> str:
    """Return `name` with underscores for whitespace, because it is a directory name and a seqmap field in exports."""
    name = "_".join(validate_name(name, "sequence").split())
    if name.startswith(".") or name.endswith(".") or set(name) & set('/\\:*?"<>|') or len(name.encode()) > 200:
        raise InputError(
            f"{name!r} cannot name a sequence: it must be usable as a folder name, "
            'without / \\ : * ? " < > | or a dot at either end'
        )
    return name
