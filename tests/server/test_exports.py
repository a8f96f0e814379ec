"""Tests of project exports and their routes."""

import io
from zipfile import ZipFile

import pytest
from sqlalchemy import update

from harness.label_clips import collect_masks
from harness.synthetic_scene import make_box_mask
from harness.synthetic_videos import write_video
from harness.trackeval_baseline import compute_trackeval_scores
from harness.uploads import get_job_result
from maskloop.api import IGNORE, InputError, read_dataset
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.exports.schemas import ExportOptions
from maskloop_server.exports.service import export_to_directory
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

on_sqlite = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)


def add_sequence(scene, tmp_path, name, **columns):
    request = ImportRequest("", name, tmp_path / "frames", tmp_path / "boxes.txt", project_id=scene.project_id)
    sequence_id = import_sequence(scene.app_context, request).sequence_id
    with scene.app_context.begin_transaction() as session:
        session.execute(update(Sequence).filter_by(id=sequence_id).values(name=name, **columns))


def test_an_export_is_a_consistent_snapshot_and_blocks_no_edit(scene, tmp_path):
    add_sequence(scene, tmp_path, "first", split="val")
    add_sequence(scene, tmp_path, "old", archived=True)
    edits = []

    def edit_during_export(status, completed_count, total):
        edits.append(edits or scene.draw_mask(1, 1, make_box_mask(0, 0, 5, 5)))

    report = export_to_directory(scene.app_context, scene.project_id, tmp_path / "out", progress=edit_during_export)
    first, street = read_dataset(tmp_path / "out").clips
    assert (collect_masks(street)[0, "car", 1], scene.get_mask(1, 1)) == (
        make_box_mask(10, 20, 70, 60),
        make_box_mask(0, 0, 5, 5),
    )
    assert [(clip.name, clip.split) for clip in (first, street)] == [("first", "val"), ("street", "train")]
    assert (report.sequences, report.val_sequences, report.masks, report.missing) == (2, 1, 36, 36)


@on_sqlite
def test_an_export_without_images_still_lists_their_file_names(app_context, tmp_path):
    video = write_video(tmp_path / "a.mkv", range(2), "ffv1", "bgr0")
    (tmp_path / "empty.txt").touch()
    project_id = import_sequence(
        app_context, ImportRequest("p", frames=video, labels=tmp_path / "empty.txt")
    ).project_id
    export_to_directory(app_context, project_id, tmp_path / "out", ExportOptions(format="coco", images=False))
    assert "a/000001.png" in (tmp_path / "out/annotations/instances_train.json").read_text()
    assert not list((tmp_path / "out").rglob("*.png"))


@on_sqlite
def test_an_unlabeled_sequence_is_omitted_but_a_labeled_empty_one_is_exported(scene, tmp_path):
    (tmp_path / "nothing.txt").touch()
    for name, labels in (("raw", None), ("empty", tmp_path / "nothing.txt")):
        import_sequence(
            scene.app_context, ImportRequest("", name, tmp_path / "frames", labels, project_id=scene.project_id)
        )
    with scene.app_context.begin_transaction() as session:
        session.execute(update(Shape).values(box_origin="tracked", x0=0))
    report = export_to_directory(scene.app_context, scene.project_id, tmp_path / "out")
    assert [clip.name for clip in read_dataset(tmp_path / "out").clips] == ["empty", "street"]
    assert (report.notes, report.not_held) == (["Left out, with no labelled frames: raw."], {})


@on_sqlite
def test_masks_outside_the_scope_become_ignore_regions(scene, tmp_path):
    def export_scope(scope):
        report = export_to_directory(scene.app_context, scene.project_id, tmp_path / scope, ExportOptions(scope=scope))
        return report, collect_masks(read_dataset(tmp_path / scope).clips[0])

    with pytest.raises(InputError, match="no approved work"):
        export_scope("approved")
    add_sequence(scene, tmp_path, "untouched")
    scene.draw_mask(1, 1, make_box_mask(10, 20, 90, 60))
    report, masks = export_scope("checked")
    assert (report.sequences, report.masks, report.withheld) == (1, 1, 35)
    assert masks[0, IGNORE, None] == make_box_mask(90, 20, 120, 60) | make_box_mask(140, 10, 160, 70)
    with scene.app_context.begin_transaction() as session:
        session.execute(update(Track).filter_by(id=scene.get_track_id(10)).values(state="approved"))
    report, masks = export_scope("approved")
    assert ({key[1:] for key in masks}, report.masks) == ({("pedestrian", 10), (IGNORE, None)}, 12)


@on_sqlite
def test_two_masks_and_an_ignore_region_that_share_pixels_load_in_trackeval(scene, tmp_path):
    scene.draw_mask(1, 2, make_box_mask(10, 20, 100, 60))
    scene.apply_edit("set_ignore", frame=2, rle=make_box_mask(0, 0, 200, 30).rle, base_version=0)
    export_to_directory(scene.app_context, scene.project_id, tmp_path / "out")
    text_directory = tmp_path / "out/instances_txt"
    assert compute_trackeval_scores(text_directory, text_directory, {"street": 13})["car"]["TP"] == 24


def test_only_leads_create_download_and_delete_exports(scene, client_factory):
    app_context, api, exports_url = scene.app_context, scene.api, f"/api/projects/{scene.project_id}/exports"
    export_id = get_job_result(app_context, api, api.post(exports_url, json={"format": "mot", "images": False}))[
        "export_id"
    ]
    (stored_export,) = api.get(exports_url).json()
    assert (
        stored_export["options"]["format"],
        stored_export["report"]["boxes"],
        stored_export["report"]["not_held"],
    ) == (
        "mot",
        36,
        {"masks": 36},
    )
    download = api.get(f"/api/exports/{export_id}/download").content
    with ZipFile(io.BytesIO(download)) as archive:
        assert len(download) == stored_export["size"] and not any("img1" in name for name in archive.namelist())
        assert {row.split(b",")[1] for row in archive.read("street/gt/gt.txt").split()} == {b"1", b"7", b"10"}
    reviewer = client_factory("reviewer-1", {scene.project_id: "reviewer"})
    assert (
        reviewer.get(f"/api/exports/{export_id}/download").status_code == reviewer.post(exports_url).status_code == 403
    )
    api.delete(f"/api/exports/{export_id}").raise_for_status()
    assert (api.get(exports_url).json(), list(app_context.get_local_path("exports").iterdir())) == ([], [])
