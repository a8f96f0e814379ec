"""The command line of the tracker benchmark."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.linking import report
from benchmarks.linking.quality import DEFAULT_VARIANT, ResultRow, TrackerBenchmark
from benchmarks.linking.speed import measure_speed
from harness import tracking_videos
from harness.baseline_trackers import BASELINE_TRACKER_CLASS_NAMES

_SLOW_VARIANTS = ("DINOv2 encoder", "The paper's CNN", "Absolute coordinates")
# Each part's video loader and variants. None selects all variants except `_SLOW_VARIANTS`.
_PARTS: dict[str, tuple[Callable[[Path], list[tracking_videos.TrackingVideo]], tuple[str, ...] | None]] = {
    "mot": (
        lambda cache_directory: [
            tracking_videos.load_mot_video(name, cache_directory) for name in tracking_videos.MOT_SEQUENCES
        ],
        None,
    ),
    "networks": (
        lambda cache_directory: [tracking_videos.load_mot_video("TUD-Stadtmitte", cache_directory)],
        (DEFAULT_VARIANT, *_SLOW_VARIANTS),
    ),
    "kitti": (
        lambda cache_directory: [
            tracking_videos.load_kitti_video(name, cache_directory) for name in tracking_videos.KITTI_CLASS_BY_SEQUENCE
        ],
        (
            "SORT (maskloop link)",
            *BASELINE_TRACKER_CLASS_NAMES,
            "Motion (maskloop prelabel)",
            DEFAULT_VARIANT,
            "Untrained",
            "No camera compensation",
        ),
    ),
    "shaken": (
        lambda cache_directory: [
            tracking_videos.add_camera_shake(tracking_videos.load_mot_video("PETS09-S2L1", cache_directory))
        ],
        (DEFAULT_VARIANT, "No camera compensation"),
    ),
}


def main(
    parts: Annotated[str, typer.Option(help="Which measurements to take.")] = ",".join([*_PARTS, "speed"]),
    only: Annotated[list[str] | None, typer.Option(help="Only this row. The others stay as they were.")] = None,
    output_directory: Annotated[Path, typer.Option("--out")] = Path("benchmark-results"),
) -> None:
    """Measure the linkers against ByteTrack, OC-SORT and BoT-SORT, on the same detections."""
    (cache_directory := output_directory / "cache").mkdir(parents=True, exist_ok=True)
    for part in parts.split(","):
        if part == "speed":
            print(
                measure_speed(
                    tracking_videos.load_mot_video(tracking_videos.MOT_SEQUENCES[0], cache_directory), cache_directory
                ),
                end="\n\n",
            )
            continue
        load_videos, requested_variants = _PARTS[part]
        results_path = output_directory / f"linking-{part}.json"
        results: dict[str, ResultRow] = json.loads(results_path.read_text()) if only and results_path.exists() else {}
        with ExitStack() as stack:
            variants = TrackerBenchmark(load_videos(cache_directory), cache_directory, stack).get_variants()
            for name in only or requested_variants or [name for name in variants if name not in _SLOW_VARIANTS]:
                typer.echo(f"{part}: {name}", err=True)
                results[name] = variants[name]()
                results_path.write_text(json.dumps(results))
        print(
            part,
            report.format_table({name: results[name] for name in variants if name in results}),
            sep="\n\n",
            end="\n\n",
        )


typer.run(main)
