"""Tests the detection and parsing of tabular label files."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maskloop.errors import InputError
from maskloop.formats import read_labels
from maskloop.formats.table_parser import split_quoted_line
from maskloop.masks.mask import Mask

KITTI_ROWS = [
    "0 -1 DontCare -1 -1 -10 1.5 2 30 40 -1 -1 -1 -10 -1 -1 -1",
    "3 7 Pedestrian 0 0 0.5 10.25 20 30 40.5 1 1 1 0 0 0 0",
]
MOT_ROWS = ["1 7 11.25 21 19.75 20.5 1 1 0.5", "2 8 5 5 10 10 0 7 1"]
MOTS_ROWS = ["0 2007 2 4 40 0X1h3", "1 10000 10 4 40 h3X1"]
HEADERS = {
    KITTI_ROWS[0]: "frame track_id type truncated occluded alpha left top right bottom h w l x y z rotation_y",
    MOT_ROWS[0]: "Frame ID bb_left bb_top bb_width bb_height conf class visibility",
    MOTS_ROWS[0]: "frame id class_id height width rle",
}
SERIALIZERS = {
    "commas": lambda rows: "\n".join(rows).replace(" ", ","),
    "commas and spaces": lambda rows: "\n".join(rows).replace(" ", ", "),
    "tabs": lambda rows: "\n".join(rows).replace(" ", "\t"),
    "semicolons and decimal commas": lambda rows: "\n".join(rows).replace(" ", ";").replace(".", ","),
    "Notepad": lambda rows: "\ufeff" + "\r\n".join(rows) + "\r\n\r\n",
    "Notepad's Unicode": lambda rows: "\r\n".join(rows).encode("utf-16"),
    "quoted": lambda rows: "\n".join(",".join(f'"{field}"' for field in row.split()) for row in rows),
    "padded": lambda rows: "\n\n".join(f"  {row.replace(' ', '   ')} " for row in rows),
    "in a Markdown fence": lambda rows: "\n".join(["```text", *rows, "```"]),
    "a Markdown table": lambda rows: "\n".join(
        f"| {row.replace(' ', ' | ')} |" for row in [HEADERS[rows[0]], ":-- --- --:", *rows]
    ),
    "a sheet": lambda rows: (
        "Labels of run 3,,\n,,\n" + "".join(f",{row.replace(' ', ',')},,\n" for row in [HEADERS[rows[0]], *rows])
    ),
}


@pytest.fixture
def read_content(tmp_path):
    def read_content(text):
        (tmp_path / "labels.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return [label._replace(line=0) for label in read_labels(tmp_path / "labels.txt").labels]

    return read_content


def test_each_format_is_detected_and_keeps_its_conventions(read_content):
    ignore_label, kitti_label = read_content("\n".join(KITTI_ROWS))
    mot_label, static_label = read_content("\n".join(MOT_ROWS))
    mots_label, region = read_content("\n".join(MOTS_ROWS))
    assert kitti_label.box == mot_label.box == (10.25, 20, 30, 40.5)
    assert (kitti_label.frame, kitti_label.track, mot_label.frame, mot_label.class_name) == (3, 7, 1, "pedestrian")
    assert (static_label.class_name, static_label.switched_off) == ("static person", True)
    assert ignore_label.class_name == region.class_name == "ignore"
    assert (mots_label.track, mots_label.class_name, mots_label.mask.bounds()) == (2007, "pedestrian", (0, 0, 10, 4))


@pytest.mark.parametrize("rows", [KITTI_ROWS, MOT_ROWS, MOTS_ROWS], ids=["kitti", "mot", "mots"])
@pytest.mark.parametrize("style", SERIALIZERS)
def test_serialization_style_does_not_change_the_labels(read_content, rows, style):
    assert read_content(SERIALIZERS[style](rows)) == read_content("\n".join(rows))


@pytest.mark.parametrize("style", ["commas", "tabs", "Notepad", "quoted", "padded", "in a Markdown fence"])
@pytest.mark.parametrize("title", [[], ["Run 3 of 2024"]])
def test_first_row_with_many_semicolons_is_not_parsed_as_a_title(read_content, style, title):
    mask = Mask.from_pixels(np.random.default_rng(0).random((100, 100)) > 0.9)
    assert mask.rle.count(";") > 6
    labels = read_content(SERIALIZERS[style]([*title, *(f"{frame} 2007 2 100 100 {mask.rle}" for frame in (0, 1))]))
    assert [(label.frame, label.mask) for label in labels] == [(0, mask), (1, mask)]


def test_quoted_rle_of_several_megabytes_is_read_under_the_default_csv_limit(read_content):
    mask = Mask.from_pixels(np.random.default_rng(0).random((2160, 3840)) > 0.5)
    assert len(mask.rle) > 4_000_000
    previous_limit = csv.field_size_limit(131_072)  # The default, which another library may have changed.
    try:
        (label,) = read_content(SERIALIZERS["quoted"]([f"0 2007 2 2160 3840 {mask.rle}"]))
        assert (label.mask, csv.field_size_limit()) == (mask, 131_072)
    finally:
        csv.field_size_limit(previous_limit)


@given(line=st.text('"\t;,| a\\', min_size=1), separator=st.sampled_from("\t;,|"))
def test_quoted_line_splits_as_in_the_csv_module(line, separator):
    assert split_quoted_line(line, separator) == next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def test_six_numbers_are_a_mask_only_if_the_runs_match_the_size(read_content):
    assert read_content("1 1 2 2 3 231")[0].mask.area == 3
    assert read_content("1,1,2,2,3,230")[0].box == (1, 1, 4, 231)
    assert read_content("1,1,2,2,3,4,1,4.48,5.5,0")[0].class_name == "pedestrian"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{KITTI_ROWS[0]}\n\n{KITTI_ROWS[1][:-4]}", "line 3: a KITTI tracking row has 17 or 18 fields"),
        (KITTI_ROWS[1].replace("10.25", "nan"), "line 1: the left edge is 'nan'"),
        ("x,1,2,2,3,4\n1,1,2,2,3,4", "line 1: the frame is 'x'"),
        ("# run 3\n1,1,2,2,3,4\n#REF!,1,2,2,3,4", "line 3: the frame is '#REF!'"),
        ("0,1,2,2,3,4", "line 1: the frame is 0, but must be a whole number from 1"),
        ("1,1.5,2,2,3,4", "line 1: the track id is 1.5"),
        ("frame,id,x1,y1,x2,y2\n1,1,2,2,3,4", "line 1: column 5 is 'x2', where MOT has width"),
        (f"{MOTS_ROWS[0]}\n1 2007 2 4 41 0X1h3", "line 2: the mask's runs do not add up to 41x4"),
        (KITTI_ROWS[1].replace("Pedestrian", "\x1b[1mCar"), "needs 1 to 100 printable characters"),
        ("1,1,1e300,2,3,4", "line 1: the box lies far outside any image"),
        ("1 2 3", "line 1: a row of 3 fields is none of"),
        ("Dear reader, this is a letter.", "is this a label file"),
        (f"Stra\xdfe\n{MOT_ROWS[0]}".encode("cp1252"), "save it as UTF-8"),
    ],
)
def test_input_error_names_the_file_the_line_and_the_cause(read_content, text, message):
    with pytest.raises(InputError, match=f"labels.txt.*{message}"):
        read_content(text)
