"""The `eval` command."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from maskloop.config.read_options import DecimalMark, LabelFormat, ReadOptions
from maskloop.errors import InputError
from maskloop.utils.csv_export import format_spreadsheet_csv
from maskloop_cli.commands.data import ClassMapOption, parse_class_map
from maskloop_cli.terminal import JsonOption, print_json, print_table, show_progress_bar

# Omitted from the table, so that it fits a terminal.
_OMITTED_COLUMNS = {"DetRe", "DetPr", "AssRe", "AssPr", "IDR", "IDP", "PT"}


def evaluate_results(
    truth: Annotated[Path, typer.Argument(help="A label file, a folder of them, a data set's root, or a zip.")],
    results: Annotated[Path, typer.Argument(help="The same, such as an export.")],
    rule: Annotated[
        Literal["paper", "trackeval"], typer.Option(help="Masks match above an IoU of 0.5, or also at exactly 0.5.")
    ] = "paper",
    boxes: Annotated[bool, typer.Option("--boxes", help="Score boxes even though there are masks.")] = False,
    seqmap: Annotated[Path | None, typer.Option(help="Score only the sequences that it lists.")] = None,
    class_map: ClassMapOption = None,
    frames: Annotated[
        Literal["auto", "all", "labelled"],
        typer.Option(help="Frames without ground truth, or that the results lack: count them all, or only labelled."),
    ] = "auto",
    label_format: Annotated[
        LabelFormat | None, typer.Option(help="What a side that is refused as ambiguous is.")
    ] = None,
    count_from: Annotated[
        int | None, typer.Option(metavar="N", help="The number of such a side's first frame.")
    ] = None,
    decimal_mark: Annotated[DecimalMark | None, typer.Option(help="The decimal mark of such a side.")] = None,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Score masks or boxes against ground truth: sMOTSA or MOTA, HOTA, IDF1 and their parts."""
    from maskloop.metrics.evaluation import build_report_table, evaluate

    if as_json and as_csv:
        raise InputError("Choose either --json or --csv")
    with show_progress_bar() as progress:
        report = evaluate(
            truth,
            results,
            rule=rule,
            boxes=boxes or None,
            seqmap=seqmap,
            class_map=parse_class_map(class_map),
            frames=frames,
            options=ReadOptions(label_format, count_from, decimal_mark),
            progress=progress,
        )
    if as_json:
        return print_json(report)
    for note in report.get("notes", ()):
        print(note, file=sys.stderr)
    headers, rows = build_report_table(report)
    if as_csv:
        return print(format_spreadsheet_csv(headers, rows), end="")
    if not rows:
        return print("Neither side holds an object.")
    column_indices = [index for index, header in enumerate(headers) if header not in _OMITTED_COLUMNS]
    print_table(
        [headers[index] for index in column_indices],
        ([row[index] for index in column_indices] for row in rows),
        left_aligned_columns=(0, 1),
    )
