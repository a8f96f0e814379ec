"""Runs one part of the data benchmark: `python -m benchmarks.data PART`."""

import tempfile
from pathlib import Path
from typing import Literal

import typer
from PIL import Image

from benchmarks.data.datasets import KITTI_DIRECTORY, SEQUENCE_LENGTHS, write_kitti_val, write_repeated_mots_text
from benchmarks.data.process_timing import (
    ProcessMeasurement,
    compile_modules,
    measure_baseline,
    measure_maskloop,
    measure_python,
    print_comparison,
)
from harness.data_directory import DATA_DIRECTORY

_REPEAT_COUNT = 5
_READ_SCRIPT = "import sys, maskloop.api as api; api.read_dataset(sys.argv[1])"


def benchmark_scoring(directory: Path) -> None:
    mot_directory = DATA_DIRECTORY / "scoring/mot17"
    cases = {
        "KITTI MOTS val": (
            "KittiMOTS",
            KITTI_DIRECTORY / "gt",
            KITTI_DIRECTORY / "trackrcnn",
            "{gt_folder}/{seq}.txt",
            SEQUENCE_LENGTHS,
        ),
        "MOT17-02 and -09": (
            *("MotChallenge2DBox", mot_directory / "gt", mot_directory / "mpntrack", "{gt_folder}/{seq}/gt/gt.txt"),
            {"MOT17-02-FRCNN": 600, "MOT17-09-FRCNN": 525},
        ),
    }
    for name, (reader, truth, results, layout, lengths) in cases.items():
        frames = [f"{sequence}={count}" for sequence, count in lengths.items()]
        runs = [
            (
                measure_maskloop("eval", truth, results, "--rule", "trackeval", "--json"),
                measure_baseline("score_with_trackeval", reader, truth, results, layout, *frames),
            )
            for _ in range(_REPEAT_COUNT)
        ]
        measurement, baseline = (sorted(side)[_REPEAT_COUNT // 2] for side in zip(*runs, strict=True))
        print_comparison(f"Scoring {name}, the median of {_REPEAT_COUNT}", measurement, baseline, "TrackEval")


def benchmark_png_import(directory: Path) -> None:
    png_directory = write_kitti_val(directory / "pngs", "cvat-mots")
    for path in png_directory.glob("*/instances/*.png"):  # Re-encode with Pillow's row filters, as other tools do.
        with Image.open(path) as image:
            image.copy().save(path)
    baseline = measure_baseline("read_pngs", png_directory)
    print_comparison(
        "Reading MOTS PNGs in Python", measure_python("-c", _READ_SCRIPT, png_directory), baseline, "Datumaro"
    )
    measurement = measure_maskloop("import", "p", png_directory, home=directory / "home")
    print_comparison("Importing them with their frames into a project", measurement, baseline, "Datumaro")
    storing_baseline = measure_baseline("store_pngs", png_directory, directory / "stored")
    print_comparison("The same, where Datumaro also stores them", measurement, storing_baseline, "Datumaro")


def benchmark_png_export(directory: Path) -> None:
    coco_directory, home = write_kitti_val(directory / "coco", "coco"), directory / "home"
    measure_maskloop("import", "p", coco_directory, home=home)
    baseline = measure_baseline("write_pngs", coco_directory, directory / "theirs")
    print_comparison(
        "Exporting MOTS PNGs",
        measure_maskloop("export", "p", directory / "ours", "--format", "cvat-mots", home=home),
        baseline,
        "Datumaro",
    )


def benchmark_scaling(directory: Path) -> None:
    runs: list[dict[str, ProcessMeasurement]] = []
    for repeat_count in (1, 10):
        case_directory = directory / str(repeat_count)
        case_directory.mkdir()
        truth, results = (
            write_repeated_mots_text(KITTI_DIRECTORY / side, case_directory / side, repeat_count)
            for side in ("gt", "trackrcnn")
        )
        png_directory = write_kitti_val(
            case_directory / "pngs", "cvat-mots", sequence_name="0016", repeat_count=repeat_count
        )
        runs.append(
            {
                "Scoring KITTI MOTS val": measure_maskloop("eval", truth, results, "--json"),
                "Importing sequence 0016": measure_maskloop("import", "p", png_directory, home=case_directory / "home"),
                "Exporting it": measure_maskloop(
                    "export", "p", case_directory / "out", "--format", "cvat-mots", home=case_directory / "home"
                ),
            }
        )
    for name, single_run in runs[0].items():
        print_comparison(name, single_run, runs[1][name], "ten times")


def benchmark_video(directory: Path) -> None:
    from harness.synthetic_videos import write_video

    videos = (
        write_video(directory / f"{frame_count}.mp4", range(frame_count), "mpeg4", size=(360, 640))
        for frame_count in (1000, 10_000)
    )
    single_run, tenfold_run = (measure_maskloop("import", "p", path, home=directory / path.stem) for path in videos)
    print_comparison("Importing 1,000 frames of 640x360", single_run, tenfold_run, "ten times")
    mot17_run = measure_maskloop("import", "p", DATA_DIRECTORY / "mot/MOT17-09/video.mp4", home=directory / "mot")
    print(f"Importing MOT17-09, 525 frames of 1080p\n  Maskloop   {mot17_run}")


def benchmark_trackers(directory: Path) -> None:
    from benchmarks.data.box_trackers import score_box_trackers

    score_box_trackers()


def main(part: Literal["scoring", "png_import", "png_export", "scaling", "video", "trackers"]) -> None:
    compile_modules()
    with tempfile.TemporaryDirectory() as directory:
        globals()[f"benchmark_{part}"](Path(directory))


typer.run(main)
