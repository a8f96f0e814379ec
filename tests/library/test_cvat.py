"""Tests the CVAT XML reader."""

import pytest

from maskloop.api import InputError, read_labels
from maskloop.formats import find_sources

SIZE_ELEMENT = "<original_size><width>20</width><height>10</height></original_size>"


@pytest.fixture
def write_annotations(tmp_path):
    def write_annotations(content, meta=f"<task><size>9</size>{SIZE_ELEMENT}</task>"):
        (tmp_path / "annotations.xml").write_text(f"<annotations><meta>{meta}</meta>{content}</annotations>")
        return tmp_path / "annotations.xml"

    return write_annotations


def format_box(frame, left=0, outside=0, extra_xml=""):
    return f'<box frame="{frame}" outside="{outside}" xtl="{left}" ytl="1" xbr="{left + 4}" ybr="3" {extra_xml}/>'


def format_track(number, *shapes, extra_xml=""):
    return f'<track id="{number}" label="car" {extra_xml}>{"".join(shapes)}</track>'


def test_sparse_boxes_are_interpolated_up_to_an_outside_frame(write_annotations):
    labels = read_labels(
        write_annotations(
            format_track(7, format_box(0), format_box(2, 6), format_box(4, 9, outside=1), format_box(7, 1))
        )
    ).labels
    assert sorted((label.frame, label.track, label.box.x0) for label in labels) == [
        (0, 7, 0),
        (1, 7, 3),
        (2, 7, 6),
        (3, 7, 6),
        (7, 7, 1),
    ]


def test_masks_are_row_major_and_an_identity_attribute_merges_them_into_a_track(write_annotations):
    def format_mask(frame, identity):
        identity_attribute = f'<attribute name="instance_id">{identity}</attribute>'
        geometry = 'rle="1, 3, 2" left="5" top="2" width="3" height="2"'
        return f'<mask frame="{frame}" outside="0" {geometry}>{identity_attribute}</mask>'

    labels = read_labels(
        write_annotations(
            format_track(0, format_mask(0, 4))
            + format_track(1, format_mask(1, 4))
            + format_track(4, format_mask(1, ""))
        )
    ).labels
    assert [(label.frame, label.track) for label in labels] == [(0, 4), (1, 4), (1, 5)]
    assert labels[0].mask.pixels()[2:4, 5:8].tolist() == [[0, 1, 1], [1, 0, 0]]


def test_rotated_shapes_are_read_and_unsupported_shapes_are_counted(write_annotations):
    rotated_box = format_box(0, extra_xml='rotation="90"')
    ellipse = '<ellipse frame="0" cx="10" cy="5" rx="2" ry="6" rotation="90"/>'
    file = read_labels(
        write_annotations(
            format_track(0, rotated_box) + format_track(1, ellipse) + format_track(2, '<cuboid frame="0"/>')
        )
    )
    assert file.labels[0].box == pytest.approx((1, 0, 3, 4))
    assert (file.labels[1].mask.bounds(), file.unread) == ((4, 3, 16, 7), {"cuboid": 1, "attribute rotation": 1})


def test_project_frame_numbers_are_consecutive_across_tasks(write_annotations):
    tasks = "".join(
        f"<task><id>{index}</id><name>clip {index}.mp4</name><size>5</size>{SIZE_ELEMENT}</task>" for index in (1, 2)
    )
    content = format_track(0, format_box(4), extra_xml='task_id="1"') + format_track(
        1, format_box(6), extra_xml='task_id="2"'
    )
    sources = find_sources(write_annotations(content, f"<project><tasks>{tasks}</tasks></project>"))
    assert [(source.names[0], source.read().labels[0].frame) for source in sources] == [("clip 1", 4), ("clip 2", 1)]


def test_image_task_assigns_a_track_to_each_polygon(write_annotations):
    shape = '<polygon label="car" points="1,1;5,1;5,4;1,4"/>'
    file = read_labels(
        write_annotations(f'<image id="0" name="a/img_7.jpg" width="20" height="10">{shape * 2}</image>')
    )
    assert [(label.frame, label.track, label.mask.area) for label in file.labels] == [(7, 1, 12), (7, 2, 12)]


def test_xml_entities_are_rejected(tmp_path):
    (tmp_path / "a.xml").write_text('<!DOCTYPE a [<!ENTITY e "ha">]><annotations>&e;</annotations>')
    with pytest.raises(InputError, match="not plain, well-formed XML"):
        read_labels(tmp_path / "a.xml")


def test_an_error_names_the_track_and_the_frame(write_annotations):
    with pytest.raises(InputError, match=r"annotations\.xml, track 3, frame 2: the box's ytl is 'top'"):
        read_labels(write_annotations(format_track(3, format_box(2).replace('ytl="1"', 'ytl="top"'))))


def format_polygon(frame, left=0, extra_xml="", **attributes):
    children = "".join(f'<attribute name="{name}">{value}</attribute>' for name, value in attributes.items())
    points = f"{left},1;{left + 4},1;{left + 4},4;{left},4"
    return f'<polygon frame="{frame}" points="{points}" {extra_xml}>{children}</polygon>'


@pytest.mark.parametrize(
    ("frames", "identity", "default", "extra_xml", "expected"),
    [
        ([[0], [0]], 5, "", "", {5}),  # Two parts of one object.
        ([[0], [0]], 5, "5", "", {0, 1}),
        ([[0, 1], [2, 3]], 5, "", "", {5}),
        ([[0, 1], [2, 3]], 5, "5", "", {0, 1}),
        ([[0, 1], [1, 2]], 5, "", "", {0, 1}),
        ([[0, 1], [1, 2]], 5, "", 'group_id="3"', {5}),
        ([[0], [1]], "left", "", "", {1}),
    ],
)
def test_identity_attribute_merges_only_compatible_tracks(
    write_annotations, frames, identity, default, extra_xml, expected
):
    attribute = f"<attribute><name>track_id</name><default_value>{default}</default_value></attribute>"
    label_element = f"<label><name>car</name><attributes>{attribute}</attributes></label>"
    meta = f"<task>{SIZE_ELEMENT}<labels>{label_element}</labels></task>"
    tracks = (
        format_track(
            index,
            *(format_polygon(frame, 8 * index, track_id=identity) for frame in track_frames),
            extra_xml=extra_xml,
        )
        for index, track_frames in enumerate(frames)
    )
    assert {label.track for label in read_labels(write_annotations("".join(tracks), meta)).labels} == expected


@pytest.mark.parametrize(
    ("source", "shapes", "expected"),
    [
        (
            "manual",
            [format_polygon(0, extra_xml='keyframe="1"'), format_polygon(1, extra_xml='keyframe="0"')],
            [None, "unreviewed"],
        ),
        ("auto", [format_polygon(0)], ["unreviewed"]),
        ("semi-auto", [format_polygon(0)], ["inspected"]),
        ("semi-auto", [format_polygon(0), format_polygon(1)], ["unreviewed", "unreviewed"]),
        (
            "semi-auto",
            [format_polygon(0, origin="manual", review="reviewed"), format_polygon(1)],
            ["manual", "unreviewed"],
        ),
        (
            "file",
            [format_polygon(0, extra_xml='keyframe="0"', origin="manual", review="reviewed")],
            ["unreviewed"],
        ),
    ],
)
def test_provenance_is_inferred_from_the_source_and_keyframe_flag(write_annotations, source, shapes, expected):
    file = read_labels(write_annotations(format_track(0, *shapes, extra_xml=f'source="{source}"')))
    assert ([label.provenance for label in file.labels], file.unread) == (expected, {})


def test_dropped_attributes_are_counted(write_annotations):
    shapes = (
        format_polygon(0, extra_xml='occluded="1"', color="red", instance_id=1),
        format_polygon(1, extra_xml='occluded="0"', color="red"),
    )
    file = read_labels(write_annotations(format_track(0, *shapes) + '<tag label="night" frame="0"/>'))
    assert file.unread == {"attribute color": 2, "attribute occluded": 1, "tag": 1}
