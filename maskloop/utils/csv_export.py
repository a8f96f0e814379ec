"""CSV output that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

_FORMULA_PREFIXES = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001  Excel also reads full-width forms.


def format_spreadsheet_csv(headers: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """Return CSV text in which no cell is a formula. Save it as `utf-8-sig`, so that Excel detects the encoding."""
    buffer = io.StringIO()
    # Text is quoted, so that a spreadsheet whose delimiter is the semicolon does not split a name.
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_escape_formula, row) for row in (headers, *rows))
    return buffer.getvalue()


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_PREFIXES) else cell
