"""The command line of the pre-labeling benchmark."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.prelabel.ablations import AblationStudy
from benchmarks.prelabel.kitti import CLASS_BY_SEQUENCE
from benchmarks.prelabel.speed import time_trackrcnn, time_zero_shot
from benchmarks.prelabel.zero_shot import evaluate_zero_shot
from maskloop.config.trackrcnn import TrackRcnnSize
from maskloop_models.detection.detector import DEFAULT_DETECTOR

app = typer.Typer()

CacheDirectoryArgument = Annotated[
    Path, typer.Argument(metavar="FOLDER", help="Keeps what is slow to make, so that a second run only scores.")
]


@app.command("untrained")
def run_zero_shot_benchmark(cache_directory: CacheDirectoryArgument, sequence: list[str] | None = None) -> None:
    """sMOTSA with no labels, and how many suggestions are right."""
    for name in sequence or CLASS_BY_SEQUENCE:
        evaluate_zero_shot(cache_directory, name)


@app.command("ablations")
def run_ablations(
    cache_directory: CacheDirectoryArgument,
    start: str = DEFAULT_DETECTOR,
    plain_steps: int = 900,
    steps: int = 100,
    seed: int = 0,
) -> None:
    """TrackR-CNN's temporal blocks, linking mechanisms and baselines."""
    AblationStudy(cache_directory, seed).run_all(start, plain_steps, steps)


@app.command("speed")
def run_speed_benchmark(trackrcnn: TrackRcnnSize | None = None, weights: Path | None = None) -> None:
    """Frames a second of the untrained pre-labeller, or of a TrackR-CNN of this size."""
    time_trackrcnn(trackrcnn, weights) if trackrcnn else time_zero_shot()


app()
