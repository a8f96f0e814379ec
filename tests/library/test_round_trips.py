"""Tests that labels are unchanged after an export and a subsequent read."""

import csv
from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from harness.label_clips import BOX_FORMATS, MASK_FORMATS, build_clip, build_dataset, build_street_clip, collect_masks
from harness.strategies import build_pixel_stack_strategy, image_shapes
from maskloop.api import IGNORE, Box, Dataset, InputError, Label, Mask, read_dataset, read_labels, write_dataset
from maskloop.masks.polygons import fill_polygons, find_component_bounds, trace_polygon

id_stacks = image_shapes.flatmap(lambda shape: arrays(int, (3, *shape), elements=st.integers(0, 4), fill=st.nothing()))


def run_round_trip(clip, format, directory):
    report = write_dataset(build_dataset(clip), directory / "out", format, ignored_frames="keep")
    (restored_clip,) = read_dataset(directory / "out").clips
    return restored_clip, report


@pytest.mark.parametrize("format", MASK_FORMATS)
@settings(max_examples=12)
@given(ids=id_stacks, first_frame=st.integers(0, 3))
def test_arbitrary_masks_round_trip(tmp_path_factory, format, ids, first_frame):
    directory = tmp_path_factory.mktemp("trip")
    clip = build_clip(ids, directory, first_frame=first_frame)
    restored_clip, report = run_round_trip(clip, format, directory)
    assert (collect_masks(restored_clip), len(restored_clip.frames), restored_clip.name, report.not_held) == (
        collect_masks(clip),
        3,
        clip.name,
        {},
    )


@pytest.mark.parametrize("format", MASK_FORMATS)
def test_ids_classes_holes_components_ignore_regions_empty_frames_and_the_split_round_trip(tmp_path, format):
    clip = build_street_clip(tmp_path, split="val")
    restored_clip, report = run_round_trip(clip, format, tmp_path)
    assert (collect_masks(restored_clip), len(restored_clip.frames), report) == (
        collect_masks(clip),
        3,
        ({}, [], [], {}),
    )
    assert restored_clip.track_keys == [("car", 1), ("pedestrian", 7), ("wild horse", 10)]
    assert restored_clip.split == ("train" if format.startswith("cvat") else "val")


@pytest.mark.parametrize("format", [*BOX_FORMATS, "cvat", "coco"])
def test_boxes_round_trip(tmp_path, format):
    boxes = [Label(0, "car", 1, Box(-3.25, 2, 10.5, 9)), Label(2, "car", 1, Box(1, 2, 3, 4))]
    boxes += [Label(2, "pedestrian", 7, Box(60, 30, 75.125, 44)), Label(1, "wild horse", 10, Box(0, 0, 70, 40))]
    restored_clip, _ = run_round_trip(replace(build_street_clip(tmp_path), labels=boxes), format, tmp_path)
    assert {(restored_clip.frames.index(label.frame), *label[1:4]) for label in restored_clip.labels} == {
        label[:4] for label in boxes
    }


@given(stack=build_pixel_stack_strategy(1, 1))
def test_traced_polygon_rasterizes_to_the_same_mask(stack):
    mask = Mask.from_pixels(stack[0])
    assert fill_polygons([trace_polygon(mask).ravel().tolist()], mask.height, mask.width) == mask


def test_component_bounds_exclude_holes():
    assert find_component_bounds(build_street_clip().labels[0].mask) == [
        (3, 2, 14, 30),
        (16, 2, 30, 30),
        (33, 35, 34, 36),
    ]


@pytest.mark.parametrize("mode", ["I;16", "P", "L"])
@settings(max_examples=25)
@given(ids=id_stacks, repeats=st.lists(st.integers(1, 3), min_size=12, max_size=12), optimize=st.booleans())
def test_pillow_pngs_are_read_with_any_filter(tmp_path_factory, mode, ids, repeats, optimize):
    blank_rows = ids[1, :, :1] < 2
    ids = (ids[0] * ~blank_rows).repeat(repeats[: ids.shape[1]], axis=0) * (1001 if mode == "I;16" else 1)
    image, directory = Image.fromarray(ids.astype("u2" if mode == "I;16" else "u1")), tmp_path_factory.mktemp("pngs")
    if mode == "P":
        image.putpalette(range(24 if optimize else 240))
    image.save(directory / "0.png", optimize=optimize)
    masks_by_track = {label.track: label.mask for label in read_labels(directory).labels}
    assert masks_by_track == {track: Mask.from_pixels(ids == track) for track in np.unique(ids[ids > 0])}


def test_text_and_png_match_when_the_rle_contains_a_backslash(tmp_path):
    ids = np.zeros((1, 9, 20), int)
    ids[0].T.flat[44:50] = 1
    write_dataset(build_dataset(build_clip(ids)), tmp_path / "out")
    assert "\\" in (tmp_path / "out/instances_txt/0001.txt").read_text()
    (text_label,), (png_label,) = (
        read_labels(tmp_path / "out" / path).labels for path in ("instances_txt/0001.txt", "instances/0001")
    )
    assert np.array_equal(text_label.mask.pixels(), ids[0]) and text_label[:5] == png_label[:5]


def test_empty_frame_has_a_png_and_class_numbers_are_independent_of_order(tmp_path):
    for format, directory in (("kitti-mots", "instances/0001"), ("cvat-mots", "0001/instances")):
        write_dataset(
            Dataset({"wild horse": 3, "pedestrian": 2, "car": 1}, [build_street_clip()]), tmp_path / format, format
        )
        first_map, empty_map = (
            np.asarray(Image.open(tmp_path / format / directory / f"00000{frame}.png")) for frame in (0, 1)
        )
        assert (first_map.dtype, np.unique(first_map).tolist(), empty_map.any()) == (
            np.uint16,
            [0, 1001, 2007, 3010, 10000],
            False,
        )


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("kitti-mots", [("car", 5000, 1001)]),
        ("cvat-mots", [("car", 5000, 1), ("pedestrian", 0, 2)]),
        ("davis", [("car", 0, 1), ("car", 5000, 2), ("pedestrian", 0, 3)]),
        ("mot", [("car", 0, 1), ("pedestrian", 0, 2)]),
    ],
)
def test_out_of_range_ids_are_renumbered_and_listed(tmp_path, format, expected):
    clip = build_street_clip(tmp_path, objects=[("car", 0), ("car", 5000), ("pedestrian", 0), (IGNORE, None)])
    restored_clip, report = run_round_trip(clip, format, tmp_path)
    assert [row[1:] for row in report.renumbered] == expected
    table = list(csv.reader((tmp_path / "out/renumbered.csv").read_text("utf-8-sig").splitlines()))
    assert table[1:] == [["0001", *map(str, row)] for row in expected]
    assert [name for name, _ in restored_clip.track_keys if name != "distractor"] == ["car", "car", "pedestrian"]


@pytest.mark.parametrize(("format", "max_tracks"), [("kitti-mots", 1000), ("cvat-mots", 1000), ("davis", 253)])
def test_exceeding_the_track_limit_raises_and_writes_no_output(tmp_path, format, max_tracks):
    ids = np.arange(1, max_tracks + 2).reshape(1, 1, -1)
    objects = [("car", number) for number in range(max_tracks + 1)]
    with pytest.raises(InputError, match=f"holds {max_tracks} tracks"):
        write_dataset(build_dataset(build_clip(ids, objects=objects)), tmp_path / "out", format)
    assert not (tmp_path / "out").exists()
    restored_clip, _ = run_round_trip(build_clip(ids[..., :-1], objects=objects), format, tmp_path)
    assert len(restored_clip.track_keys) == max_tracks


def test_export_reports_unsupported_content(tmp_path):
    clip = build_street_clip()
    loose_label = clip.labels[0]._replace(box=Box(0, 0, 50, 40))
    extra_labels = [Label(1, "car", 1, Box(0, 0, 5, 5)), Label(1, "car", None, Box(0, 0, 5, 5), score=0.5)]
    dataset = build_dataset(replace(clip, frames=[0, 1, 2, 9], labels=[loose_label, *clip.labels[1:], *extra_labels]))
    assert write_dataset(dataset, tmp_path / "a").not_held == {
        "detections without a track, which are ignored": 1,
        "boxes that differ from their mask's tight box": 1,
    }
    assert write_dataset(dataset, tmp_path / "b", "mot") == ({"masks": 6}, [], ["0001"], {})
    assert '"0001",4,9' in (tmp_path / "b/renumbered-frames.csv").read_text()
    assert write_dataset(dataset, tmp_path / "c", "yolo").dropped == {"frames": 2, "boxes": 3, "masks": 3}


def test_excluded_object_is_never_exported_as_background(tmp_path):
    clip = build_street_clip(tmp_path)
    excluded_label = clip.labels[1]._replace(box=Box(20, 0, 49, 40), switched_off=True)
    dataset = build_dataset(replace(clip, labels=[clip.labels[0], excluded_label, *clip.labels[2:]]))
    for format in ("kitti-mots", "mot", "yolo"):
        write_dataset(dataset, tmp_path / format, format)
    masks = collect_masks(read_dataset(tmp_path / "kitti-mots").clips[0])
    expected_region = (Mask.from_box(excluded_label.box, 40, 70) - clip.labels[0].mask) | clip.labels[3].mask
    assert (masks[0, IGNORE, None], (0, "pedestrian", 7) in masks) == (expected_region, False)
    assert ",21,1,29,40,0,8,1" in (tmp_path / "mot/0001/gt/gt.txt").read_text()
    assert sorted(path.name for path in (tmp_path / "yolo").rglob("0*.*")) == [
        "000001.jpg",
        "000001.txt",
        "000002.jpg",
        "000002.txt",
    ]


def test_the_preview_draws_the_masks_on_every_frame(tmp_path):
    ids = np.zeros((2, 81, 121), int)
    ids[0, 30:70, 20:60] = 1
    write_dataset(build_dataset(build_clip(ids, tmp_path, frame_rate=25)), tmp_path / "out", "mp4")
    with av.open(tmp_path / "out/0001.mp4") as video:
        assert video.streams.video[0].average_rate == 25
        overlay_frame, plain_frame = (frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0))
    assert np.ptp(overlay_frame[50, 40]) > 40 and np.ptp(overlay_frame[50, 100]) < 8 and np.ptp(plain_frame[50, 40]) < 8
