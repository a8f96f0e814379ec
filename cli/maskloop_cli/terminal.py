"""Terminal output: results are written to standard output, and progress to standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from maskloop.progress import ProgressCallback

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ProjectNameArgument = Annotated[str, typer.Argument(metavar="PROJECT", help="The project's name.")]

_LOG_INTERVAL_SECONDS = 5


@contextmanager
def show_progress_bar() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a progress bar on a terminal, and otherwise logs a line every few seconds."""
    if not sys.stderr.isatty():
        yield _create_progress_logger()
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task_id = display.add_task("Starting", total=None)
        yield lambda status, completed, total: display.update(
            task_id, description=status.replace("[", r"\["), completed=completed, total=total
        )


def _create_progress_logger() -> ProgressCallback:
    last_log_time, last_line = time.monotonic(), ""

    def log_progress(status: str, completed: int, total: int) -> None:
        nonlocal last_log_time, last_line
        if (
            time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS
            and (line := f"{status} ({completed / max(total, 1):.0%})") != last_line
        ):
            print(line, file=sys.stderr)
            last_log_time, last_line = time.monotonic(), line

    return log_progress


def print_json(document: Any) -> None:
    from pydantic_core import to_json

    print(to_json(document).decode())


def print_table(
    headers: list[str], rows: Iterable[Iterable[object]], left_aligned_columns: Iterable[int] = (0,)
) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (
        Column(header, justify="left" if index in left_aligned_columns else "right")
        for index, header in enumerate(headers)
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(f"{cell:.2f}" if isinstance(cell, float) else str(cell)) for cell in row))
    Console(width=400).print(table)  # The console is wide so that no value is truncated.
