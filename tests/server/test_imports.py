"""Tests of importing frames, boxes and masks into a new sequence."""

import shutil

import pytest
from PIL import Image
from sqlalchemy import func, select

from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.formats.readers.mots_text import format_mots_row
from maskloop.masks.mask import Mask
from maskloop_server.db.base import Base
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

LEFT_MASK, RIGHT_MASK = (Mask.from_box(Box(x, 2, x + 6, 9), 20, 30) for x in (3, 12))


def format_kitti_row(frame, track, name="Car", box="2 2 10 10"):
    return f"{frame} {track} {name} 0 0 0 {box} 0 0 0 0 0 0 0\n"


@pytest.fixture
def frames(tmp_path):
    (tmp_path / "frames").mkdir()
    for number in range(4):
        Image.new("RGB", (30, 20), number).save(tmp_path / "frames" / f"{number:06d}.png")
    return tmp_path / "frames"


@pytest.fixture
def run_import(app_context, frames, tmp_path):
    def run_import(boxes=None, masks=None, frames=frames, sequence="s", **options):
        paths = {}
        for name, text in (("boxes", boxes), ("masks", masks)):
            if text is not None:
                (paths.setdefault(name, tmp_path / f"{name}.txt")).write_text(text)
        return import_sequence(app_context, ImportRequest("p", sequence, frames, **paths, **options))

    return run_import


def summarize_store(app_context):
    with app_context.begin_transaction() as session:
        counts = {
            name: session.scalar(select(func.count()).select_from(table))
            for name, table in Base.metadata.tables.items()
        }
    return {name: count for name, count in counts.items() if count}, sorted(
        app_context.get_local_path("frames").glob("*")
    )


def get_shapes(client, frame):
    return client.get(f"/api/sequences/1/frames/{frame}").json()["shapes"]


def test_boxes_masks_and_ignore_regions_are_imported_and_skipped_rows_are_counted(run_import, client):
    boxes = (
        format_kitti_row(0, 7, "CAR")
        + format_kitti_row(1, 7)
        + format_kitti_row(0, -1, "DontCare", "20 0 99 5")
        + format_kitti_row(0, 3, "Cyclist")
    )
    report = run_import(boxes, format_mots_row(1, 1007, LEFT_MASK) + format_mots_row(2, 2007, RIGHT_MASK))
    assert (report.tracks, report.boxes, report.masks, report.ignore_regions) == (2, 2, 2, 1)
    assert report.skipped == {"Cyclist": 1}
    assert [track["exported_id"] for track in client.get("/api/sequences/1").json()["tracks"]] == [1007, 2007]
    assert client.get("/api/sequences/1/frames/0").json()["ignore_rle"] == Mask.from_box(Box(20, 0, 30, 5), 20, 30).rle
    assert [
        (shape["origin"], shape["rle"], shape["box"]) for frame in range(3) for shape in get_shapes(client, frame)
    ] == [
        (None, None, [2, 2, 10, 10]),
        ("manual", LEFT_MASK.rle, [2, 2, 10, 10]),
        ("manual", RIGHT_MASK.rle, [12, 2, 18, 9]),
    ]


def test_mot_and_kitti_labels_align_to_the_same_frames(run_import, client):
    run_import(format_kitti_row(0, 1))
    report = run_import("1,2,3,3,8,8,1,1,1\n1,3,3,3,8,8,0,1,1\n1,-1,3,3,8,8,0.4,1,1", frames=None)
    assert (report.skipped, report.ignore_regions, report.detections) == ({}, 1, 1)
    assert [shape["box"] for shape in get_shapes(client, 0)] == [[2, 2, 10, 10]] * 2


def test_custom_classes_and_the_class_map_are_applied(run_import, client):
    boxes = format_kitti_row(0, 1, "Horse") + format_kitti_row(0, 2, "Van") + format_kitti_row(0, 3, "Tram")
    report = run_import(
        boxes, format_mots_row(0, 3001, LEFT_MASK), classes=("horse", "Car"), class_map={"van": "car", "Tram": "ignore"}
    )
    assert (report.skipped, report.ignore_regions, report.tracks) == ({}, 1, 2)
    assert [track["exported_id"] for track in client.get("/api/sequences/1").json()["tracks"]] == [1002, 3001]


def test_a_repeated_import_is_idempotent(run_import, app_context, client):
    labels = (
        format_kitti_row(0, 1) + format_kitti_row(1, 1) + format_kitti_row(0, -1, "DontCare") + format_kitti_row(0, -1),
        format_mots_row(0, 1001, LEFT_MASK),
    )
    run_import(*labels)
    expected = summarize_store(app_context), client.get("/api/sequences/1/frames/0").json()
    run_import(*labels)
    assert (summarize_store(app_context), client.get("/api/sequences/1/frames/0").json()) == expected


def test_a_manual_mask_is_overwritten_only_with_replace(run_import, client):
    run_import(masks=format_mots_row(0, 1001, LEFT_MASK))
    with pytest.raises(InputError, match=r"masks\.txt, line 2: .*--replace"):
        run_import(masks=format_mots_row(1, 1001, LEFT_MASK) + format_mots_row(0, 1001, RIGHT_MASK))
    assert run_import(masks=format_mots_row(0, 1001, RIGHT_MASK), proposals=True).skipped
    assert ([shape["rle"] for shape in get_shapes(client, 0)], get_shapes(client, 1)) == ([LEFT_MASK.rle], [])
    run_import(masks=format_mots_row(0, 1001, RIGHT_MASK), replace=True)
    assert [shape["rle"] for shape in get_shapes(client, 0)] == [RIGHT_MASK.rle]


def test_proposals_are_unreviewed_and_current(run_import, client):
    run_import(masks=format_mots_row(0, 1001, LEFT_MASK), proposals=True)
    status = client.get("/api/projects/1").json()["sequences"][0]
    assert [status[count] for count in ("manual", "unreviewed", "stale")] == [0, 1, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"boxes": format_kitti_row(0, 1) + format_kitti_row(9, 1)},
            "boxes.txt, line 2: there is no image for frame 9",
        ),
        ({"boxes": format_kitti_row(0, 1) + "1 1 Car"}, "boxes.txt, line 2: a KITTI tracking row has"),
        ({"boxes": format_kitti_row(0, 1, box="30 2 40 9")}, "line 1: .* wholly outside the 30x20 image"),
        ({"boxes": format_kitti_row(0, 1, box="9 2 3 9")}, "line 1: .* has no area"),
        (
            {"boxes": format_kitti_row(0, 1) + format_kitti_row(0, 1, box="1 1 5 5")},
            "line 2: track 1 already has another box",
        ),
        (
            {"masks": format_mots_row(0, 1001, Mask.create_empty(30, 20))},
            "masks.txt, line 1: the mask is 20x30, but the frames are 30x20",
        ),
        ({"masks": format_kitti_row(0, 1)}, "was given as masks, but it holds KITTI tracking boxes"),
        ({"class_map": {"Van": "lorry"}}, "cannot be mapped to 'lorry'"),
        ({"sequence": "../up"}, "cannot name a sequence"),
        ({"boxes": format_kitti_row(0, 1), "frames": None}, "has no sequence s"),
    ],
)
def test_invalid_input_stores_no_rows_or_files(run_import, app_context, options, message):
    with pytest.raises(InputError, match=message):
        run_import(**options)
    assert summarize_store(app_context) == ({}, [])


def test_a_missing_image_cannot_shift_mot_boxes(run_import, frames):
    (frames / "000002.png").unlink()
    with pytest.raises(InputError, match="line 1: there is no image for frame 3"):
        run_import("3,1,3,3,8,8")


def test_frames_must_match_each_other_and_the_sequence(run_import, app_context, frames, tmp_path):
    run_import()
    expected, other_directory = summarize_store(app_context), shutil.copytree(frames, tmp_path / "others")
    Image.new("RGB", (30, 20), "red").save(other_directory / "000001.png")
    with pytest.raises(InputError, match="with other frames"):
        run_import(frames=other_directory)
    Image.new("RGB", (31, 20)).save(other_directory / "000001.png")
    with pytest.raises(InputError, match=r"000001\.png is 31x20, but 000000\.png is 30x20"):
        run_import(frames=other_directory, sequence="t")
    assert summarize_store(app_context) == expected
