"""Normalizes spreadsheet numbers, whose decimal mark and thousands separator are constant within a table."""

import re

from maskloop.config.read_options import DecimalMark, describe_option
from maskloop.errors import InputError

_DECIMAL_MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}
_OTHER_MARK = {".": ",", ",": "."}
_FORMATTED_NUMBER = re.compile(
    r"[-+]?(?:[1-9]\d{0,2}(?P<separator>[.,'\N{RIGHT SINGLE QUOTATION MARK}\s])\d{3}(?:(?P=separator)\d{3})*|\d*)"
    r"(?:(?!(?P=separator))(?P<mark>[.,])\d*)?"
)
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?(?P<integer>[1-9]\d{0,2})(?P<mark>[.,])(?P<fraction>\d{3})")
_MAX_THOUSANDS = 16  # No frame is 17,000 pixels wide.
_INTEGER_COLUMN_COUNT = 2  # Every table starts with the frame and the id.


def normalize_numbers(
    rows: list[list[str]], lines: list[int], file_name: str, decimal_mark: DecimalMark | None
) -> None:
    """Rewrite the numbers in `rows` in place, with a decimal point and no thousands separator.

    A cell such as `1,338` is ambiguous. `decimal_mark` resolves it or, if that is None, the table's other cells do.
    `lines` are the 1-based line numbers of `rows`, for error messages.
    """
    replacements: dict[str, str] = {}
    ambiguous: dict[str, re.Match[str]] = {}
    marks, implied_marks = set(), set()
    integers = {cell for row in rows for cell in row[:_INTEGER_COLUMN_COUNT]}
    for cell in {cell for row in rows for cell in row if not cell.isalnum()}:
        if match := _AMBIGUOUS_NUMBER.fullmatch(cell):
            ambiguous[cell] = match
            if cell in integers and int(match["fraction"]):
                marks.add(_OTHER_MARK[match["mark"]])
            elif cell not in integers and int(match["integer"]) > _MAX_THOUSANDS:
                implied_marks.add(match["mark"])
        elif match := _FORMATTED_NUMBER.fullmatch(cell):
            marks.add(match["mark"] or _OTHER_MARK.get(match["separator"], ""))
            if match["separator"]:
                replacements[cell] = cell.replace(match["separator"], "").replace(",", ".")
    marks = {_DECIMAL_MARKS[decimal_mark]} if decimal_mark else (marks - {""}) or implied_marks
    if ambiguous and len(marks) != 1:
        line, cell = next(
            (line, cell) for line, row in zip(lines, rows, strict=True) for cell in row if cell in ambiguous
        )
        raise InputError(
            f"{file_name}, line {line}: {cell} could have three decimals or a thousands separator. "
            f"To say which, {describe_option('decimal_mark', *_DECIMAL_MARKS)}"
        )
    replacements |= {
        cell: cell.replace(match["mark"], "") for cell, match in ambiguous.items() if match["mark"] not in marks
    }
    if replacements:
        for row in rows:
            row[:] = [replacements.get(cell, cell) for cell in row]
