"""Parses tabular label files, independently of their separator, line endings and title lines."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from itertools import compress, count, groupby, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from maskloop.config.read_options import DecimalMark
from maskloop.errors import InputError, add_error_context
from maskloop.formats.number_normalization import normalize_numbers
from maskloop.formats.numeric_fields import parse_float, parse_float_or_nan, parse_int
from maskloop.formats.text_io import read_text

NUMBER_PATTERN = re.compile(r"[-+]?(?:\d+(?:[.,'’\s]\d{3}(?=\D))*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")  # noqa: RUF001
# Matches comments and Markdown fences and rules, but not a spreadsheet's #REF!, which marks a corrupt row.
_NON_DATA_LINE = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A)|```|~~~|[|:\s]*---[-|:\s]*$)")
_SEPARATORS = "\t;,| "
_BLOCK_ROWS = 512
_MIN_FIELD_COUNT = 6

Value = TypeVar("Value")


class NotTabularError(InputError):
    """The file contains text, but no data row."""


class TableRow(NamedTuple):
    line: int
    fields: list[str]


class ParsedTable(NamedTuple):
    header: TableRow | None
    lines: list[int]
    rows: list[list[str]]
    separator: str = " "


class ColumnBlock(NamedTuple):
    """Consecutive rows with equal field counts, stored by column so that a valid column is parsed in one call."""

    file_name: str
    lines: list[int]
    columns: list[tuple[str, ...]]

    def validate_column_count(self, min_count: int, max_count: int, requirement: str) -> None:
        if not min_count <= len(self.columns) <= max_count:
            raise InputError(
                f"{self.file_name}, line {self.lines[0]}: {requirement}, but this one has {len(self.columns)}"
            )

    def parse_floats(self, index: int, field_name: str) -> list[float]:
        with suppress(ValueError):
            if math.isfinite(sum(values := list(map(float, self.columns[index])))):
                return values
        return self.parse_column(index, lambda _, text: parse_float(text, field_name))

    def parse_ints(self, index: int, field_name: str, minimum: int = 0) -> list[int]:
        with suppress(InputError):
            values = {text: parse_int(text, field_name, minimum) for text in set(self.columns[index])}
            return list(map(values.__getitem__, self.columns[index]))
        return self.parse_column(index, lambda _, text: parse_int(text, field_name, minimum))

    def count_values(self, index: int, placeholders: Collection[float]) -> int:
        """Return the number of rows that have field `index`, with a value that is not in `placeholders`."""
        column = self.columns[index] if index < len(self.columns) else ()
        with suppress(ValueError):
            return len(column) - sum(map(list(map(float, column)).count, placeholders))
        return sum(parse_float_or_nan(text) not in placeholders for text in column)

    def parse_column(self, index: int, parse_field: Callable[[int, str], Value]) -> list[Value]:
        """Apply `parse_field(row_index, text)` to column `index`, and prefix an error with the row's line number."""
        values = []
        for row_index, text in enumerate(self.columns[index]):
            with add_error_context(f"{self.file_name}, line {self.lines[row_index]}"):
                values.append(parse_field(row_index, text))
        return values


def read_blocks(
    path: Path, format_name: str, column_patterns: Mapping[int, str], decimal_mark: DecimalMark | None
) -> list[ColumnBlock]:
    """Read the table at `path`. `column_patterns` are regexes, by column index, that a header must match."""
    text = read_text(path)
    table = parse_table(text, path.name)
    if table.header:
        with add_error_context(f"{path.name}, line {table.header.line}"):
            _check_column_order(table.header, format_name, column_patterns)
    # Programs write these separators with unformatted numbers. A spreadsheet quotes a number that contains one.
    is_plain = '"' not in text and (table.separator == "," or (table.separator == " " and "," not in text))
    if not is_plain:
        normalize_numbers(table.rows, table.lines, path.name, decimal_mark)
    blocks, lines = [], iter(table.lines)
    for _, equal_length_rows in groupby(table.rows, len):
        while rows := list(islice(equal_length_rows, _BLOCK_ROWS)):
            blocks.append(ColumnBlock(path.name, list(islice(lines, len(rows))), list(zip(*rows, strict=True))))
    return blocks


def _check_column_order(header: TableRow, format_name: str, column_patterns: Mapping[int, str]) -> None:
    names = [field.casefold() for field in header.fields]
    if not any("frame" in field for field in names):
        return  # The row is a long title, not a header.
    for index, pattern in column_patterns.items():
        if index < len(names) and not re.search(pattern, names[index]):
            raise InputError(
                f"column {index + 1} is {header.fields[index]!r}, where {format_name} has {pattern.split('|')[0]}"
            )


def parse_table(text: str, file_name: str) -> ParsedTable:
    """Split `text` into an optional header and the data rows, with their 1-based line numbers."""
    lines = text.split("\n")
    start = next((index for index, line in enumerate(lines) if _is_data_line(line)), None)
    if start is None:
        if first_line := next(compress(count(1), _split_lines(lines, ",")), None):
            raise NotTabularError(f"{file_name}, line {first_line}: no label rows follow; is this a label file?")
        return ParsedTable(None, [], [])
    separator = _detect_separator(lines[start])
    split_rows = list(_split_lines(lines, separator))
    leading_rows = [TableRow(line, fields) for line, fields in enumerate(split_rows[:start], start=1) if fields]
    header = leading_rows[-1] if leading_rows and len(leading_rows[-1].fields) >= _MIN_FIELD_COUNT else None
    rows = list(filter(None, split_rows[start:]))
    # A spreadsheet's table may have leading empty columns.
    if rows and not rows[0][0]:
        empty_column_count = min(next(compress(count(), fields)) for fields in rows)
        rows = [fields[empty_column_count:] for fields in rows]
        header = header and TableRow(header.line, header.fields[empty_column_count:])
    return ParsedTable(header, list(compress(count(start + 1), split_rows[start:])), rows, separator)


def _is_data_line(line: str) -> bool:
    """Return whether most fields of `line`, or of its start, are numbers.

    A title or a header is mostly words. A corrupt first row is not, so it is parsed and reports its error. The start of
    a row suffices, because the semicolons in a run-length string would split it into many words.
    """
    cells = re.split(r"[\s;,|\"]+", line.strip(_SEPARATORS + '"'))
    numeric_flags = [bool(NUMBER_PATTERN.fullmatch(cell)) for cell in cells]
    return not _NON_DATA_LINE.match(line) and any(
        2 * sum(flags) > len(flags) for flags in (numeric_flags[:_MIN_FIELD_COUNT], numeric_flags)
    )


def _detect_separator(line: str) -> str:
    """Return the separator after the first field. Later fields may contain decimal commas or semicolons."""
    separator_match = re.search(r"[\t;,| ]+", line.lstrip(_SEPARATORS))
    return next(separator for separator in _SEPARATORS if separator in (separator_match[0] if separator_match else ","))


def split_quoted_line(line: str, separator: str) -> list[str]:
    """Split `line` as `csv.reader` does with `skipinitialspace`, but without a limit on the length of a field.

    The run-length string of a detailed 4K mask exceeds the `csv` module's limit, which can only be set process-wide.
    """
    delimiter = re.escape(separator)
    fields = re.findall(rf'{delimiter} *(?:"([^"]*(?:""[^"]*)*)"?)?([^{delimiter}]*)', separator + line)
    return [quoted.replace('""', '"') + unquoted for quoted, unquoted in fields]


def _split_lines(lines: list[str], separator: str) -> Iterator[list[str]]:
    """Yield the fields of each line without trailing empty fields, or an empty list for a non-data line."""
    for line in lines:
        if not "0" <= line < ":" and _NON_DATA_LINE.match(line):  # Skip the regex for a line that starts with a digit.
            fields = []
        elif separator == " ":
            fields = line.split()
        elif '"' in line:
            fields = [field.strip() for field in split_quoted_line(line, separator)]
        elif " " in line or not line.isprintable():
            fields = list(map(str.strip, line.split(separator)))
        else:
            fields = line.split(separator)
        while fields and not fields[-1]:
            fields.pop()
        yield fields
