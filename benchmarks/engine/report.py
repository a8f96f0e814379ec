"""Markdown tables and a plot of the benchmark's results."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.engine.annotation_effort import MAX_MANUAL_FRACTION, TARGET_GOOD_FRACTION

# The keys are the part, the data set with its box type, and the row.
BenchmarkResults = dict[str, dict[str, dict[str, Any]]]

_REGRESSION_IOU_CHANGE = -0.01


def format_report(results: BenchmarkResults) -> str:
    formatters = {
        "quality": _format_quality,
        "effort": _format_effort,
        "tracking": _format_propagation,
        "speed": _format_speed,
        "waits": _format_latency,
        "memory": _format_memory,
    }
    return "\n".join(
        f"## {part}\n\n{format_part(results[part])}" for part, format_part in formatters.items() if part in results
    )


def plot_effort(results: BenchmarkResults, path: Path) -> None:
    from matplotlib.figure import Figure

    results_by_dataset = results["effort"]
    figure = Figure(figsize=(12, 6.5), layout="constrained")
    row_count = len({name.split()[-1] for name in results_by_dataset})
    grid = figure.subplots(row_count, len(results_by_dataset) // row_count, squeeze=False)
    for axes, (name, policies) in zip(grid.T.flat, results_by_dataset.items(), strict=True):
        for (policy, result), style in zip(policies.items(), ("-", "--", "-.", ":"), strict=False):
            axes.plot(
                *([100 * point[key] for point in result["curve"]] for key in ("manual", "good")),
                style,
                label=policy,
                marker=".",
            )
        axes.axhline(100 * TARGET_GOOD_FRACTION, color="grey", linewidth=0.5)
        axes.set(title=name, xlabel="Manual masks, %", ylabel="Masks at IoU 0.75 or more, %")
    grid[0, 0].legend()
    figure.savefig(path, dpi=80)


def _format_table(columns: Iterable[str], rows: dict[str, Iterable[str]]) -> str:
    lines = [["", *columns], *([name, *cells] for name, cells in rows.items())]
    lines.insert(1, ["---"] * len(lines[0]))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _format_quality(results_by_dataset: dict[str, dict[str, Any]]) -> str:
    names = dict.fromkeys(name for results in results_by_dataset.values() for name in results)
    rows: dict[str, Iterable[str]] = {
        name: [
            f"{result[name]['iou']:.3f}, {result[name]['poor']:.1%}" if name in result else ""
            for result in results_by_dataset.values()
        ]
        for name in names
    }
    engine_results = [results["Maskloop"] for results in results_by_dataset.values()]
    counts: dict[str, Iterable[str]] = {
        "Masks scored": [str(result["masks"]) for result in engine_results],
        "Poor masks in the first 20% of the queue": [
            f"{result['found_early']} of {result['poor'] * result['masks']:.0f}" for result in engine_results
        ],
        "Tracks called trustworthy": [str(result["trusted_tracks"]) for result in engine_results],
        "Poor masks in those tracks": [
            f"{result['trusted_poor']} of {result['trusted_masks']}" for result in engine_results
        ],
    }
    return f"{_format_table(results_by_dataset, rows)}\n{_format_table(results_by_dataset, counts)}"


def _format_effort(results_by_dataset: dict[str, dict[str, Any]]) -> str:
    def format_manual_fraction(result: dict[str, Any]) -> str:
        last_point = result["curve"][-1]
        return (
            f"{last_point['manual']:.1%}"
            if last_point["good"] >= TARGET_GOOD_FRACTION
            else f"over {MAX_MANUAL_FRACTION:.0%}"
        )

    rows: dict[str, Iterable[str]] = {
        policy: [format_manual_fraction(results[policy]) for results in results_by_dataset.values()]
        for policy in next(iter(results_by_dataset.values()))
    }
    iou_changes = [
        change for results in results_by_dataset.values() for change in results["queue"]["track_changes"]
    ] or [0.0]
    regression_count = sum(change < _REGRESSION_IOU_CHANGE for change in iou_changes)
    return (
        f"{_format_table(results_by_dataset, rows)}\nOver {len(iou_changes)} regenerations after fixes from the "
        f"queue, the track's other masks changed by {fmean(iou_changes):+.4f} IoU on average. "
        f"{regression_count} lost more than {-_REGRESSION_IOU_CHANGE}, "
        f"and the worst changed by {min(iou_changes):+.3f}.\n"
    )


def _format_propagation(results_by_dataset: dict[str, dict[str, Any]]) -> str:
    dataset_results = results_by_dataset.values()
    return _format_table(
        results_by_dataset,
        {
            "IoU of one click's mask": [f"{result['click']:.3f}" for result in dataset_results],
            "IoU of one box's mask": [f"{result['box']:.3f}" for result in dataset_results],
            "Followed both ways from that box": [
                f"{result['iou']:.3f}, {result['poor']:.1%}" for result in dataset_results
            ],
            "Exits from the image at which it stops within 3 frames": [
                f"{sum(frames <= 3 for frames in result['overruns'])} of {len(result['overruns'])}"
                for result in dataset_results
            ],
        },
    )


def _format_speed(results_by_dataset: dict[str, dict[str, Any]]) -> str:
    def format_speedups(baseline_seconds: list[float]) -> tuple[list[str], list[str]]:
        pairs = list(zip(baseline_seconds, results_by_dataset.values(), strict=True))
        return [f"{seconds / result['first_pass']:.1f}x" for seconds, result in pairs], [
            f"{seconds * result['boxes'] / result['fix']:.1f}x" for seconds, result in pairs
        ]

    dataset_results = results_by_dataset.values()
    initial_speedups, correction_speedups = format_speedups([result["propagation"] for result in dataset_results])
    cached_initial_speedups, cached_correction_speedups = format_speedups(
        [result["propagation"] - result["frame_encoding"] for result in dataset_results]
    )
    return _format_table(
        results_by_dataset,
        {
            "Propagation, ms per mask": [f"{1000 * result['propagation']:.0f}" for result in dataset_results],
            "Our first pass, ms per mask": [f"{1000 * result['first_pass']:.1f}" for result in dataset_results],
            "Our fix and whole track, s": [f"{result['fix']:.2f}" for result in dataset_results],
            "First pass, against propagation": initial_speedups,
            "A fix, against propagating again": correction_speedups,
            "First pass, if the rival's frame encoding were free": cached_initial_speedups,
            "A fix, if the rival's frame encoding were free": cached_correction_speedups,
        },
    )


def _format_latency(results_by_dataset: dict[str, dict[str, Any]]) -> str:
    rows: dict[str, Iterable[str]] = {
        f"{name.capitalize()}, ms": [
            f"{1000 * result[name]['median']:.0f} ({1000 * result[name]['worst']:.0f})"
            for result in results_by_dataset.values()
        ]
        for name in next(iter(results_by_dataset.values()))
    }
    return _format_table(results_by_dataset, rows)


def _format_memory(results_by_dataset: dict[str, dict[str, Any]]) -> str:
    frame_counts = next(iter(results_by_dataset.values()))
    return _format_table(
        results_by_dataset,
        {
            f"Peak at {frame_count} frames, GB": [
                f"{result[frame_count] / 1e9:.2f}" for result in results_by_dataset.values()
            ]
            for frame_count in frame_counts
        },
    )
