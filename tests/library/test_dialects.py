"""Tests the dialects in which programs write tables, COCO, labelme, YOLO and PNGs."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image, ImageFilter

from maskloop.api import InputError, Mask, ReadOptions, read_dataset, read_labels
from maskloop.masks.mask import compute_union
from maskloop.media.frame_numbering import assign_frame_numbers

FIRST_OBJECT = np.zeros((48, 64), bool)
FIRST_OBJECT[8:28, 4:24] = True
SECOND_OBJECT = np.roll(FIRST_OBJECT, 30, axis=1)
RLE, POLYGON = Mask.from_pixels(FIRST_OBJECT).to_coco(), [[4, 8, 24, 8, 24, 28, 4, 28]]


@pytest.fixture
def read_files(tmp_path):
    """Return a function that writes `files` (text, JSON or images) and reads `target`, by default the first file."""

    def read_files(files, target=None, **options):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Image.Image):
                content.save(path)
            else:
                path.write_text(content if isinstance(content, str) else json.dumps(content))
        return read_labels(tmp_path / (target or next(iter(files))), ReadOptions(**options))

    return read_files


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["e41b09c2-f_7.png", "1f8d3e96-f_9.png", "12345678-f_8.png"], {7: 0, 8: 2, 9: 1}),
        (["Zk3pQ9_2.png", "a8RRtu_1.png"], {1: 1, 2: 0}),
        (["f2_jpg.rf.0a1b.jpg", "f10_jpg.rf.00ff.jpg"], {2: 0, 10: 1}),
        (["f2_jpg.rf.0a.jpg", "f2_jpg.rf.0b.jpg", "f1_jpg.rf.0c.jpg"], {0: 2, 1: 0, 2: 1}),
        (["f2_AbC12xY.png", "f1_9zzQ1aa.png"], {1: 1, 2: 0}),
        (["20240131-5.png", "20240201-1.png"], {0: 0, 1: 1}),
    ],
)
def test_random_name_tokens_do_not_affect_the_frame_order(names, expected):
    assert assign_frame_numbers(names)[0] == {frame: names[index] for frame, index in expected.items()}


@pytest.mark.parametrize(
    ("text", "expected_left"),
    [
        ("1;1;1.338,5;4;9;9", 1338.5),
        ('1,1,"1,338.5",4,9,9', 1338.5),
        ("1;1;1 338,5;4;9;9;1;1;1;0", 1338.5),
        ("1\t1\t1'338\t4\t9\t9", 1338),
        ("1;1;1,338;4,25;9;9", 1.338),
        ("1\t1\t1.338\t418.125\t9\t9", 1.338),
        ("1.001;1;1.338;4;9;9", 1338),
        ("1,1,1.338,4,9,9", 1.338),
    ],
)
def test_decimal_mark_is_inferred_from_the_entire_table(read_files, text, expected_left):
    assert read_files({"a.csv": text}).labels[0].box.x0 == pytest.approx(expected_left - 1)


def test_ambiguous_decimal_mark_requires_the_option(read_files):
    files = {"a.csv": "1;1;912;4;9;9\n2;1;1.338;4;9;9"}
    with pytest.raises(InputError, match=r"line 2: 1\.338 could have.*--decimal-mark"):
        read_files(files)
    assert read_files(files, decimal_mark="comma").labels[1].box.x0 == 1337
    with pytest.raises(InputError, match="line 2: the row has one field more"):
        read_files({"a.csv": "1,1,912,4,9,9,1,1,1\n2,1,1,338,4,9,9,1,1,1"})


@pytest.mark.parametrize(
    ("row_suffixes", "expected_classes", "expected_unsupported"),
    [
        (["1,1,0.5", "1,3,1"], ["pedestrian", "car"], {"attribute visibility": 1}),
        (["1,4.48,5.5,0", "1,2,3,0"], ["pedestrian"] * 2, {"attribute world position": 2}),
        (["1,0,0,0", "1,0,0,0"], ["pedestrian"] * 2, {}),
        (["0.9,0,-1,-1", "0.9,2,-1,-1"], ["MOT class 0", "MOT class 2"], {}),
        (["0.9,0,-1", "0.9,3,-1"], ["MOT class 0", "MOT class 3"], {}),
        (["1,9,0,2", "1,5,1,0"], ["bus", "van"], {"attribute occlusion": 1, "attribute truncation": 1}),
    ],
)
def test_mot_dialect_is_detected_from_the_trailing_fields(
    read_files, row_suffixes, expected_classes, expected_unsupported
):
    file = read_files(
        {"a.txt": "\n".join(f"1,{track},5,5,9,9,{row_suffix}" for track, row_suffix in enumerate(row_suffixes))}
    )
    assert ([label.class_name for label in file.labels], file.unread) == (expected_classes, expected_unsupported)


def create_coco(*annotations, **fields):
    images = [{"id": 1, "file_name": "1.jpg", "height": 48, "width": 64}]
    entries = [{"image_id": 1, "category_id": 1} | annotation for annotation in annotations]
    return {"a.json": {"categories": [{"id": 1, "name": "car"}], "images": images, "annotations": entries} | fields}


CROWD = {"iscrowd": 1, "segmentation": RLE}


@pytest.mark.parametrize(
    ("files", "expected_classes"),
    [
        (create_coco(CROWD, {"segmentation": POLYGON}), ["ignore", "car"]),
        (create_coco(CROWD), ["car"]),
        (create_coco(CROWD | {"attributes": {"occluded": False}}, {"segmentation": POLYGON}), ["car", "car"]),
        (create_coco(CROWD | {"track_id": 3}, CROWD, {"segmentation": RLE}), ["car", "ignore", "car"]),
        (create_coco({"iscrowd": 1, "bbox": [1, 1, 5, 5]}), ["ignore"]),
        (create_coco(CROWD, info={"description": "Exported from Maskloop"}), ["ignore"]),
    ],
)
def test_iscrowd_is_interpreted_by_context(read_files, files, expected_classes):
    assert [label.class_name for label in read_files(files).labels] == expected_classes


def test_coco_reads_provenance_and_text_ids_and_counts_dropped_attributes(read_files):
    extra_fields = [
        {"score": 0.8, "track_id": "car_7"},
        {"attributes": {"keyframe": False, "track_id": 2, "color": "red", "occluded": False}},
        {"attributes": {"origin": "generated", "review": "reviewed", "instance_id": "left"}, "keypoints": [1, 1, 2]},
        {},
    ]
    file = read_files(create_coco(*({"segmentation": RLE} | fields for fields in extra_fields)))
    assert [(label.track, label.provenance) for label in file.labels] == [
        (7, "unreviewed"),
        (2, "unreviewed"),
        (1, "inspected"),
        (8, None),
    ]
    assert file.unread == {"attribute color": 1, "attribute keypoints": 1}
    assert read_files(create_coco({"segmentation": RLE, "score": 1})).labels[0].provenance is None
    results = [{"video_id": 1, "category_id": 1, "score": 1, "segmentations": [RLE]}]
    assert read_files({"b.json": results}).labels[0].provenance == "unreviewed"


def create_labelme(*shapes):
    return {"shapes": list(shapes), "imagePath": "..\\copied.jpg", "imageHeight": 48, "imageWidth": 64}


def create_shape(shape_type, points, label="car", **fields):
    return {"label": label, "shape_type": shape_type, "points": np.reshape(points, (-1, 2)).tolist()} | fields


def test_labelme_shape_types_are_read(read_files):
    Image.fromarray(np.eye(2, dtype=bool)).save(crop := io.BytesIO(), "PNG")
    shapes = [
        create_shape("polygon", POLYGON, group_id=4, flags={"parked": True, "red": False}),
        create_shape("mask", [40, 5, 41, 6], group_id=4, mask=base64.b64encode(crop.getvalue()).decode()),
        create_shape("rectangle", [45, 30, 2, 3], group_id=4),
        create_shape("circle", [50, 30, 55, 30], "ball", score=0.5),
        create_shape("polygon", POLYGON, "__ignore__"),
        create_shape("point", [1, 1]),
    ]
    file = read_files({"clip/3.json": create_labelme(*shapes), "clip/5.json": create_labelme()}, "clip")
    car, ball, region = file.labels
    assert (car.frame, car.track, car.box, car.mask.area, car.provenance) == (3, 4, (2, 3, 45, 30), 402, None)
    assert (ball.mask.bounds(), ball.provenance, region.class_name) == ((45, 25, 55, 35), "unreviewed", "ignore")
    assert (file.frames, file.unread) == ([3, 5], {"point": 1, "attribute parked": 1})


@pytest.mark.parametrize("change_case", [str.upper, str.capitalize])
def test_labelme_shape_type_is_case_insensitive(read_files, change_case):
    shapes = [create_shape(change_case("polygon"), POLYGON), create_shape(change_case("rectangle"), [2, 3, 45, 30])]
    file = read_files({"clip/0.json": create_labelme(*shapes)}, "clip")
    assert [(label.box, label.mask) for label in file.labels] == [
        (None, Mask.from_pixels(FIRST_OBJECT)),
        ((2, 3, 45, 30), None),
    ]
    assert not file.unread


def test_labelme_numbered_labels_are_tracks_and_a_corrupt_file_raises(read_files):
    files = {f"clip/{index}.json": create_labelme(create_shape("polygon", POLYGON, "car-2")) for index in (0, 1)}
    assert [label[:3] for label in read_files(files, "clip").labels] == [(0, "car", 2), (1, "car", 2)]
    with pytest.raises(InputError, match=r"2\.json"):
        read_files({"clip/2.json": "", "clip/2.png": Image.new("RGB", (64, 48))}, "clip")


YOLO_BOX, YOLO_POLYGON = "0.25 0.5 0.25 0.5", "0.125 0.25 0.375 0.25 0.375 0.75 0.125 0.75"


@pytest.mark.parametrize("geometry", [YOLO_BOX, YOLO_POLYGON])
@pytest.mark.parametrize(
    ("row_suffixes", "expected"),
    [
        (["", ""], [(None, None), (None, None)]),
        (["1", "7"], [(None, 1), (None, 7)]),
        (["0.5", "1"], [(0.5, None), (1, None)]),
        (["0.5 1", "0.75 1"], [(0.5, 1), (0.75, 1)]),
        (["0.5", "0.75 7"], [(0.5, None), (0.75, 7)]),
        (["", "7"], [(None, None), (None, 7)]),
    ],
)
def test_yolo_trailing_scores_and_ids_are_read(read_files, geometry, row_suffixes, expected):
    files = {f"images/val/{index}.jpg": Image.new("RGB", (64, 48)) for index in range(3)} | {
        "data.yaml": "names: [car, no]"
    }
    file = read_files(
        files
        | {f"labels/val/{index}.txt": f"1 {geometry} {row_suffix}" for index, row_suffix in enumerate(row_suffixes)},
        "labels/val",
    )
    assert file.frames == [0, 1, 2]
    for label, (score, track) in zip(file.labels, expected, strict=True):
        assert (label.class_name, label.effective_box, label.score, label.line) == ("no", (8, 12, 24, 36), score, 1)
        assert label.provenance == ("unreviewed" if label.mask and score else None)
        assert label.track == track or (label.mask and track is None)


def test_yolo_leading_ids_and_keypoints_are_read(read_files, tmp_path):
    image = {"0.jpg": Image.new("RGB", (64, 48))}
    assert read_files(image | {"0.txt": f"0 12 {YOLO_BOX}"}, ".").labels[0][2:4] == (12, (8, 12, 24, 36))
    file = read_files(
        {"0.txt": f"0 {YOLO_BOX} 0.1 0.1 2 0.2 0.2 2 0 0 0", "data.yaml": "names: {0: a}\nkpt_shape: [3, 3]"}, "."
    )
    assert (file.labels[0].box, file.unread) == ((8, 12, 24, 36), {"attribute keypoints": 1})
    with pytest.raises(InputError, match=r"0\.txt, line 2: the coordinate 40 is not a fraction"):
        read_files({"0.txt": f"0 {YOLO_BOX}\n0 40 40 5 5", "data.yaml": "names: [a]"}, ".")


def test_yolo_labels_without_images_require_the_size(read_files, tmp_path):
    with pytest.raises(InputError, match="image of unknown size"):
        read_files({"run/0.txt": f"0 {YOLO_BOX}"}, "run")
    assert read_dataset(tmp_path / "run", size=(48, 64)).clips[0].labels[0].box == (8, 12, 24, 36)


def render_objects(first_value, second_value=0, dtype="u1"):
    pixels = np.multiply.outer(FIRST_OBJECT, first_value) + np.multiply.outer(
        SECOND_OBJECT, np.broadcast_to(second_value, np.shape(first_value))
    )
    return Image.fromarray(pixels.astype(dtype))


def compress_as_jpeg(image):
    image.save(jpeg := io.BytesIO(), "JPEG", quality=75)
    return Image.open(jpeg)


def invert_palette(image):
    inverted = Image.fromarray((np.asarray(image) == 0).astype("u1"))
    inverted.putpalette([255, 255, 255, 0, 0, 0])
    return inverted


BLUR = ImageFilter.GaussianBlur(1.5)
PNG_VARIANTS = {
    "one bit": (render_objects(255).convert("1"), [1]),
    "0 and 1": (render_objects(1), [1]),
    "blurred": (render_objects(255).filter(BLUR), [1]),
    "blurred red": (render_objects([255, 0, 0]).filter(BLUR), [1]),
    "once a JPEG": (compress_as_jpeg(render_objects(255).convert("RGB")), [1]),
    "alpha only": (render_objects([0, 0, 0, 255]), [1]),
    "white with alpha": (Image.merge("LA", [Image.new("L", (64, 48), 255), render_objects(255)]), [1]),
    "palette with white first": (invert_palette(render_objects(255)), [1]),
    "16-bit white": (render_objects(65535, dtype="u2"), [1]),
    "16-bit numbers": (render_objects(3, 300, "u2"), [3, 300]),
    "numbers as RGB": (render_objects(1, 2).convert("RGB"), [1, 2]),
    "spread grays": (render_objects(128, 255), [128, 255]),
    "VOC's colors": (render_objects([128, 0, 0], [128, 128, 0]), [1, 3]),
    "any colors": (render_objects([0, 90, 200], [250, 10, 10]), [1, 2]),
}


@pytest.mark.parametrize("variant", PNG_VARIANTS)
def test_png_encoding_is_detected(read_files, variant):
    image, tracks = PNG_VARIANTS[variant]
    labels = read_files({"masks/0.png": image}, "masks").labels
    assert [(label.class_name, label.track) for label in labels] == [("object", track) for track in tracks]
    assert all(
        label.mask.iou(Mask.from_pixels(pixels)) > 0.96
        for label, pixels in zip(labels, (FIRST_OBJECT, SECOND_OBJECT), strict=False)
    )


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (render_objects([255, 0, 0], [0, 255, 0]).filter(BLUR), "edges are blended"),
        (render_objects(100, 255).filter(BLUR), "edges are blended"),
        (render_objects(7, 26001, "u2"), "pixel value 7, which is no MOTS id"),
    ],
)
def test_ambiguous_pngs_name_the_option(read_files, image, message):
    with pytest.raises(InputError, match=f"{message}.*--label-format"):
        read_files({"masks/0.png": image}, "masks")
    (label,) = read_files({}, "masks", label_format="binary-png").labels
    assert label.mask.area > 300


@pytest.mark.parametrize("shape", [(48, 64), (48, 64, 3)])
def test_noise_image_is_rejected_as_a_mask(read_files, shape):
    with pytest.raises(InputError, match="holds no masks"):
        read_files({"a/0.png": Image.fromarray(np.random.default_rng(0).integers(0, 256, shape, "u1"))}, "a")


def test_kitti_step_crowds_and_void_are_ignore_regions(read_files):
    files = {"a/0.png": render_objects([11, 1, 2], [13, 0, 0]), "a/1.png": render_objects([255, 0, 0], [10, 0, 0])}
    file = read_files(files, "a")
    assert [label[:3] for label in file.labels] == [(0, "pedestrian", 258), (0, "ignore", None), (1, "ignore", None)]
    assert compute_union([label.mask for label in file.labels[1:]]) == Mask.from_pixels(FIRST_OBJECT | SECOND_OBJECT)
    assert file.unread == {"region of a class without instances": 1}
