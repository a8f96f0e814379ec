"""Tests the numbering and the normalization of image files."""

import numpy as np
import pytest
from PIL import Image

from maskloop.errors import InputError
from maskloop.media.image_io import find_frames, read_frame
from maskloop.media.image_normalization import copy_frame

PIXELS = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)


def create_and_number_files(directory, names):
    for name in names:
        (directory / name).touch()
    return {number: path.name for number, path in find_frames(directory).items()}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["10.JPG", "9.png", "._9.png", "Thumbs.db"], {9: "9.png", 10: "10.JPG"}),
        (["img_001.jpg", "IMG_003.jpg"], {1: "img_001.jpg", 3: "IMG_003.jpg"}),
        (["f2_left.png", "f10_left.png", "Folder.jpg"], {2: "f2_left.png", 10: "f10_left.png"}),
        (["0-58.png", "0-59.png", "1-00.png"], {0: "0-58.png", 1: "0-59.png", 2: "1-00.png"}),
        (["b.png", "a.png"], {0: "a.png", 1: "b.png"}),
        (["1700000000999.png", "1700000000001.png"], {0: "1700000000001.png", 1: "1700000000999.png"}),
    ],
)
def test_frame_numbers_are_derived_from_file_names(tmp_path, names, expected):
    assert create_and_number_files(tmp_path, names) == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["1.png", "01.jpg"], "both frame 1"),
        (["1.png", "2.png", "cover.png"], "cover.png"),
        (["1.png", "2.png", "2 (1).png"], r"2 \(1\).png"),
        (["a.txt"], "no images"),
    ],
)
def test_ambiguous_directories_are_rejected(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        create_and_number_files(tmp_path, names)


def test_frames_are_stored_upright_without_exif(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PIXELS).save(tmp_path / "turned.png", exif=exif)
    name, size = copy_frame(tmp_path / "turned.png", 3, tmp_path)
    assert size == (4, 6)
    assert np.array_equal(read_frame(tmp_path / name), np.rot90(PIXELS, -1))
    with Image.open(tmp_path / name) as stored:
        assert not stored.getexif()


@pytest.mark.parametrize("image_format", ["JPEG", "MPO"])
def test_jpeg_is_copied_without_its_color_profile(tmp_path, image_format):
    image, save_options = Image.fromarray(PIXELS), {"save_all": True} if image_format == "MPO" else {}
    image.save(
        tmp_path / "photo.jpg", image_format, icc_profile=bytes(range(256)) * 300, append_images=[image], **save_options
    )
    name, _ = copy_frame(tmp_path / "photo.jpg", 0, tmp_path)
    assert np.array_equal(read_frame(tmp_path / name), read_frame(tmp_path / "photo.jpg"))
    with Image.open(tmp_path / name) as stored:
        assert stored.format == "JPEG" and "icc_profile" not in stored.info


def test_truncated_image_is_rejected(tmp_path, sample):
    (tmp_path / "cut.jpg").write_bytes((sample.frames / "000000.jpg").read_bytes()[:9000])
    with pytest.raises(InputError, match=r"cut\.jpg is damaged"):
        copy_frame(tmp_path / "cut.jpg", 0, tmp_path)
