"""Formats the tracker benchmark's results as Markdown."""

from collections.abc import Iterable, Mapping
from statistics import fmean

from benchmarks.linking.quality import METRIC_NAMES, ResultRow


def format_table(rows: Mapping[str, ResultRow]) -> str:
    """Return a table of the means over the seeds, with their range where there are several seeds."""
    videos = [name for name in next(iter(rows.values()))["filled"] if name != "all"]
    unfilled_metrics = [metric for metric in METRIC_NAMES if metric != "MOTA"]
    header = ["Tracker", *METRIC_NAMES, *(f"{metric}, unfilled" for metric in unfilled_metrics), *videos]
    lines = [_format_row(header), _format_row(["---"] + ["---:"] * (len(header) - 1))]
    for name, row in rows.items():
        cells = [
            _format_cell(row["filled"]["all"], metric, show_range=metric in ("IDF1", "IDS")) for metric in METRIC_NAMES
        ]
        cells += [_format_cell(row["open"]["all"], metric) for metric in unfilled_metrics]
        lines.append(_format_row([name, *cells, *(_format_cell(row["filled"][video], "IDF1") for video in videos)]))
    return "\n".join(lines)


def _format_cell(scores: Mapping[str, list[float]], metric: str, *, show_range: bool = False) -> str:
    values, digits = scores[metric], 0 if metric == "IDS" else 1
    range_text = f" ({min(values):.{digits}f}-{max(values):.{digits}f})" if show_range and len(values) > 1 else ""
    return f"{fmean(values):.{digits}f}{range_text}"


def _format_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
