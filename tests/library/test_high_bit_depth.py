"""Tests frames of more than 8 bits, and image files that hold several frames."""

from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from harness.synthetic_videos import decode_frame_number, render_numbered_frame
from maskloop.api import InputError, Sampling, extract_frames
from maskloop.media.display_range import compute_display_range, compute_frame_statistics
from maskloop.media.high_bit_depth import read_raw_pixels, save_raw_pixels
from maskloop.media.image_io import read_frame

CASES_DIRECTORY = Path(__file__).parents[1] / "cases" / "deep-frames"
OBJECT_REGION = np.s_[10:20, 20:30]


def make_scene(frame, base=7700, scale=1.0, dtype=np.uint16):
    """Return a (48, 64) noisy gradient with an object whose value rises with `frame`."""
    values = np.linspace(0, 100, 64) + np.random.default_rng(frame).normal(0, 2, (48, 64))
    values[OBJECT_REGION] = 150 + 20 * frame
    return (base + scale * values).astype(dtype)


def extract_and_read_frames(source, directory, *options):
    extracted_frames = extract_frames(source, directory, *options)
    return extracted_frames, {number: read_frame(directory / name) for number, name in extracted_frames.files.items()}


def read_originals(directory):
    return [read_raw_pixels(path) for path in sorted((directory / "originals").iterdir())]


def assert_content_is_kept(frames):
    object_levels = [int(pixels[15, 25].mean()) for pixels in frames.values()]
    assert (np.diff(object_levels) > 10).all() and object_levels[0] > frames[0][30:].max() + 20
    assert np.ptp([pixels[30:].mean() for pixels in frames.values()]) < 2  # One range for all frames.
    assert len(np.unique(frames[0])) > 60


@pytest.mark.parametrize("name", ["thermal14", "centikelvin", "celsius"])
def test_thermal_frames_show_their_warm_object(tmp_path, name):
    extracted_frames, frames = extract_and_read_frames(CASES_DIRECTORY / name, tmp_path / "out")
    for (number, pixels), source in zip(frames.items(), sorted((CASES_DIRECTORY / name).iterdir()), strict=True):
        values = read_raw_pixels(source)
        is_warm = values > (float(values.min()) + float(values.max())) / 2
        assert pixels[is_warm].min() > pixels[~is_warm].max() + 100
        assert (tmp_path / "out/originals" / f"{number:06d}{source.suffix}").read_bytes() == source.read_bytes()
    assert f"{extracted_frames.display_range.low:.7g} (black)" in extracted_frames.notes[0]


@pytest.mark.parametrize(
    ("dtype", "base", "scale", "channel_count"),
    [
        (np.uint16, 100, 3, 1),
        (np.uint16, 2000, 5, 3),
        (np.int16, -900, 2, 1),
        (np.int32, 1_000_000, 50, 1),
        (np.float32, -0.002, 1e-5, 1),
        (np.float32, 20, 0.1, 3),
        (np.float64, 293, 0.05, 1),
    ],
)
def test_every_pixel_type_keeps_its_content_and_its_originals(tmp_path, dtype, base, scale, channel_count):
    (tmp_path / "in").mkdir()
    scenes = [make_scene(frame, base, scale, dtype) for frame in range(3)]
    if channel_count == 3:
        scenes = [np.dstack([scene + dtype(2 * scale), scene, scene]) for scene in scenes]
    for frame, scene in enumerate(scenes):
        save_raw_pixels(scene, frame, tmp_path / "in")
    _, frames = extract_and_read_frames(tmp_path / "in", tmp_path / "out")
    assert_content_is_kept(frames)
    assert (frames[0][..., 0].mean() > frames[0][..., 2].mean()) == (channel_count == 3)
    assert np.array_equal(read_originals(tmp_path / "out"), scenes)


@pytest.mark.parametrize(
    ("region", "value", "dtype"),
    [
        (np.s_[3, 3], 60000, np.uint16),
        (np.s_[3, 3], 12, np.uint16),
        (np.s_[:6], 0, np.uint16),
        (np.s_[:6], 65535, np.uint16),
        (np.s_[:6], np.nan, np.float32),
        (np.s_[:6], -np.inf, np.float32),
        (np.s_[:6], -9999, np.float32),
        (np.s_[:3, :4], 50000, np.uint16),
    ],
)
def test_outliers_and_missing_data_do_not_reduce_contrast(region, value, dtype):
    scenes = [make_scene(frame, dtype=dtype) for frame in range(3)]
    for scene in scenes:
        scene[region] = value
    display_range = compute_display_range(compute_frame_statistics(scene, 3) for scene in scenes)
    display_pixels = display_range.to_uint8(scenes[0])
    assert (
        len(np.unique(display_pixels[30:])) > 24
        and display_pixels[OBJECT_REGION].min() > display_pixels[30:].max() + 10
    )


def test_a_small_object_in_one_frame_of_many_is_not_clipped():
    scenes = [np.random.default_rng(frame).normal(7700, 4, (48, 64)).astype(np.uint16) for frame in range(200)]
    scenes[77][5:9, 5:9], scenes[77][20:24, 5:9] = 7900, 8000
    display_pixels = compute_display_range(compute_frame_statistics(scene, 200) for scene in scenes).to_uint8(
        scenes[77]
    )
    assert display_pixels[40:].max() + 100 < display_pixels[6, 6] < display_pixels[21, 6] - 50


def test_constant_frames_are_scaled_by_their_type(tmp_path):
    Image.fromarray(np.full((2, 2), 0x4040, np.uint16)).save(tmp_path / "deep.png")
    assert (extract_and_read_frames(tmp_path / "deep.png", tmp_path / "out")[1][0] == 0x40).all()


@pytest.mark.parametrize("channel_count", [1, 3])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_originals_are_upright_like_their_frames(tmp_path, suffix, channel_count):
    scene, path, exif = make_scene(0), tmp_path / f"turned{suffix}", Image.Exif()
    exif[0x0112] = 6
    if channel_count == 1:
        Image.fromarray(scene).save(path, exif=exif)
    else:
        scene, path = np.dstack([scene] * 3), path.with_suffix(".png")
        metadata = [np.frombuffer(exif.tobytes()[6:], np.uint8)]
        cv2.imwriteWithMetadata(str(path), scene, [cv2.IMAGE_METADATA_EXIF], metadata)
    extracted_frames, frames = extract_and_read_frames(path, tmp_path / "out")
    assert (extracted_frames.height, extracted_frames.width) == frames[0].shape[:2] == (64, 48)
    assert np.array_equal(read_originals(tmp_path / "out"), [np.rot90(scene, -1)])


@pytest.mark.parametrize("pixel_format", ["gray16le", "gray12le", "gbrp12le"])
def test_high_bit_depth_video_keeps_its_content_and_its_originals(tmp_path, pixel_format):
    scenes = [make_scene(frame, base=2000) for frame in range(3)]
    if pixel_format.startswith("gbr"):
        scenes = [np.dstack([scene + 2, scene + 1, scene]) for scene in scenes]
    with av.open(str(tmp_path / "thermal.mkv"), "w") as video:
        stream = video.add_stream("ffv1", 25)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = 48, 64, pixel_format
        for scene in scenes:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(scene, pixel_format)))
        video.mux(stream.encode())
    assert_content_is_kept(extract_and_read_frames(tmp_path / "thermal.mkv", tmp_path / "out")[1])
    assert np.array_equal(read_originals(tmp_path / "out"), scenes)


def save_stack(path, arrays, **options):
    path.parent.mkdir(exist_ok=True)
    first_page, *other_pages = map(Image.fromarray, arrays)
    first_page.save(path, save_all=True, append_images=other_pages, **options)
    return path


@pytest.mark.parametrize("is_directory", [False, True])
@pytest.mark.parametrize("name", ["stack7.tif", "animation.png", "animation.webp"])
def test_every_page_is_a_frame(tmp_path, name, is_directory):
    path = save_stack(tmp_path / "in" / name, map(render_numbered_frame, range(9)), lossless=True)
    extracted_frames, frames = extract_and_read_frames(
        path.parent if is_directory else path, tmp_path / "out", Sampling(first=1, every=3)
    )
    assert list(frames) == [decode_frame_number(pixels) for pixels in frames.values()] == [1, 4, 7]
    assert (extracted_frames.source_frames, extracted_frames.display_range) == (list(range(9)), None)


def test_pages_of_several_16_bit_stacks_are_concatenated(tmp_path):
    scenes = [make_scene(frame) for frame in range(5)]
    save_stack(tmp_path / "in/part_10.tif", scenes[3:], compression="tiff_lzw")
    save_stack(tmp_path / "in/part_9.tif", scenes[:3])
    extracted_frames, frames = extract_and_read_frames(tmp_path / "in", tmp_path / "out")
    assert_content_is_kept(frames)
    assert np.array_equal(read_originals(tmp_path / "out"), scenes) and "all 2 files" in extracted_frames.notes[0]


def test_16_bit_color_stack_keeps_every_page(tmp_path):
    scenes = [np.dstack([make_scene(frame) + 3, make_scene(frame), make_scene(frame)]) for frame in range(3)]
    cv2.imwritemulti(str(tmp_path / "stack.tif"), [scene[..., ::-1] for scene in scenes])
    extract_and_read_frames(tmp_path / "stack.tif", tmp_path / "out")
    assert np.array_equal(read_originals(tmp_path / "out"), scenes)


def test_thumbnail_page_is_skipped(tmp_path):
    (tmp_path / "in").mkdir()
    thumbnail = Image.fromarray(render_numbered_frame(0, 12, 16))
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    for number in (4, 6):
        Image.fromarray(render_numbered_frame(number)).save(
            tmp_path / f"in/{number}.tif", save_all=True, append_images=[thumbnail]
        )
    frames = extract_and_read_frames(tmp_path / "in", tmp_path / "out")[1]
    assert list(frames) == [decode_frame_number(pixels) for pixels in frames.values()] == [4, 6]


@pytest.mark.parametrize("kept_fraction", [0.4, 0.6, 0.95])
def test_truncated_stack_is_rejected(tmp_path, kept_fraction):
    path = save_stack(tmp_path / "stack.tif", map(make_scene, range(4)))
    path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    with pytest.raises(InputError, match=r"stack\.tif.* is damaged"):
        extract_and_read_frames(path, tmp_path / "out")


def test_pages_of_different_sizes_are_rejected(tmp_path):
    path = save_stack(tmp_path / "stack.tif", [render_numbered_frame(0), render_numbered_frame(1, 24, 32)])
    with pytest.raises(InputError, match=r"stack\.tif, page 2 is 32x24, but stack\.tif, page 1 is 64x48"):
        extract_and_read_frames(path, tmp_path / "out")
