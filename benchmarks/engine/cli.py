"""The command line of the mask engine benchmark."""

import json
import multiprocessing
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.engine import annotation_effort, data, latency, propagation, quality, report, speed

MeasureFunction = Callable[[list[data.GroundTruthTrack]], dict[str, Any]]


def _measure_policy(tracks: list[data.GroundTruthTrack], policy: str) -> dict[str, Any]:
    return {policy: annotation_effort.measure_effort(tracks, policy)}


# These parts use tight and loose boxes, and accept truncated tracks. The others need whole tracks with tight boxes.
_QUALITY_PARTS: dict[str, dict[str, MeasureFunction]] = {
    "quality": {"rivals": quality.measure_baselines}
    | {name: partial(quality.measure_variant, variant=name) for name in quality.VARIANTS},
    "effort": {policy: partial(_measure_policy, policy=policy) for policy in annotation_effort.POLICIES},
}
_TIMED_PARTS: dict[str, dict[str, MeasureFunction]] = {
    "speed": {"speed": speed.measure_speed},
    "waits": {"waits": latency.measure_latency},
    "memory": {
        str(frame_count): partial(latency.measure_memory, frame_count=frame_count) for frame_count in (250, 600, 2500)
    },
}
_PARTS = _QUALITY_PARTS | {"tracking": {"tracking": propagation.measure_propagation}} | _TIMED_PARTS


def _run_measurement(
    measure: MeasureFunction, dataset_name: str, use_loose_boxes: bool, max_frame_count: int | None
) -> dict[str, Any]:
    return measure(
        [
            track.truncate_frames(max_frame_count)
            for track in data.load_tracks(dataset_name, use_loose_boxes=use_loose_boxes)
        ]
    )


def _collect_results(futures: dict[Future[dict[str, Any]], tuple[str, str, bool]]) -> report.BenchmarkResults:
    results: report.BenchmarkResults = {}
    for future, (part, name, use_loose_boxes) in futures.items():
        if future.done():
            label = f"{name} {'loose' if use_loose_boxes else 'tight'}"
            results.setdefault(part, {}).setdefault(label, {}).update(future.result())
    return results


def main(
    parts: Annotated[str, typer.Option(help="Which measurements to take.")] = ",".join(_PARTS),
    dataset_names: Annotated[
        str, typer.Option("--sets", help="Which data sets, or DAVIS sequences, to use.")
    ] = ",".join(data.DATA_SETS),
    row_names: Annotated[str | None, typer.Option("--only", help="Only these rows, such as Maskloop or queue.")] = None,
    max_frame_count: Annotated[
        int | None, typer.Option("--clip", help="Score only this many frames of each track.")
    ] = None,
    process_count: Annotated[int, typer.Option("--jobs", help="Processes for the parts that are not timed.")] = 1,
    output_directory: Annotated[Path, typer.Option("--out")] = Path("benchmark-results"),
) -> None:
    """Measure the mask engine against SAM 2.1 and the paper's network. The MASKLOOP_* settings apply."""
    output_directory.mkdir(parents=True, exist_ok=True)
    results: report.BenchmarkResults = {}
    selected_parts = parts.split(",")
    for is_timed in (False, True):
        with ProcessPoolExecutor(1 if is_timed else process_count, multiprocessing.get_context("spawn")) as pool:
            futures = {
                pool.submit(
                    _run_measurement,
                    measure,
                    name,
                    use_loose_boxes,
                    max_frame_count if part in _QUALITY_PARTS else None,
                ): (part, name, use_loose_boxes)
                for part in selected_parts
                if (part in _TIMED_PARTS) == is_timed
                for name in dataset_names.split(",")
                for use_loose_boxes in ((False, True) if part in _QUALITY_PARTS else (False,))
                for row, measure in _PARTS[part].items()
                if row_names is None or row in row_names.split(",")
            }
            for completed_count, future in enumerate(as_completed(futures), start=1):
                if future.exception():
                    pool.shutdown(cancel_futures=True)
                results |= _collect_results(futures)
                (output_directory / "engine.json").write_text(json.dumps(results))
                typer.echo(f"{completed_count} of {len(futures)} done", err=True)
    (output_directory / "engine.md").write_text(text := report.format_report(results))
    print(text)
    if "effort" in results:
        report.plot_effort(results, output_directory / "effort.png")
