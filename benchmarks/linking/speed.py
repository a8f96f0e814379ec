"""Times complete commands on a 900-frame 1080p video, each in a new process with empty caches."""

import shutil
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.baseline_trackers import BaselineTracker
from harness.installation import Installation
from harness.tracking_videos import TrackingVideo

_FRAME_COUNT = 900


def measure_speed(video: TrackingVideo, cache_directory: Path) -> str:
    """Return a table of timings on `video`, played forward and then backward to reach `_FRAME_COUNT` frames."""
    original_frames = list(video.detections)
    source_frames = dict(enumerate((original_frames + original_frames[-2::-1])[:_FRAME_COUNT], start=1))
    files = dict(zip(original_frames, sorted((cache_directory / video.frame_source.name).iterdir()), strict=True))
    detections = {
        frame: [replace(detection, frame=frame) for detection in video.detections[source_frame]]
        for frame, source_frame in source_frames.items()
    }
    seconds = {}
    with TemporaryDirectory() as temporary_directory, Installation(Path(temporary_directory) / "home") as maskloop:
        (frame_directory := Path(temporary_directory) / "frames").mkdir()
        for frame, source_frame in source_frames.items():
            shutil.copyfile(files[source_frame], frame_directory / f"{frame:06d}{files[source_frame].suffix}")
        rows = (
            f"{frame},-1,{detection.box.x0 + 1},{detection.box.y0 + 1},"
            f"{detection.box.width},{detection.box.height},{detection.score}\n"
            for frame, frame_detections in detections.items()
            for detection in frame_detections
        )
        (boxes_path := Path(temporary_directory) / "det.txt").write_text("".join(rows))
        for project in ("learned", "classic"):
            maskloop.run_json_command("import", project, frame_directory, "--boxes", boxes_path)
        for command in ("train tracker learned", "link learned --tracker consistency", "link classic --tracker sort"):
            start = time.perf_counter()
            maskloop.run_json_command(*command.split())
            seconds[f"`maskloop {command}`"] = time.perf_counter() - start
    start = time.perf_counter()
    BaselineTracker("BoT-SORT", 30).associate_detections(
        detections,
        video.frame_source._replace(read_frame=lambda frame: video.frame_source.read_frame(source_frames[frame])),
    )
    seconds["BoT-SORT, already loaded"] = time.perf_counter() - start
    lines = (f"| {title} | {duration:.1f} | {_FRAME_COUNT / duration:.0f} |" for title, duration in seconds.items())
    return "\n".join(["| | Seconds | Frames a second |", "| --- | ---: | ---: |", *lines])
