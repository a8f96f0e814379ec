"""The exception for invalid input, and functions that format its messages."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """An error in the user's input. Its message is shown to the user unchanged."""


@contextmanager
def add_error_context(location: str) -> Iterator[None]:
    """Prefix the message of any `InputError` with `location`, such as a file name or a line number."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from error


def format_name_list(names: list[str]) -> str:
    """Join the first eight `names` for a message, followed by the count of the others."""
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
