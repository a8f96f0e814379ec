"""Parses and formats the numeric fields of label files."""

import math

from maskloop.errors import InputError
from maskloop.labels import MAX_INT32


def parse_float_or_nan(text: str) -> float:
    """Return the value of `text`, with either decimal mark, or NaN if it is no number."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def parse_float(text: str, field_name: str) -> float:
    """Return `text` as a finite float. `field_name` identifies the field in the error message."""
    if not math.isfinite(value := parse_float_or_nan(text)):
        raise InputError(f"the {field_name} is {text[:40]!r}, which is not a number")
    return value


def parse_int(text: str | None, field_name: str, minimum: int = 0) -> int:
    """Return `text` as an integer from `minimum` to `MAX_INT32`. `field_name` identifies the field in errors."""
    text = (text or "").strip()
    value = parse_float(text, field_name)
    if not value.is_integer() or not minimum <= value <= MAX_INT32:
        raise InputError(f"the {field_name} is {text[:40]}, but must be a whole number from {minimum}")
    return int(value)


def format_decimal(value: float) -> str:
    """Format `value` with at most six decimals, without an exponent or trailing zeros."""
    return f"{value:.6f}".rstrip("0").rstrip(".")
