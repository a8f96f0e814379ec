"""Tests the import of third-party labels. In `tests/cases`, an 8x10 car is at x = 4 + 8 x frame, y = 8."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from harness.label_clips import build_dataset, build_street_clip
from harness.synthetic_videos import write_video
from maskloop.api import InputError, Mask, ReadOptions, read_dataset, read_labels, write_dataset
from maskloop.media.image_io import read_frame
from maskloop.progress import ignore_progress
from maskloop_server.annotations.sequences import fetch_frame_path
from maskloop_server.core.errors import ForbiddenError
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.imports.schemas import ImportRequest, ServerPathSource
from maskloop_server.imports.service import import_sequence
from maskloop_server.imports.sources import open_import_source

pytestmark = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)

CASE_DIRECTORY = Path(__file__).parents[1] / "cases"
FRAME_DIRECTORY = CASE_DIRECTORY / "mask-png-kinds/frames"
CAR_POSITIONS = {frame: 4 + 8 * frame for frame in range(6)}


@pytest.fixture
def run_import(app_context):
    """Return a function that imports into a new project.

    Its paths are relative to `tests/cases`, and its other keywords are fields of `ReadOptions`.
    """
    project_names = iter("abcdefghij")

    def run_import(frames, labels=None, project=None, sequence=None, **options):
        paths = {"frames": frames and CASE_DIRECTORY / frames, "labels": labels and CASE_DIRECTORY / labels}
        request = ImportRequest(project or next(project_names), sequence, **paths, read_options=ReadOptions(**options))
        return import_sequence(app_context, request)

    return run_import


def get_shapes(app_context, report, index=0):
    with app_context.begin_transaction() as session:
        query = select(Shape).filter_by(sequence_id=report.sequences[index].id).order_by(Shape.track_id, Shape.frame)
        return session.scalars(query).all()


def get_positions(app_context, report, index=0):
    return {shape.frame: round(shape.x0) for shape in get_shapes(app_context, report, index)}


def get_class_counts(report):
    return {class_summary.name: class_summary.count for class_summary in report.classes}


def copy_frames(directory, names):
    directory.mkdir()
    for path, name in zip(sorted(FRAME_DIRECTORY.iterdir()), names, strict=False):
        shutil.copy(path, directory / name)
    return directory


def write_coco(path, names):
    images = [{"id": index, "file_name": name, "height": 48, "width": 64} for index, name in enumerate(names)]
    boxes = [
        {"image_id": index, "category_id": 1, "track_id": 1, "bbox": [4 + 8 * index, 8, 8, 10]}
        for index in range(len(names))
    ]
    path.write_text(json.dumps({"categories": [{"id": 1, "name": "car"}], "images": images, "annotations": boxes}))
    return path


def test_label_studio_prefix_changes_neither_label_alignment_nor_frame_order(run_import, app_context):
    case = "label-studio-prefix"
    assert get_positions(app_context, run_import(f"{case}/frames", f"{case}/export/result.json")) == CAR_POSITIONS
    report = run_import(f"{case}/export")
    assert get_positions(app_context, report) == CAR_POSITIONS
    with app_context.begin_transaction() as session:
        sequence = session.get(Sequence, report.sequence_id)
        for frame in range(6):
            stored_pixels = read_frame(
                fetch_frame_path(app_context, sequence, session.get(Frame, (sequence.id, frame)))
            )
            assert np.array_equal(stored_pixels, read_frame(CASE_DIRECTORY / case / f"frames/frame_{frame:04d}.png"))


def test_zero_based_labels_align_with_one_based_images(run_import, app_context):
    expected = {frame + 1: left for frame, left in CAR_POSITIONS.items() if frame}
    labels = "frames-from-one/instances_default.json"
    assert get_positions(app_context, run_import("frames-from-one/frames", labels)) == expected
    run_import("frames-from-one/frames", project="later")
    assert get_positions(app_context, run_import(None, labels, "later", "frames")) == expected


@pytest.mark.parametrize(
    ("image_names", "label_names", "count_from", "first_frame"),
    [
        ([f"{index}.png" for index in range(1, 7)], [f"{index}.png" for index in range(6)], 0, 1),
        ([f"{index:05d}.png" for index in range(1, 7)], [f"frame_{index:06d}.png" for index in range(4)], 0, 1),
        ([f"{index:05d}.png" for index in range(6)], [f"img{index}.png" for index in range(1, 4)], 1, 0),
        ([f"{index}.png" for index in range(0, 30, 5)], ["f0.png", "f1.png"], 0, 0),
        ([f"{index}.png" for index in range(100, 106)], [f"f{index}.png" for index in range(6)], 0, 100),
        ([f"{index}.png" for index in range(6)], [f"{letter}.png" for letter in "abcdef"], 0, 0),
        ([f"{letter}.png" for letter in "abcdef"], [f"{index}.png" for index in range(6)], 0, 0),
    ],
)
def test_ambiguous_frame_mapping_requires_count_from(
    run_import, app_context, tmp_path, image_names, label_names, count_from, first_frame
):
    frames, labels = copy_frames(tmp_path / "frames", image_names), write_coco(tmp_path / "a.json", label_names)
    with pytest.raises(InputError, match=r"do not match.*--count-from"):
        run_import(frames, labels)
    positions = get_positions(app_context, run_import(frames, labels, count_from=count_from))
    assert (min(positions), list(positions.values())) == (
        first_frame,
        [4 + 8 * index for index in range(len(label_names))],
    )


def test_partial_one_based_labels_of_a_video_require_count_from(run_import, app_context, tmp_path):
    video, labels = write_video(tmp_path / "a.mp4"), write_coco(tmp_path / "a.json", ["0001.jpg", "0002.jpg"])
    with pytest.raises(InputError, match=r"first frame or its second.*--count-from"):
        run_import(video, labels)
    assert get_positions(app_context, run_import(video, labels, count_from=1)) == {0: 4, 1: 12}


@pytest.mark.parametrize(("name", "track_count"), [("clip", 6), ("labelme", 1)])
def test_labels_in_the_image_directory_are_read(run_import, app_context, name, track_count):
    directory = f"labels-beside-frames/{name}"
    for report in (run_import(directory), run_import(FRAME_DIRECTORY, directory)):
        assert (report.tracks, report.masks, report.notes) == (track_count, 6, [])
        assert get_positions(app_context, report) == CAR_POSITIONS


def test_companion_and_nested_masks_are_read_and_other_files_are_reported(run_import, app_context, tmp_path):
    mixed_directory, nested_directory = (
        copy_frames(tmp_path / name, [f"{index}.png" for index in range(6)]) for name in ("among", "below")
    )
    shutil.copytree(CASE_DIRECTORY / "mask-png-kinds/rgb", nested_directory / "masks")
    for frame, path in enumerate(sorted((nested_directory / "masks").iterdir())):
        shutil.copy(path, mixed_directory / f"{frame}_mask.png")
    write_coco(copy_frames(mixed_directory / "thumbs", ["0.png"]) / "a.json", ["0.png"])
    for name in ("notes.txt", "camera.bin", *(f"{index:03d}.npy" for index in range(40))):
        (mixed_directory / name).touch()
    reports = run_import(mixed_directory), run_import(nested_directory)
    assert [(report.frames, get_positions(app_context, report)) for report in reports] == [(6, CAR_POSITIONS)] * 2
    assert sorted(note.split(":")[0].removeprefix("Passed over ") for note in reports[0].notes) == [
        "camera.bin",
        "notes.txt",
        "the 40 files from 000.npy to 039.npy",
        "thumbs",
    ]


def test_label_format_none_skips_a_table_in_the_image_directory(run_import, tmp_path):
    frames = copy_frames(tmp_path / "frames", ["0.png"])
    (frames / "poses.txt").write_text("1305031102.17 12.3 0.6 1.6 0.6 0.5 -0.3 -0.3\n")
    with pytest.raises(InputError, match=r"poses\.txt, line 1.*--label-format\) to none"):
        run_import(frames)
    assert run_import(frames, label_format="none").notes == ["Passed over poses.txt: not asked for"]


def test_roboflow_export_imports_one_sequence_per_split(run_import, app_context):
    report = run_import("roboflow-root/set")
    assert ([sequence.name for sequence in report.sequences], report.notes) == (["train", "valid"], [])
    assert get_positions(app_context, report, 0) | get_positions(app_context, report, 1) == CAR_POSITIONS
    with app_context.begin_transaction() as session:
        assert session.scalars(select(Sequence.split).order_by(Sequence.id)).all() == ["train", "val"]


def test_cvat_run_length_masks_are_objects_despite_iscrowd(run_import):
    paths = "cvat-coco-iscrowd/frames", "cvat-coco-iscrowd/instances_default.json"
    report = run_import(*paths)
    assert (report.tracks, report.masks, report.ignore_regions, report.skipped) == (1, 6, 0, {})
    assert "--label-format) to coco-crowds" in report.notes[0]
    assert run_import(*paths, label_format="coco-crowds").ignore_regions == 6


@pytest.mark.parametrize(("kind", "track_count"), [("soft", 1), ("rgb", 1), ("plain16", 2)])
def test_generic_mask_pngs_are_imported(run_import, app_context, kind, track_count):
    report = run_import(FRAME_DIRECTORY, f"mask-png-kinds/{kind}")
    assert (report.tracks, report.masks, report.ignore_regions, report.skipped) == (track_count, 6 * track_count, 0, {})
    shapes = get_shapes(app_context, report)[:6]
    assert [(shape.x0, Mask(48, 64, shape.rle).area) for shape in shapes] == [
        (left, 80) for left in CAR_POSITIONS.values()
    ]


def test_kitti_step_is_imported(run_import, app_context):
    report = run_import("mask-png-kinds/step")
    assert (report.tracks, get_class_counts(report), get_positions(app_context, report)) == (
        1,
        {"car": 6},
        CAR_POSITIONS,
    )


def test_per_object_mask_directories_are_imported(run_import, app_context, tmp_path):
    root = shutil.copytree(CASE_DIRECTORY / "per-object-pngs/set", tmp_path / "set")
    report = run_import(root)
    assert (report.sequence, report.tracks, report.masks, report.notes) == ("clip", 2, 4, [])
    assert run_import(root / "JPEGImages_24fps/clip", root / "Annotations_6fps/clip").masks == 4
    assert read_labels(root / "Annotations_6fps/clip").frames == [0, 4]
    shutil.copytree(root / "Annotations_6fps/clip", root / "Annotations_6fps/clip2")
    assert [(clip.name, len(clip.track_keys)) for clip in read_dataset(root / "Annotations_6fps").clips] == [
        ("clip", 2),
        ("clip2", 2),
    ]


@pytest.mark.parametrize(("name", "note_count"), [("default.xml", 1), ("text.xml", 0)])
def test_cvat_identity_attribute_never_merges_distinct_objects(run_import, name, note_count):
    report = run_import("cvat-id-attribute/frames", f"cvat-id-attribute/{name}")
    assert (report.tracks, report.masks, len(report.notes)) == (2, 12, note_count)


def test_visdrone_class_names_are_used(run_import):
    report = run_import(FRAME_DIRECTORY, "mot-dialects/visdrone.txt")
    assert (get_class_counts(report), report.tracks) == ({"ignore": 6, "pedestrian": 6, "car": 6}, 2)
    assert (report.ignore_regions, report.skipped) == (6, {})
    assert "car" not in get_class_counts(run_import(FRAME_DIRECTORY, "mot-dialects/visdrone.txt", label_format="mot15"))


@pytest.mark.parametrize("name", ["darklabel.csv", "eleven.txt"])
def test_darklabel_and_eleven_field_rows_are_imported(run_import, app_context, name):
    assert get_positions(app_context, run_import(FRAME_DIRECTORY, f"mot-dialects/{name}")) == CAR_POSITIONS


def test_box_outside_the_image_is_skipped(run_import):
    report = run_import(FRAME_DIRECTORY, "mot-dialects/drifts-out.txt")
    assert (report.boxes, report.skipped) == (5, {"box outside the image": 1})
    assert report.dropped_attributes == {"score": 6}


@pytest.mark.parametrize("name", ["commas.csv", "points.csv"])
def test_thousands_separator_is_not_parsed_as_a_decimal_mark(run_import, app_context, tmp_path, name):
    (tmp_path / "frames").mkdir()
    Image.new("RGB", (1920, 1080)).save(tmp_path / "frames/1.png")
    shapes = get_shapes(app_context, run_import(tmp_path / "frames", f"thousands/{name}"))
    assert sorted((shape.x0, shape.y0) for shape in shapes) == [(911.5, 483), (1337, 417.5)]


def test_ultralytics_tracks_are_imported(run_import, app_context):
    report = run_import("yolo-labels/set")
    assert (report.tracks, get_class_counts(report), report.notes) == (1, {"class 2": 6}, [])
    assert get_positions(app_context, report) == CAR_POSITIONS
    assert get_positions(app_context, run_import("yolo-labels/set/images", "yolo-labels/set/labels/clip_3.txt")) == {
        3: 28
    }
    with pytest.raises(InputError, match=r"YOLO labels, which are of one image, but no image is named with-ids"):
        run_import("yolo-labels/set/images", "yolo-labels/with-ids.txt")


def test_ultralytics_video_frames_are_one_based(run_import, app_context, tmp_path):
    video, labels = write_video(tmp_path / "gate.mp4"), tmp_path / "track/labels"
    labels.mkdir(parents=True)
    (labels / "classes.txt").write_text("car\n")
    for name in ("gate_2", "gate_5", "yard_1"):
        (labels / f"{name}.txt").write_text("0 0.5 0.5 0.25 0.25 0.87 3\n")
    assert get_positions(app_context, run_import(video, labels)) == {1: 24, 4: 24}
    run_import(video, project="later")
    assert get_positions(app_context, run_import(None, labels, "later")) == {1: 24, 4: 24}


def test_yolo_export_can_be_reimported(run_import, app_context, tmp_path):
    clip = build_street_clip(tmp_path)
    clip.labels[:] = [label for label in clip.labels if label.class_name in ("pedestrian", "wild horse")]
    write_dataset(build_dataset(clip), tmp_path / "out", "yolo")
    report = run_import(tmp_path / "out")
    assert (report.sequence, get_class_counts(report), report.notes) == ("0001", {"pedestrian": 2, "wild horse": 2}, [])
    assert {(shape.frame, shape.rle) for shape in get_shapes(app_context, report)} == {
        (label.frame, label.mask.rle) for label in clip.labels
    }


def test_yolo_labels_scale_to_the_imported_media(run_import, app_context, tmp_path):
    (tmp_path / "large").mkdir()
    for frame in range(6):
        Image.new("RGB", (128, 96)).save(tmp_path / f"large/clip_{frame}.png")
    positions = get_positions(app_context, run_import(tmp_path / "large", "yolo-labels/set/labels"))
    assert positions == {frame: 2 * left for frame, left in CAR_POSITIONS.items()}


def test_sibling_mask_directories_are_objects(run_import, app_context, tmp_path):
    shutil.copytree(FRAME_DIRECTORY, tmp_path / "clip/frames")
    shutil.copytree(CASE_DIRECTORY / "per-object-pngs/set/Annotations_6fps/clip/000", tmp_path / "clip/left")
    assert run_import(tmp_path / "clip", count_from=0).masks == 2
    shutil.copytree(CASE_DIRECTORY / "per-object-pngs/set/Annotations_6fps/clip/001", tmp_path / "clip/right")
    report = run_import(tmp_path / "clip", count_from=0)
    assert (report.tracks, {Mask(48, 64, shape.rle).area for shape in get_shapes(app_context, report)}) == (2, {80})


def test_yolo_image_symlink_outside_the_import_roots_is_forbidden(app_context, tmp_path, monkeypatch):
    labels = shutil.copytree(CASE_DIRECTORY / "yolo-labels/set/labels", tmp_path / "allowed/labels")
    monkeypatch.setattr(app_context.settings, "import_roots", [labels.parent.resolve()])
    (labels.parent / "images").symlink_to(CASE_DIRECTORY / "yolo-labels/set/images")
    with (
        pytest.raises(ForbiddenError, match="images"),
        open_import_source(app_context, ServerPathSource(path=str(labels)), ignore_progress),
    ):
        pass
