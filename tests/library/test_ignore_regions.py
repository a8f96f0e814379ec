"""Tests how each format's main consumer treats the objects that an export cannot store as labels."""

import configparser
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from PIL import Image
from pycocotools.coco import COCO

from harness.label_clips import build_dataset, build_street_clip
from harness.strategies import build_pixel_stack_strategy
from harness.trackeval_baseline import compute_trackeval_report
from maskloop.api import IGNORE, Box, Clip, Dataset, InputError, Label, Mask, read_dataset, read_labels, write_dataset
from maskloop.masks.contours import fill_contour, trace_contour

FORMATS_WITHOUT_IGNORE_SUPPORT = ["coco", "youtube-vis", "davis", "yolo"]
INCLUDED_BOX, EXCLUDED_BOX = Box(5, 5, 25, 75), Box(50, 10, 80, 70)


def build_clip(*labels, name="0001", image=None):
    return Clip(name, 80, 100, [0, 1], labels, image)


def build_box_mask(box):
    return Mask.from_box(box, 80, 100)


EXCLUDED_LABELS = {
    "box without a mask": Label(0, "pedestrian", 2, EXCLUDED_BOX),
    "empty unreviewed mask": Label(
        0, "pedestrian", 2, EXCLUDED_BOX, Mask.create_empty(80, 100), provenance="unreviewed"
    ),
    "switched off": Label(0, "pedestrian", 2, EXCLUDED_BOX, build_box_mask(EXCLUDED_BOX), switched_off=True),
    "detection": Label(0, "pedestrian", None, EXCLUDED_BOX, score=0.9),
    "ignore region": Label(0, IGNORE, None, mask=build_box_mask(EXCLUDED_BOX)),
}
OBJECTS = [Label(frame, "pedestrian", 1, INCLUDED_BOX, build_box_mask(INCLUDED_BOX)) for frame in (0, 1)]


@pytest.mark.parametrize("kind", EXCLUDED_LABELS)
@pytest.mark.parametrize("format", ["kitti-mots", "mots20", "cvat-mots"])
def test_mots_formats_get_an_ignore_region(tmp_path, format, kind):
    write_dataset(build_dataset(build_clip(*OBJECTS, EXCLUDED_LABELS[kind])), tmp_path / "out", format)
    (clip,) = read_dataset(tmp_path / "out").clips
    assert [label.mask for label in clip.labels if label.class_name == IGNORE] == [build_box_mask(EXCLUDED_BOX)]


@pytest.mark.parametrize("kind", EXCLUDED_LABELS)
@pytest.mark.parametrize("format", FORMATS_WITHOUT_IGNORE_SUPPORT)
def test_formats_whose_trainers_cannot_ignore_drop_the_frame(tmp_path, format, kind):
    Image.new("RGB", (100, 80)).save(tmp_path / "frame.png")
    clip = build_clip(*OBJECTS, EXCLUDED_LABELS[kind], image=lambda frame: tmp_path / "frame.png")
    assert write_dataset(build_dataset(clip), tmp_path / "out", format).dropped["frames"] == 1
    assert {int(path.stem) for path in (tmp_path / "out").rglob("0000*.*")} == {1}


def test_duplicate_detection_creates_no_ignore_region(tmp_path):
    duplicate = Label(0, "pedestrian", None, INCLUDED_BOX.expand(2, 2), score=0.9)
    assert not write_dataset(build_dataset(build_clip(*OBJECTS, duplicate)), tmp_path / "out", "yolo").dropped


@pytest.mark.parametrize("format", FORMATS_WITHOUT_IGNORE_SUPPORT)
def test_paint_policy_keeps_the_frame_and_fills_the_region(tmp_path, format):
    Image.new("RGB", (100, 80), "white").save(tmp_path / "frame.png")
    regions = [Label(frame, IGNORE, None, mask=build_box_mask(EXCLUDED_BOX)) for frame in (0, 1)]
    dataset = build_dataset(build_clip(*OBJECTS, *regions, image=lambda frame: tmp_path / "frame.png"))
    with pytest.raises(InputError, match="--ignored-frames paint"):
        write_dataset(dataset, tmp_path / "out", format)
    write_dataset(dataset, tmp_path / "out", format, ignored_frames="paint")
    images = [path for path in (tmp_path / "out").rglob("0000*.*") if "images" in str(path.parent).lower()]
    assert len(images) == 2
    for path in images:
        assert np.asarray(Image.open(path))[[40, 40], [65, 15]].tolist() == [[114] * 3, [255] * 3]


@pytest.mark.parametrize("kind", ["switched off", "detection", "ignore region"])
@pytest.mark.parametrize(
    ("format", "reader", "path", "rows"),
    [
        ("mot", "MotChallenge2DBox", "{seq}/gt/gt.txt", "1,1,6,6,20,70,1,1,1\n1,2,51,11,30,60,1,1,1\n"),
        (
            "kitti-tracking",
            "Kitti2DBox",
            "label_02/{seq}.txt",
            "0 1 Pedestrian 0 0 0 5 5 25 75 0 0 0 0 0 0 0 1\n0 2 Pedestrian 0 0 0 50 10 80 70 0 0 0 0 0 0 0 1\n",
        ),
    ],
    ids=["mot", "kitti-tracking"],
)
def test_trackeval_ignores_a_match_and_accepts_custom_classes(tmp_path, format, reader, path, rows, kind):
    custom_class_label = Label(1, "wild horse", 9, Box(60, 5, 90, 40))
    write_dataset(
        build_dataset(build_clip(OBJECTS[0], EXCLUDED_LABELS[kind], custom_class_label)), tmp_path / "out", format
    )
    (tmp_path / "results").mkdir()
    (tmp_path / "results/0001.txt").write_text(rows)
    options = {"GT_LOC_FORMAT": "{gt_folder}/" + path}
    report = compute_trackeval_report(reader, tmp_path / "out", tmp_path / "results", {"0001": 2}, **options)
    assert report["combined"]["pedestrian"].items() >= {"TP": 1, "FP": 0, "FN": 0}.items()


def test_mot_gives_the_scored_class_number_to_a_project_without_pedestrians(tmp_path):
    write_dataset(Dataset({"fish": 3}, [build_clip(Label(0, "fish", 1, INCLUDED_BOX))]), tmp_path / "out", "mot")
    truth_path = tmp_path / "out/0001/gt/gt.txt"
    assert (truth_path.read_text(), read_labels(truth_path).labels[0].class_name) == ("1,1,6,6,20,70,1,1,1\n", "fish")


def test_pycocotools_decodes_every_instance_when_masked_and_box_only_sequences_mix(tmp_path):
    box_only_clip = build_clip(Label(0, "car", 1, INCLUDED_BOX), name="boxes")
    write_dataset(build_dataset(box_only_clip, build_clip(*OBJECTS)), tmp_path / "out", "coco")
    instances = COCO(tmp_path / "out/annotations/instances_train.json")
    assert [instances.annToMask(annotation).sum() for annotation in instances.anns.values()] == [1400, 1400]
    assert not any("instance_id" in annotation for annotation in instances.anns.values())  # FiftyOne reserves it.
    (annotation,) = json.loads((tmp_path / "out/annotations/boxes_train.json").read_text())["annotations"]
    assert annotation["bbox"] == [5, 5, 20, 70]


def test_davis_frames_are_jpegs(tmp_path):
    Image.new("RGB", (100, 80), "white").save(tmp_path / "frame.png")
    write_dataset(
        build_dataset(build_clip(*OBJECTS, image=lambda _: tmp_path / "frame.png")), tmp_path / "out", "davis"
    )
    images = sorted((tmp_path / "out/JPEGImages/480p/0001").iterdir())
    assert [(path.name, Image.open(path).format) for path in images] == [("00000.jpg", "JPEG"), ("00001.jpg", "JPEG")]


def test_yolo_polygons_fill_to_the_masks_as_ultralytics_fills_them(tmp_path):
    clip = replace(build_street_clip(tmp_path), name="images")
    report = write_dataset(build_dataset(clip), tmp_path / "out", "yolo")
    image_path = next((tmp_path / "out/images").rglob("000002.jpg"))
    label_path = tmp_path / "/labels/".join(str(image_path.with_suffix(".txt")).rsplit("/images/", 1))
    masks = []
    for row in label_path.read_text().splitlines():
        polygon = (np.array(row.split()[1:], np.float32).reshape(-1, 2) * (70, 40)).astype(np.int32)
        masks.append(Mask.from_pixels(cv2.fillPoly(np.zeros((40, 70), np.uint8), [polygon], 1) > 0))
    car_mask, *other_masks = (label.mask for label in clip.labels_by_frame[2])
    assert masks[1:] == other_masks and (car_mask - masks[0]).is_empty and masks[0].iou(car_mask) > 0.98
    assert report.not_held["exact masks, whose parts a line now joins"] == 1


@given(stack=build_pixel_stack_strategy(1, 1))
def test_a_contour_covers_every_pixel_of_its_mask(stack):
    if not (mask := Mask.from_pixels(stack[0])).is_empty:
        assert (mask - fill_contour(trace_contour(mask), mask.height, mask.width)).is_empty


@pytest.mark.parametrize("format", ["kitti-mots", "mots20", "kitti-tracking", "mot", "cvat", "davis", "coco"])
def test_dontcare_class_and_percent_sign_in_a_name_round_trip(tmp_path, format):
    clip = build_clip(Label(0, "DontCare", 4, INCLUDED_BOX, build_box_mask(INCLUDED_BOX)), name="100%_fog")
    write_dataset(Dataset({"DontCare": 3}, [clip]), tmp_path / "out", format)
    (restored_clip,) = read_dataset(tmp_path / "out", (80, 100)).clips
    assert (restored_clip.name, restored_clip.track_keys) == ("100%_fog", [("dontcare", 4)])
    for path in (tmp_path / "out").rglob("seqinfo.ini"):
        (parser := configparser.ConfigParser()).read(path)
        assert parser["Sequence"]["name"] == "100%_fog"


@pytest.mark.parametrize("format", ["cvat", "cvat-mots"])
def test_class_name_reserved_by_cvat_is_rejected(tmp_path, format):
    with pytest.raises(InputError, match="rename that class"):
        write_dataset(Dataset({"Ignored": 3}, [build_clip()]), tmp_path / "out", format)
