"""Tests the import of videos, archives and entire datasets."""

import shutil

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from harness.label_clips import MASK_FORMATS, build_clip, build_dataset, build_street_clip, collect_masks
from harness.synthetic_videos import decode_frame_number, write_video
from maskloop.api import InputError, Sampling, read_dataset, write_dataset
from maskloop.media.image_io import read_frame
from maskloop_server.annotations.sequences import fetch_frame_path
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.exports.schemas import ExportOptions
from maskloop_server.exports.service import export_to_directory
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

pytestmark = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)


def fetch_shapes(app_context):
    with app_context.begin_transaction() as session:
        query = select(Track.number, Shape.frame, Shape.x0, Shape.rle, Shape.version).join(Track)
        return session.execute(query.order_by(Track.id, Shape.frame)).all()


def export_and_read(app_context, report, directory, **options):
    export_to_directory(app_context, report.project_id, directory, ExportOptions(**options))
    return read_dataset(directory).clips


def test_zip_import_of_every_format_is_idempotent_and_round_trips(app_context, tmp_path):
    clips = build_street_clip(tmp_path), build_street_clip(tmp_path, name="b", first_frame=1)
    for format in MASK_FORMATS:
        write_dataset(build_dataset(*clips), tmp_path / format, format, ignored_frames="keep")
        shutil.make_archive(tmp_path / format, "zip", tmp_path / format)
        request = ImportRequest(format, frames=tmp_path / f"{format}.zip")
        report, previous_shapes = import_sequence(app_context, request), fetch_shapes(app_context)
        assert (report.sequence_count, report.masks, report.skipped, report.notes) == (2, 12, {}, []), format
        assert (import_sequence(app_context, request), fetch_shapes(app_context)) == (report, previous_shapes)
        assert list(map(collect_masks, export_and_read(app_context, report, tmp_path / f"{format}-again"))) == list(
            map(collect_masks, clips)
        )


def test_api_storage_and_export_use_the_same_frame_numbers(app_context, client, tmp_path):
    timestamps = [0, 1, 2, 9, 10, 30, 31, 32, 33]
    video = write_video(
        tmp_path / "a.mp4", timestamps, configure_stream=lambda stream: stream.set_display_rotation(-90)
    )
    (tmp_path / "gt.txt").write_text("".join(f"{index + 1},7,{index + 1},1,5,60,1,1,1\n" for index in range(9)))
    report = import_sequence(
        app_context, ImportRequest("p", None, video, tmp_path / "gt.txt", sampling=Sampling(2, 7, 2))
    )
    assert (report.sequence, report.skipped) == ("a", {"in frames that were left out": 6})
    assert [shape[:3] for shape in fetch_shapes(app_context)] == [(7, 2, 2), (7, 4, 4), (7, 6, 6)]
    previous_shapes = fetch_shapes(app_context)
    import_sequence(app_context, ImportRequest("p", "a", boxes=tmp_path / "gt.txt"))
    export_and_read(app_context, report, tmp_path / "mot", format="mot")
    import_sequence(app_context, ImportRequest("p", boxes=tmp_path / "mot"))
    assert fetch_shapes(app_context) == previous_shapes

    export_and_read(app_context, report, tmp_path / "out")
    with app_context.begin_transaction() as session:
        stored_path = fetch_frame_path(app_context, session.get(Sequence, 1), session.get(Frame, (1, 4)))
    exported_paths = tmp_path / "out/images/a/000004.jpg", tmp_path / "mot/a/img1/000002.jpg"
    assert {path.read_bytes() for path in (stored_path, *exported_paths)} == {
        client.get("/api/sequences/1/frames/4/image").content
    }
    assert (read_frame(stored_path).shape, decode_frame_number(np.rot90(read_frame(stored_path)))) == ((64, 48, 3), 4)


def test_ambiguous_numbering_of_a_trimmed_video_requires_the_sequence_length(app_context, tmp_path):
    import_sequence(app_context, ImportRequest("p", None, write_video(tmp_path / "a.mp4"), sampling=Sampling(first=3)))
    (tmp_path / "gt.txt").write_text("5,7,1,1,5,9\n")
    request = ImportRequest("p", "a", boxes=tmp_path / "gt.txt")
    with pytest.raises(InputError, match="seqLength=9 or seqLength=12"):
        import_sequence(app_context, request)
    for length in (12, 9):
        (tmp_path / "seqinfo.ini").write_text(f"seqLength={length}")
        import_sequence(app_context, request)
    assert [shape.frame for shape in fetch_shapes(app_context)] == [4, 7]


def test_invalid_sequence_aborts_the_entire_import(app_context, tmp_path):
    write_dataset(build_dataset(build_street_clip(tmp_path), build_street_clip(tmp_path, name="b")), tmp_path / "set")
    (tmp_path / "set/images/b/000002.jpg").unlink()
    with pytest.raises(InputError, match=r"b\.txt, line 5: there is no image for frame 2"):
        import_sequence(app_context, ImportRequest("p", frames=tmp_path / "set"))
    assert not [
        *fetch_shapes(app_context),
        *app_context.get_local_path("frames").glob("*"),
        *app_context.get_local_path("scratch").iterdir(),
    ]
    assert import_sequence(app_context, ImportRequest("p", "0001", tmp_path / "set")).masks == 6


def test_explicit_labels_override_discovered_labels(app_context, tmp_path):
    write_dataset(build_dataset(build_street_clip(tmp_path)), tmp_path / "set")
    (tmp_path / "det.txt").write_text("1,-1,3,3,8,8,0.9")
    report = import_sequence(app_context, ImportRequest("p", None, tmp_path / "set", tmp_path / "det.txt"))
    assert (report.masks, report.detections, "Passed over the labels in set" in report.notes[0]) == (0, 1, True)


def test_class_mapping_keeps_tracks_distinct_and_preserves_z_order(app_context, tmp_path):
    Image.new("RGB", (20, 10)).save(tmp_path / "0.png")
    polygons = [("car", 2, "0,0;6,0;6,4;0,4"), ("van", 1, "4,0;9,0;9,4;4,4")]
    tracks = "".join(
        f'<track id="{index}" label="{name}"><polygon frame="0" z_order="{depth}" points="{points}">'
        '<attribute name="track_id">1</attribute></polygon></track>'
        for index, (name, depth, points) in enumerate(polygons)
    )
    size = "<original_size><width>20</width><height>10</height></original_size>"
    (tmp_path / "a.xml").write_text(f"<annotations><meta><job/>{size}</meta>{tracks}</annotations>")
    frames = tmp_path / "frames"
    frames.mkdir()
    (tmp_path / "0.png").rename(frames / "0.png")
    report = import_sequence(
        app_context, ImportRequest("p", "s", frames, masks=tmp_path / "a.xml", class_map={"van": "car"})
    )
    assert report.notes == ["s: van 1 became track 2, as its number was taken"]
    masks = collect_masks(export_and_read(app_context, report, tmp_path / "out")[0])
    assert {key[2]: mask.bounds() for key, mask in masks.items()} == {1: (0, 0, 6, 4), 2: (6, 0, 9, 4)}


def test_frame_with_1000_masks_round_trips(app_context, tmp_path):
    ids = np.arange(1, 1001).reshape(1, 25, 40).repeat(2, 1).repeat(3, 2)
    clip = build_clip(ids, tmp_path, [("car", number) for number in range(1000)])
    write_dataset(build_dataset(clip), tmp_path / "set", "cvat-mots")
    report = import_sequence(app_context, ImportRequest("p", frames=tmp_path / "set"))
    assert collect_masks(export_and_read(app_context, report, tmp_path / "out")[0]) == collect_masks(clip)


def test_third_party_datasets_import_or_raise_input_errors(app_context, data_directory):
    def import_dataset(name):
        return import_sequence(app_context, ImportRequest(name, frames=data_directory / "formats" / name))

    cvat_report = import_dataset("datumaro/cvat_dataset")
    assert (cvat_report.boxes, fetch_shapes(app_context)[0][:3]) == (1, (0, 10, 3))
    assert cvat_report.skipped == {"points": 1, "polyline": 1}
    assert cvat_report.dropped_attributes == {"occluded": 1}
    assert import_dataset("datumaro/mot_dataset").detections == 1
    with pytest.raises(InputError, match="the mask is 5x1, but the frames are 1x5"):
        import_dataset("datumaro/mots_dataset")
    with pytest.raises(InputError, match="no sequence dummy_video; give its footage"):
        import_dataset("mmtracking/demo_cocovid_data")
