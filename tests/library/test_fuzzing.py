"""Tests that a mutated label file is either read or rejected with an `InputError`."""

import os
import random
import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from harness.label_clips import BOX_FORMATS, MASK_FORMATS, build_dataset, build_street_clip
from maskloop.api import InputError, evaluate, read_dataset, write_dataset

ITERATION_COUNT = int(os.environ.get("MASKLOOP_FUZZ_ROUNDS", 60))
REPLACEMENT_TOKENS = [
    *(
        b"",
        b"0",
        b"-1",
        b"1e308",
        b"-1e308",
        b"nan",
        b"NaN",
        b"9" * 5000,
        b"999999",
        b"2147483648",
        b"0.5",
        b"\x00",
        b"\xff",
    ),
    *(b"null", b"[]", b"{}", b"true", b'"', b'""', b"<", b"&a;", b"\n", b",", b";", b"oooooooo", b"[" * 5000),
    *("²".encode(), "٣".encode(), rb"\ud800"),
]


def mutate_bytes(data, rng):
    tokens = list(re.finditer(rb'[\w.+-]+|"[^"]*"|\[[^][]*\]|\{[^{}]*\}|<[^<>]*>', data))
    start, end = rng.choice(tokens).span() if tokens else (0, 0)
    if rng.random() < 0.15:
        return rng.choice([data[:start], data[end:], data + data, data[:end] + data[start:]])
    return (
        data[:start]
        + (rng.choice(REPLACEMENT_TOKENS) if rng.random() < 0.8 else rng.choice(tokens)[0] if tokens else b"")
        + data[end:]
    )


@pytest.mark.parametrize("format", MASK_FORMATS + BOX_FORMATS)
def test_mutated_exports_raise_only_input_errors(tmp_path, format):
    original_directory, rng = tmp_path / "clean", random.Random(format)
    write_dataset(build_dataset(build_street_clip(tmp_path)), original_directory, format)
    root = shutil.copytree(original_directory, tmp_path / "damaged")
    files = [path for path in sorted(root.rglob("*.*")) if path.suffix != ".jpg"]
    rejected_count = 0
    for _ in range(ITERATION_COUNT):
        (path,) = rng.choices(files, [path.stat().st_size for path in files])
        data = path.read_bytes()
        path.write_bytes(mutate_bytes(data, rng))
        try:
            dataset = read_dataset(root)
        except InputError as error:
            rejected_count += 1
            assert 10 < len(str(error)) < 400
        else:
            with suppress(InputError):
                evaluate(root, original_directory)
            assert all(label.frame in clip.frames for clip in dataset.clips for label in clip.labels)
        path.write_bytes(data)
    assert rejected_count


@pytest.mark.parametrize(
    "case", ["labels-beside-frames/labelme", "yolo-labels/set", "cvat-id-attribute", "mot-dialects"]
)
def test_mutated_third_party_files_raise_only_input_errors(tmp_path, case):
    root, rng = shutil.copytree(Path(__file__).parents[1] / "cases" / case, tmp_path / "set"), random.Random(case)
    is_single_dataset = "/" in case
    if case.startswith("yolo"):
        (root / "data.yaml").write_text("names:\n  0: a\n  2: car\nkpt_shape: []\n")
    files = [path for path in sorted(root.rglob("*.*")) if path.suffix != ".png"]
    rejected_count = 0
    for _ in range(ITERATION_COUNT):
        data = (path := rng.choice(files)).read_bytes()
        path.write_bytes(mutate_bytes(data, rng))
        try:
            read_dataset(root if is_single_dataset else path, (48, 64))
        except InputError as error:
            rejected_count += 1
            assert 10 < len(str(error)) < 400
        path.write_bytes(data)
    assert rejected_count
