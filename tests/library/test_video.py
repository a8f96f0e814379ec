"""Tests frame extraction from videos."""

import re
import tracemalloc
from fractions import Fraction
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import av
import numpy as np
import pytest

from harness.synthetic_videos import decode_frame_number, render_numbered_frame, write_video
from maskloop.api import InputError, Sampling, extract_frames
from maskloop.media.frame_extraction import DEFAULT_SAMPLING, stage_frames
from maskloop.media.image_io import read_frame
from maskloop.progress import ignore_progress


@pytest.fixture
def extract_pixels(tmp_path):
    def extract_pixels(video, *options):
        output_directory = Path(mkdtemp(dir=tmp_path))
        extracted_frames = extract_frames(video, output_directory, *options)
        return {number: read_frame(output_directory / name) for number, name in extracted_frames.files.items()}

    return extract_pixels


def are_images_close(actual, expected):
    return actual.shape == expected.shape and np.percentile(np.abs(actual.astype(int) - expected), 85) <= 4


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b-frames.mp4", {}),
        ("variable-rate.mp4", {"timestamps": [0, 1, 2, 9, 10, 30, 31, 32, 33, 70, 71, 72]}),
        ("late-start.ts", {"timestamps": range(100, 112)}),
        ("ten-bits.mkv", {"pixel_format": "yuv420p10le"}),
        ("odd-size.webm", {"codec": "libvpx-vp9", "size": (47, 63)}),
        ("full-range.avi", {"codec": "mjpeg", "pixel_format": "yuvj420p"}),
        ("hd-colours.MOV", {"configure_stream": lambda stream: setattr(stream.cctx, "colorspace", 1)}),
        (
            "wide-pixels.mp4",
            {"configure_stream": lambda stream: setattr(stream.cctx, "sample_aspect_ratio", Fraction(2))},
        ),
    ],
)
def test_every_frame_keeps_its_number_and_its_pixels(tmp_path, extract_pixels, name, options):
    frames = extract_pixels(write_video(tmp_path / name, **options))
    assert list(frames) == [decode_frame_number(pixels) for pixels in frames.values()] == list(range(12))
    assert are_images_close(frames[5], render_numbered_frame(5, *options.get("size", ()))) and are_images_close(
        frames[5][2:10, -10:], render_numbered_frame(5)[2:10, -10:]
    )


def test_hdr_is_tone_mapped_without_clipping_its_highlights(tmp_path, extract_pixels):
    def set_hdr_tags(stream):
        stream.cctx.color_trc, stream.cctx.color_primaries = 18, 9  # HLG and BT.2020, as phones record.

    # `render_numbered_frame` fills frame n with the gray level 20 + 7 * n.
    frames = extract_pixels(
        write_video(tmp_path / "a.mp4", range(30), pixel_format="yuv420p10le", configure_stream=set_hdr_tags)
    )
    gray_levels = [int(pixels[24, 4, 1]) for pixels in frames.values()]
    assert (np.diff(gray_levels) > 0).all() and gray_levels[0] < 20
    assert 140 < gray_levels[24] < 200 < gray_levels[-1] < 255  # 24 is paper white.
    assert frames[0][2, -2, 1] < 15  # BT.2020's red lies outside the BT.709 gamut.


def test_non_utf8_title_is_tolerated(tmp_path, extract_pixels):
    video = write_video(
        tmp_path / "a.avi", configure_stream=lambda stream: stream.container.metadata.update(title="Strasse")
    )
    assert b"Strasse" in video.read_bytes()
    video.write_bytes(video.read_bytes().replace(b"Strasse", "Straße ".encode("latin-1")))
    assert len(extract_pixels(video)) == 12


def test_a_lossless_video_stays_lossless(tmp_path, extract_pixels):
    assert np.array_equal(
        extract_pixels(write_video(tmp_path / "a.mkv", codec="ffv1", pixel_format="bgr0"))[3], render_numbered_frame(3)
    )


@pytest.mark.parametrize(("quarter_turns", "is_mirrored"), [(1, False), (2, False), (3, False), (0, True), (1, True)])
def test_display_rotation_is_applied(tmp_path, extract_pixels, quarter_turns, is_mirrored):
    video = write_video(
        tmp_path / "a.mp4",
        configure_stream=lambda stream: stream.set_display_rotation(90 * quarter_turns, hflip=is_mirrored),
    )
    assert are_images_close(
        extract_pixels(video)[2], np.rot90(render_numbered_frame(2), quarter_turns)[:, :: -1 if is_mirrored else 1]
    )


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path, extract_pixels):
    frames = extract_pixels(write_video(tmp_path / "a.mp4", timestamps=range(-3, 9)))
    assert {number: decode_frame_number(pixels) for number, pixels in frames.items()} == {
        number: number + 3 for number in range(9)
    }


def test_stream_starting_between_keyframes_is_numbered_from_the_next_keyframe(tmp_path, extract_pixels):
    keyframe_options = {"x264-params": "keyint=10:scenecut=0"}
    video = write_video(
        tmp_path / "a.ts", range(30), configure_stream=lambda stream: setattr(stream.cctx, "options", keyframe_options)
    )
    video.write_bytes(video.read_bytes()[188 * 14 :])
    assert {number: decode_frame_number(pixels) for number, pixels in extract_pixels(video).items()} == {
        number: number + 10 for number in range(20)
    }


def test_trimmed_and_sampled_frames_keep_their_numbers(tmp_path, extract_pixels):
    frames = extract_pixels(write_video(tmp_path / "a.mp4"), Sampling(first=2, last=9, every=3))
    assert list(frames) == [decode_frame_number(pixels) for pixels in frames.values()] == [2, 5, 8]


def test_truncated_empty_and_non_video_files_are_rejected(tmp_path, extract_pixels):
    original_bytes = write_video(tmp_path / "a.mp4", movflags="+faststart").read_bytes()
    files = {
        "cut.mp4": original_bytes[:-60],
        "text.mp4": b"hello",
        "list.mp4": b"ffconcat version 1.0\nfile a.mp4\n",
        "none.mp4": b"",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"{name} is (empty|damaged or cut off|damaged or is not a video)"):
            extract_pixels(tmp_path / name)
    with pytest.raises(InputError, match="has 12 frames, and none"):
        extract_pixels(tmp_path / "a.mp4", Sampling(first=12))


@pytest.mark.parametrize("is_truncated", [True, False], ids=["cut off", "with a hole"])
@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_damage_skipped_by_ffmpeg_is_rejected_with_the_last_intact_frame(tmp_path, extract_pixels, name, is_truncated):
    video = write_video(tmp_path / name, range(600), "mjpeg", "yuvj420p")
    original_bytes = video.read_bytes()
    middle_offset = len(original_bytes) // 2
    video.write_bytes(
        original_bytes[:middle_offset] + (b"" if is_truncated else bytes(3000) + original_bytes[middle_offset + 3000 :])
    )
    with pytest.raises(InputError, match=r"damaged or cut off near frame 2\d\d") as error_info:
        extract_pixels(video)
    last_intact_frame = int(str(error_info.value).split()[-1])
    assert list(map(decode_frame_number, extract_pixels(video, Sampling(last=last_intact_frame)).values())) == [
        number % 30 for number in range(last_intact_frame + 1)
    ]


@pytest.mark.parametrize("has_index", [True, False], ids=["with its index", "without"])
@pytest.mark.parametrize("frame", [0, 20])
def test_avi_with_a_lost_frame_is_rejected(tmp_path, extract_pixels, frame, has_index):
    video = write_video(tmp_path / "a.avi", range(28), "mjpeg", "yuvj420p")
    original_bytes = video.read_bytes()
    start = list(re.finditer(b"00dc....\xff\xd8", original_bytes, re.DOTALL))[frame].start() - 4
    video.write_bytes(
        original_bytes[:start]
        + bytes(64)
        + original_bytes[start + 64 : None if has_index else original_bytes.rindex(b"idx1")]
    )
    with pytest.raises(InputError, match="damaged or cut off"):
        extract_pixels(video)


def test_avi_with_empty_frames_or_unknown_length_is_accepted(tmp_path, extract_pixels):
    sparse_video = write_video(tmp_path / "gappy.avi", [0, 1, 5, 6, 9], "mjpeg", "yuvj420p")
    with (
        av.open(sparse_video) as source,
        (tmp_path / "piped.avi").open("wb") as file,
        av.open(SimpleNamespace(write=file.write), "w", "avi") as piped_container,
    ):
        piped_container.add_stream_from_template(source.streams.video[0])
        piped_container.mux([packet for packet in source.demux() if packet.size])
    for name in ("gappy.avi", "piped.avi"):
        assert list(map(decode_frame_number, extract_pixels(tmp_path / name).values())) == list(range(5))


def test_nonempty_output_directory_is_rejected_and_unchanged(tmp_path):
    video, output_directory = write_video(tmp_path / "a.mp4"), tmp_path / "frames"
    output_directory.mkdir()
    (output_directory / ".notes").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        extract_frames(video, output_directory)
    assert [path.read_text() for path in output_directory.iterdir()] == ["mine"]


def test_extraction_of_10000_frames_resumes_with_bounded_memory(tmp_path):
    video, output_directory = write_video(tmp_path / "a.mp4", range(10_000), "mpeg4"), tmp_path / "frames"

    def interrupt_extraction(status, completed_count, total_count):
        if completed_count == 9000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stage_frames(video, output_directory, DEFAULT_SAMPLING, interrupt_extraction)
    modification_times = {path: path.stat().st_mtime_ns for path in output_directory.iterdir()}
    tracemalloc.start()
    extracted_frames = stage_frames(video, output_directory, DEFAULT_SAMPLING, ignore_progress)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(modification_times) > 8900 and all(
        path.stat().st_mtime_ns == modification_time for path, modification_time in modification_times.items()
    )
    assert (
        list(extracted_frames.files),
        decode_frame_number(read_frame(output_directory / extracted_frames.files[9999])),
    ) == (
        list(range(10_000)),
        9999 % 30,
    )
    assert peak_bytes < 10_000 * 500  # Enough for the file names, but not for 9,216 bytes of pixels per frame.


@pytest.mark.parametrize(
    ("size", "tag", "matrix"), [((720, 1280), 2, "itu709"), ((576, 720), 2, "itu601"), ((720, 1280), 6, "itu601")]
)
def test_untagged_video_uses_the_color_matrix_for_its_size(tmp_path, extract_pixels, size, tag, matrix):
    with av.open(str(tmp_path / "a.mp4"), "w") as video:
        stream = video.add_stream("h264", 25)
        stream.cctx.height, stream.cctx.width, stream.cctx.colorspace = *size, tag
        frame = av.VideoFrame.from_ndarray(render_numbered_frame(0, *size), "rgb24").reformat(
            format="yuv420p", dst_colorspace=matrix
        )
        frame.colorspace = tag
        video.mux([*stream.encode(frame), *stream.encode()])
    assert extract_pixels(tmp_path / "a.mp4")[0][20, -20].tolist() == pytest.approx((220, 30, 30), abs=4)


def set_pixel_aspect(aspect, rotation=0):
    def configure_stream(stream):
        stream.cctx.sample_aspect_ratio = Fraction(aspect)
        stream.set_display_rotation(rotation)

    return configure_stream


@pytest.mark.parametrize(
    ("size", "aspect", "content_width"), [((96, 64), 1, 32), ((96, 128), 1, 64), ((48, 32), 2, 64)], ids=str
)
def test_a_video_that_changes_size_is_not_stretched(tmp_path, size, aspect, content_width):
    first = write_video(tmp_path / "first.h264", range(6))
    second = write_video(tmp_path / "second.h264", range(6), size=size, configure_stream=set_pixel_aspect(aspect))
    (tmp_path / "both.h264").write_bytes(first.read_bytes() + second.read_bytes())
    extracted_frames = extract_frames(tmp_path / "both.h264", tmp_path / "all")
    margin = (64 - content_width) // 2
    expected = np.pad(render_numbered_frame(3, 48, content_width), ((0, 0), (margin, margin), (0, 0)))
    assert are_images_close(read_frame(tmp_path / "all" / extracted_frames.files[9]), expected)
    assert f"changes size at frame 6, to {size[1]}x{size[0]}" in extracted_frames.notes[0]
    second_part = extract_frames(tmp_path / "both.h264", tmp_path / "rest", Sampling(first=6))
    assert (second_part.height, second_part.width, second_part.pixel_aspect) == (*size, aspect)


@pytest.mark.parametrize(("rotation", "expected"), [(0, 2), (90, 0.5)])
def test_the_pixel_aspect_is_that_of_the_upright_frame(tmp_path, rotation, expected):
    video = write_video(tmp_path / "a.mp4", configure_stream=set_pixel_aspect(2, rotation))
    assert extract_frames(video, tmp_path / "frames").pixel_aspect == expected
