"""Tests dataset discovery, frame mapping and the label files of third-party programs."""

import numpy as np
import pytest
from PIL import Image

from maskloop.api import InputError, read_labels
from maskloop.datasets.discovery import discover_dataset
from maskloop.datasets.frame_alignment import build_frame_mapping
from maskloop.formats import find_sources
from maskloop.labels import LabelFile

MOT_ROW, MOTS_ROW = "1,1,2,2,3,4", "0 2007 2 4 40 0X1h3"


@pytest.fixture
def discover_files(tmp_path):
    def discover_files(files):
        for name, content in files.items():
            path = tmp_path / "root" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(content).save(path) if isinstance(content, np.ndarray) else path.write_text(content)
        layout = discover_dataset(tmp_path / "root")
        labels = {
            sequence.names[0]: [layout.format_path(source.path) for source in sequence.sources]
            for sequence in layout.labeled_sequences
        }
        return {name: layout.format_path(path) for name, path in layout.media_paths.items()}, labels, layout

    return discover_files


COLOR_IMAGE, LABEL_MAP = np.zeros((40, 40, 3), "u1"), np.zeros((40, 40), "u2")
THERMAL_IMAGE = np.random.default_rng(0).integers(0, 9000, (40, 40), "u2")


def test_motchallenge_layout_is_discovered(discover_files):
    files = {
        "img1/1.jpg": COLOR_IMAGE,
        "gt/gt.txt": MOT_ROW,
        "det/det.txt": MOT_ROW,
        "cover.jpg": COLOR_IMAGE,
        "img1/2.jpg": COLOR_IMAGE,
    }
    media_paths, labels, layout = discover_files(
        {f"val/A/{name}": content for name, content in files.items()} | {"val/A/gt/README.txt": "Hello", "B.MP4": ""}
    )
    assert (media_paths, labels, layout.splits) == (
        {"A": "val/A/img1", "B": "B.MP4"},
        {"A": ["val/A/gt/gt.txt"]},
        {"A": "val"},
    )
    assert [description.split(":")[0] for description in layout.skipped_descriptions] == [
        "val/A/cover.jpg",
        "val/A/gt/README.txt",
        "val/A/det/det.txt",
    ]


def test_grayscale_media_is_distinguished_from_masks_by_content(discover_files):
    media_paths, labels, _ = discover_files(
        {"camera/a/0.png": THERMAL_IMAGE, "truth/a/0.png": LABEL_MAP, "__MACOSX/camera/a/0.png": ""}
    )
    assert (media_paths, labels) == ({"a": "camera/a"}, {"a": ["truth/a"]})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train/image_02/0/0.png": COLOR_IMAGE, "test/image_02/0/0.png": COLOR_IMAGE}, "would both be sequence 0"),
        ({"one/a.txt": MOTS_ROW, "two/a.txt": MOTS_ROW}, "both have labels of a"),
        ({"a.txt": MOTS_ROW, "b.txt": "0 2007 2"}, "b.txt, line 1: a row of 3 fields"),
    ],
)
def test_ambiguous_or_corrupt_input_raises(discover_files, files, message):
    with pytest.raises(InputError, match=message):
        discover_files(files)


@pytest.mark.parametrize(
    ("file_fields", "frames", "expected"),
    [
        ({}, [1, 2, 3], [None, 1, 2, 3]),  # KITTI uses the image numbers.
        ({"counted_from": 1}, [0, 1, 2], [None, 0, 1, 2]),  # MOT frames are 1-based.
        ({"counted_from": 1}, [0, 1, 3], [None, 0, 1, None]),  # A missing image shifts nothing.
        ({"counted_from": 1}, [10, 20, 30], [None, 10, 20, 30]),
        ({"counted_from": 0, "frames": range(3)}, [1, 2, 3], [1, 2, 3, None]),  # CVAT indexes a task's images.
        ({"counted_from": 0, "frames": range(9)}, [2, 3], [None, None, 2, 3]),  # CVAT indexes a video's frames.
        ({"frames": range(1, 4)}, [0, 1, 2], [None, 0, 1, 2]),  # MOTS20 labels annotate a video.
    ],
)
def test_label_frames_map_to_sequence_frames(file_fields, frames, expected):
    assert list(map(build_frame_mapping(LabelFile("a", "", **file_fields), frames), range(4))) == expected


@pytest.mark.parametrize(
    ("name", "format", "label_count", "classes"),
    [
        ("datumaro/cvat_dataset/for_video/annotations.xml", "CVAT XML", 1, {"II"}),
        ("datumaro/mot_dataset/mot_seq/gt/gt.txt", "MOT", 1, {"label_2"}),
        ("datumaro/mot_dataset/mot_seq_with_seqinfo/gt/gt.txt", "MOT", 1, {"label_2"}),
        ("datumaro/mots_dataset/train/instances", "MOTS PNG", 4, {"c", "d"}),
        ("datumaro/mots_dataset/val/instances", "MOTS PNG", 1, {"a"}),
        ("mmtracking/demo_MOT15_data/train/TUD-Campus/gt/gt.txt", "MOT", 359, {"pedestrian"}),
        ("mmtracking/demo_MOT15_data/train/TUD-Stadtmitte/gt/gt.txt", "MOT", 1156, {"pedestrian"}),
        ("mmtracking/demo_MOT15_data/train/results/TUD-Campus.txt", "MOT", 222, {"pedestrian"}),
        ("mmtracking/demo_MOT15_data/train/results/TUD-Stadtmitte.txt", "MOT", 749, {"pedestrian"}),
        ("mmtracking/demo_cocovid_data/ann.json", "COCO", 10, {"car", "person", "ignore"}),
        ("mmtracking/demo_vis_data/ann.json", "COCO", 1, {"sedan"}),
    ],
)
def test_third_party_files_are_read(data_directory, name, format, label_count, classes):
    file = read_labels(data_directory / "formats" / name)
    assert (file.format, len(file.labels), {label.class_name for label in file.labels}) == (
        format,
        label_count,
        classes,
    )


def test_unknown_json_schema_is_rejected(data_directory):
    with pytest.raises(InputError, match="is JSON, but lists neither"):
        find_sources(data_directory / "formats/mmtracking/demo_vis_data/results.json")
