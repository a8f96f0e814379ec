"""Times commands and Python API calls as whole processes."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data.process_timing import ProcessMeasurement, measure_maskloop, measure_python

FORMATS = ("kitti-mots", "coco", "cvat", "mot")
TimingRows = Iterator[tuple[str, str]]


def time_commands(input_directory: Path, scratch_directory: Path) -> TimingRows:
    def time_command(*arguments: object, home: str = "home") -> str:
        return _format_measurement(measure_maskloop(*arguments, home=scratch_directory / home))

    yield "`--help`", time_command("--help")
    yield "`import` video", time_command("import", "p", input_directory / "videos")
    yield "`import` masks", time_command("import", "p", "--masks", input_directory / "proposals", "--proposals")
    yield "`status`", time_command("status", "p")
    yield "`queue --json`", time_command("queue", "p", "--json")
    for name in FORMATS:
        yield f"`export` {name}", time_command("export", "p", scratch_directory / name, "--format", name)
    yield "`eval`", time_command("eval", input_directory / "truth", scratch_directory / "kitti-mots")
    yield "`import` images", time_command("import", "p", scratch_directory / "kitti-mots/images", home="images")
    yield "`backup`", time_command("backup", scratch_directory / "backup.zip")
    time_command("import", "p", "--name", "0000", "--boxes", input_directory / "boxes.txt")
    yield "`generate` a new track", time_command("generate", "p")


def time_python(input_directory: Path, scratch_directory: Path) -> TimingRows:
    def time_script(code: str, *paths: Path) -> str:
        return _format_measurement(
            measure_python("-c", f"import sys; from maskloop.api import *; paths = sys.argv[1:]; {code}", *paths)
        )

    yield "`import maskloop.api`", time_script("pass")
    yield (
        "`extract_frames` of one video",
        time_script("extract_frames(*paths)", input_directory / "videos/0000.mp4", scratch_directory / "frames"),
    )
    shutil.rmtree(scratch_directory / "frames")
    yield "`read_dataset`", time_script("read_dataset(*paths)", input_directory / "truth")
    conversion_script = "write_dataset(read_dataset(paths[0]), paths[1], 'coco')"
    yield (
        "The same, and `write_dataset` coco",
        time_script(conversion_script, input_directory / "truth", scratch_directory / "converted"),
    )
    yield "`evaluate`", time_script("evaluate(*paths)", input_directory / "truth", input_directory / "truth")


def _format_measurement(measurement: ProcessMeasurement) -> str:
    return f"{measurement.seconds:.{2 if measurement.seconds < 1 else 1}f} s, {measurement.megabytes:.0f} MB"
