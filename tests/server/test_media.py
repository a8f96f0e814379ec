"""Import and export of high-bit-depth frames, TIFF stacks and anamorphic video."""

import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from harness.synthetic_videos import render_numbered_frame
from maskloop.api import InputError
from maskloop_server.db.queries import get_referenced_keys
from maskloop_server.exports.schemas import ExportOptions
from maskloop_server.exports.service import export_to_directory
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

CASES_DIRECTORY = Path(__file__).parents[1] / "cases"
THERMAL_DIRECTORY = CASES_DIRECTORY / "deep-frames" / "thermal14"
on_sqlite = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)


@pytest.fixture
def thermal_request(tmp_path):
    (tmp_path / "boxes.txt").write_text("".join(f"{frame},1,5,9,8,10,1,1,1\n" for frame in (1, 2, 3)))
    return ImportRequest("thermal", "0017", THERMAL_DIRECTORY, tmp_path / "boxes.txt")


@on_sqlite
@pytest.mark.parametrize("format", ["kitti-mots", "mot", "cvat", "kitti-tracking"])
def test_originals_are_exported_and_not_reimported_as_a_second_sequence(app_context, tmp_path, thermal_request, format):
    report = import_sequence(app_context, thermal_request)
    assert "display range is 7700 (black) to 7919 (white)" in report.notes[0]
    export_to_directory(app_context, report.project_id, tmp_path / "out", ExportOptions(format=format))
    originals = sorted((tmp_path / "out/originals/0017").iterdir())
    assert [path.read_bytes() for path in originals] == [
        path.read_bytes() for path in sorted(THERMAL_DIRECTORY.iterdir())
    ]
    frames = {path.stem for path in (tmp_path / "out").rglob("*.png") if Image.open(path).mode == "RGB"}
    assert frames == {path.stem for path in originals}
    reimport_report = import_sequence(app_context, ImportRequest("again", frames=tmp_path / "out"))
    assert (reimport_report.sequence_count, reimport_report.sequence, reimport_report.frames) == (1, "0017", 3)
    originals_report = import_sequence(
        app_context, ImportRequest("deep", frames=tmp_path / "out/originals", labels=tmp_path / "out")
    )
    assert (originals_report.sequence, originals_report.boxes) == ("0017", reimport_report.boxes)


@on_sqlite
def test_an_ordinary_directory_named_originals_is_imported_as_media(app_context, tmp_path):
    shutil.copytree(THERMAL_DIRECTORY, tmp_path / "set/originals/night")
    assert import_sequence(app_context, ImportRequest("thermal", frames=tmp_path / "set")).sequence == "night"


def test_originals_are_stored_once_required_by_backups_and_deleted_with_their_sequence(
    app_context, client, thermal_request
):
    report = import_sequence(app_context, thermal_request)
    import_sequence(app_context, thermal_request)
    (directory,) = app_context.get_local_path("originals").iterdir()
    with app_context.begin_transaction() as session:
        assert f"originals/{directory.name}" in get_referenced_keys(session)
    client.delete(f"/api/sequences/{report.sequence_id}?confirm=0017").raise_for_status()
    assert not directory.exists()


@on_sqlite
def test_anamorphic_video_keeps_its_coded_pixels_and_its_pixel_aspect(app_context, client, tmp_path):
    report = import_sequence(app_context, ImportRequest("wide", frames=CASES_DIRECTORY / "anamorphic" / "wide.mp4"))
    assert "pixel aspect 2:1" in report.notes[0]
    sequence = client.get(f"/api/sequences/{report.sequence_id}").json()
    assert (sequence["width"], sequence["height"], sequence["pixel_aspect"]) == (72, 96, 2)
    export_to_directory(app_context, report.project_id, tmp_path / "out", ExportOptions(format="mp4"))
    with av.open(tmp_path / "out/wide.mp4") as preview:
        stream = preview.streams.video[0]
        assert (stream.cctx.width, stream.cctx.height, float(stream.sample_aspect_ratio)) == (72, 96, 2)


@on_sqlite
def test_labels_of_a_stack_must_name_its_pages(app_context, tmp_path):
    first_page, *other_pages = (Image.fromarray(render_numbered_frame(number)) for number in range(3))
    first_page.save(tmp_path / "stack.tif", save_all=True, append_images=other_pages)
    (tmp_path / "masks").mkdir()
    mask = Image.fromarray(np.pad(np.full((8, 8), 1001, np.uint16), ((20, 20), (28, 28))))
    mask.save(tmp_path / "masks/0.png")
    request = ImportRequest("cells", frames=tmp_path / "stack.tif", masks=tmp_path / "masks")
    assert import_sequence(app_context, request, dry_run=True).sequences[0].frames == 3
    with pytest.raises(InputError, match="labels 1 image files, but they hold 3 pages"):
        import_sequence(app_context, request)
    for number in (1, 2):
        mask.save(tmp_path / f"masks/{number}.png")
    report = import_sequence(app_context, request)
    assert (report.sequence, report.frames, report.masks) == ("stack", 3, 3)
