"""The engine's time for a track of 100 boxes, against SAM 2.1 video propagation. Model loading is excluded."""

import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from statistics import median
from typing import Any

from benchmarks.engine.baselines import Sam2Baselines
from benchmarks.engine.data import GroundTruthTrack
from benchmarks.engine.project_harness import BenchmarkProject, MaskKey, create_benchmark_project
from maskloop.progress import ignore_progress
from maskloop_models.runtime.hub import resolve_model_directory
from maskloop_server.core.settings import Settings
from maskloop_workers.loaders.engines import get_sam2_engine

TRACK_LENGTH = 100
_WARM_UP_FRAME_COUNT = 8
_BASELINE_FRAME_COUNT = 12
# Propagation is faster until its memory holds six frames, which is negligible in a long track.
_BASELINE_MEMORY_SIZE = 6
_CORRECTION_COUNT = 3

_baseline_seconds: dict[str, float] = {}


def get_longest_track(tracks: list[GroundTruthTrack]) -> GroundTruthTrack:
    return max(tracks, key=lambda track: len(track.boxes)).truncate_frames(TRACK_LENGTH)


def measure_speed(tracks: list[GroundTruthTrack]) -> dict[str, Any]:
    track = get_longest_track(tracks)
    is_cpu = get_sam2_engine(Settings(), ignore_progress).executor.device.type == "cpu"
    # Only the last round is reported, and a GPU needs more warm-up rounds. Each round imports its own frames, so no
    # features are cached.
    for timed_track in [track.truncate_frames(_WARM_UP_FRAME_COUNT), track] if is_cpu else [track] * 4:
        with create_benchmark_project([timed_track]) as project:
            project.draw_quartile_masks()
            initial_pass_seconds = _measure_seconds(project.generate_masks) / (
                len(timed_track.boxes) - len(project.manual_keys)
            )
            correction_seconds = [
                _measure_seconds(partial(_correct_and_regenerate, project, project.list_queue(1)))
                for _ in range(_CORRECTION_COUNT)
            ]
    if not _baseline_seconds:  # The baseline resizes every frame to one size, so its time is independent of the video.
        _baseline_seconds.update(_time_baseline(track.truncate_frames(_BASELINE_FRAME_COUNT)))
    return {
        "boxes": len(track.boxes),
        "first_pass": initial_pass_seconds,
        "fix": median(correction_seconds),
    } | _baseline_seconds


def _time_baseline(track: GroundTruthTrack) -> dict[str, float]:
    settings = Settings()
    baselines = Sam2Baselines(
        resolve_model_directory(settings.model, ignore_progress), get_sam2_engine(settings, ignore_progress).executor
    )
    timestamps = [
        time.perf_counter()
        for _ in baselines.iterate_propagated_masks(
            track.build_engine_input([track.visible_frames[0], track.visible_frames[-1]])
        )
    ]
    return {
        "propagation": median(
            end_timestamp - start_timestamp
            for start_timestamp, end_timestamp in pairwise(timestamps[_BASELINE_MEMORY_SIZE:])
        ),
        "frame_encoding": median(
            _measure_seconds(lambda: baselines.encode_frame(track.frame_source, track.visible_frames[0]))
            for _ in range(3)
        ),
    }


def _correct_and_regenerate(project: BenchmarkProject, mask_keys: list[MaskKey]) -> None:
    """Draw the masks at `mask_keys` and regenerate the whole track, which is the worst case."""
    project.draw_masks(mask_keys)
    project.clear_fingerprints()
    project.generate_masks()


def _measure_seconds(action: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    action()
    return time.perf_counter() - start_time
