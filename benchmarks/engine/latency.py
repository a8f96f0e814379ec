"""Latency over HTTP and memory use of a running server and its worker."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.engine.data import GroundTruthTrack
from benchmarks.engine.project_harness import BenchmarkProject, create_benchmark_project
from benchmarks.engine.speed import get_longest_track
from harness.installation import Installation
from maskloop.media.image_io import find_frames

_NEAREST_MASK_COUNT = 10
_REPEAT_COUNT = 5


@contextmanager
def _serve_project(project: BenchmarkProject) -> Iterator[Installation]:
    settings = project.app_context.settings
    with Installation(settings.home, model=settings.model, device=settings.device or "") as installation:
        installation.start_server()
        yield installation


def measure_latency(tracks: list[GroundTruthTrack]) -> dict[str, Any]:
    track = get_longest_track(tracks)
    with create_benchmark_project([track]) as project:
        project.draw_quartile_masks()
        with _serve_project(project) as server:
            server.wait_for_jobs(1)
            frames = [frame for frame in track.visible_frames[8::19] if frame not in track.quartile_frames][
                :_REPEAT_COUNT
            ]

            def time_click(frame: int, *, is_on_track: bool) -> float:
                x, y = track.boxes[frame].center
                prompt = {
                    "clicks": [{"x": x, "y": y}],
                    "track_id": project.track_rows[track].id if is_on_track else None,
                }
                start_time = time.perf_counter()
                server.api.post(f"/sequences/1/frames/{frame}/segment", json=prompt).raise_for_status()
                return time.perf_counter() - start_time

            latencies = {
                "click on a track": [time_click(frame, is_on_track=True) for frame in frames],
                "first click on a new object": [time_click(frame, is_on_track=False) for frame in frames],
                "later click on a new object": [time_click(frame, is_on_track=False) for frame in frames],
                "click on a track while it regenerates": [],
                "fix to the 10 nearest masks": [],
            }
            for frame in frames:
                latencies["fix to the 10 nearest masks"].append(_time_correction(project, server, track, frame))
                latencies["click on a track while it regenerates"].append(time_click(frame + 1, is_on_track=True))
                server.wait_for_jobs(1)
    return {name: {"median": median(seconds), "worst": max(seconds)} for name, seconds in latencies.items()}


def _time_correction(project: BenchmarkProject, server: Installation, track: GroundTruthTrack, frame: int) -> float:
    """Return the seconds from a correction in `frame` until the nearest generated masks are up to date."""
    project.manual_keys.add((track, frame))
    generated_frames = [
        other_frame for other_frame in sorted(track.boxes) if (track, other_frame) not in project.manual_keys
    ]
    start_time = time.perf_counter()
    server.api.post("/sequences/1/edits", json=project.build_correction((track, frame))).raise_for_status()
    for other_frame in sorted(generated_frames, key=lambda other_frame: abs(other_frame - frame))[:_NEAREST_MASK_COUNT]:
        while server.api.get(f"/sequences/1/frames/{other_frame}").json()["shapes"][0]["stale"]:
            time.sleep(0.03)
    return time.perf_counter() - start_time


def measure_memory(tracks: list[GroundTruthTrack], frame_count: int) -> dict[str, Any]:
    """Return the worker's peak RSS in bytes for a track of `frame_count` frames with every tenth mask manual."""
    with (
        TemporaryDirectory() as directory,
        create_benchmark_project(
            [track := _loop_track(get_longest_track(tracks), frame_count, Path(directory))]
        ) as project,
    ):
        project.draw_masks((track, frame) for frame in range(0, frame_count, 10))
        with _serve_project(project) as server:
            return {str(frame_count): _measure_peak_memory(server)}


def _loop_track(track: GroundTruthTrack, frame_count: int, directory: Path) -> GroundTruthTrack:
    """Return `track` repeated forward and backward to `frame_count` frames, as symbolic links in `directory`."""
    paths, cycle = find_frames(track.directory), track.visible_frames + track.visible_frames[::-1]
    source_frames = [cycle[frame % len(cycle)] for frame in range(frame_count)]
    for frame, source_frame in enumerate(source_frames):
        (directory / f"{frame}{paths[source_frame].suffix}").symlink_to(paths[source_frame].resolve())
    boxes = [track.boxes[source_frame] for source_frame in source_frames]
    true_masks = [track.true_masks[source_frame] for source_frame in source_frames]
    return replace(track, directory=directory, boxes=dict(enumerate(boxes)), true_masks=dict(enumerate(true_masks)))


def _measure_peak_memory(server: Installation) -> int:
    (worker,) = psutil.Process(server.server.pid).children()
    peak_bytes = 0
    while any(job["state"] != "done" for job in server.list_jobs(1)):
        peak_bytes = max(peak_bytes, worker.memory_info().rss)
        time.sleep(0.2)
    return peak_bytes
