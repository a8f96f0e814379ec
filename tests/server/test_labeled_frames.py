"""Tests of which frames count as labeled, and that exports and training use only those."""

import json

import pytest
from PIL import Image

from harness.synthetic_scene import HEIGHT, WIDTH, make_box_mask
from maskloop.api import Box, InputError, read_dataset
from maskloop_server.db.models.prelabels import PrelabelRun
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.exports.schemas import ExportOptions
from maskloop_server.exports.service import export_to_directory
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence
from maskloop_server.prelabels.service import ProposedShape, ProposedTrack, record_run_progress, store_tracks, undo_run
from maskloop_workers.loaders.training_data import load_labeled_clips


@pytest.fixture
def unlabeled_scene(scene, tmp_path):
    """The scene, switched to an unlabeled sequence of frames 1 to 12 in a separate project."""
    report = import_sequence(scene.app_context, ImportRequest("raw", "street", tmp_path / "frames"))
    scene.id, scene.project_id = report.sequence_id, report.project_id
    scene.classes = {entry["name"]: entry["id"] for entry in scene.get_json("")["project"]["classes"]}
    return scene


def export_frames(scene, output_directory):
    export_to_directory(scene.app_context, scene.project_id, output_directory)
    return [int(path.stem) for path in sorted((output_directory / "instances/street").glob("*.png"))]


def mark_range(scene, first, last, labeled):
    body = {"first": first, "last": last, "labeled": labeled}
    return scene.api.patch(f"/api/sequences/{scene.id}/labeled-ranges", json=body)


def import_every_fourth_frame(scene, tmp_path):
    images = [{"id": frame, "file_name": f"{frame:06d}.png", "width": WIDTH, "height": HEIGHT} for frame in (1, 5, 9)]
    geometry = {"category_id": 1, "track_id": 1, "segmentation": make_box_mask(10, 10, 30, 30).to_coco()}
    annotations = [geometry | {"id": frame, "image_id": frame} for frame in (1, 5)]
    document = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "car"}]}
    (tmp_path / "sparse.json").write_text(json.dumps(document))
    import_sequence(scene.app_context, ImportRequest("raw", "street", labels=tmp_path / "sparse.json"))


def test_an_edit_labels_its_tracks_frame_range_until_it_is_undone(unlabeled_scene, tmp_path):
    unlabeled_scene.apply_edit(
        "add_track", class_id=unlabeled_scene.classes["car"], frame=3, rle=make_box_mask(10, 10, 30, 30).rle
    )
    edit_key = unlabeled_scene.apply_edit("set_box", 1, frame=6, box=[20, 10, 40, 30])
    assert (unlabeled_scene.get_json("/labeled-ranges"), export_frames(unlabeled_scene, tmp_path / "out")) == (
        [[3, 6]],
        [3, 4, 5, 6],
    )
    unlabeled_scene.revert_edit(edit_key)
    assert unlabeled_scene.get_json("/labeled-ranges") == [[3, 3]]


def test_a_file_labels_only_its_listed_images_and_its_tracks_do_not_label_the_gaps(unlabeled_scene, tmp_path):
    import_every_fourth_frame(unlabeled_scene, tmp_path)
    assert export_frames(unlabeled_scene, tmp_path / "out") == [1, 5, 9]
    unlabeled_scene.apply_edit("add_track", class_id=unlabeled_scene.classes["car"], frame=2, box=[100, 10, 140, 30])
    unlabeled_scene.apply_edit("set_box", 2, frame=7, box=[100, 10, 140, 30])
    assert unlabeled_scene.get_json("/labeled-ranges") == [[1, 1], [5, 7], [9, 9]]


def test_a_prelabel_run_labels_its_completed_frames_until_it_is_undone(unlabeled_scene, tmp_path):
    with unlabeled_scene.app_context.begin_transaction() as session:
        session.add(run := PrelabelRun(project_id=unlabeled_scene.project_id, source="detector"))
        session.flush()
        sequence, shape = (
            session.get(Sequence, unlabeled_scene.id),
            ProposedShape(2, Box(1, 1, 9, 9), mask=make_box_mask(1, 1, 9, 9)),
        )
        store_tracks(session, run, sequence, [ProposedTrack("car", [shape])])
        record_run_progress(session, run, sequence, 4)
    assert export_frames(unlabeled_scene, tmp_path / "stopped") == [1, 2, 3, 4]
    with unlabeled_scene.app_context.begin_transaction() as session:
        undo_run(session, session.get(PrelabelRun, run.id))
    report = export_to_directory(unlabeled_scene.app_context, unlabeled_scene.project_id, tmp_path / "undone")
    assert report.notes == ["No frame is labelled yet, so only the images were written."]
    assert [Image.open(path).size for path in (tmp_path / "undone").rglob("*.*")] == [(WIDTH, HEIGHT)] * 12
    with pytest.raises(InputError, match="no labelled frames"):
        export_to_directory(
            unlabeled_scene.app_context, unlabeled_scene.project_id, tmp_path / "labels", ExportOptions(images=False)
        )


def test_an_explicit_range_overrides_later_imports(unlabeled_scene, tmp_path):
    assert mark_range(unlabeled_scene, 4, 5, True).json() == [[4, 5]]
    assert mark_range(unlabeled_scene, 5, 12, False).json() == [[4, 4]]
    import_every_fourth_frame(unlabeled_scene, tmp_path)
    assert unlabeled_scene.get_json("/labeled-ranges") == [[1, 1], [4, 4], [9, 9]]
    assert mark_range(unlabeled_scene, 20, 30, True).json()["detail"] == "Sequence street has no frame from 20 to 30"


def test_training_excludes_unlabeled_frames(unlabeled_scene, tmp_path):
    import_every_fourth_frame(unlabeled_scene, tmp_path)
    with unlabeled_scene.app_context.begin_transaction() as session:
        clip = load_labeled_clips(
            unlabeled_scene.app_context, session, session.get(Project, unlabeled_scene.project_id), ["street"]
        )["street"]
    assert {frame: len(masks) for frame, masks in clip.masks.items()} == {1: 1, 5: 1, 9: 0}


def test_a_missing_or_outdated_mask_is_an_ignore_region_and_the_report_says_why(scene, tmp_path):
    scene.apply_edit("set_box", 1, frame=1, box=[0, 70, 40, 95])
    report = export_to_directory(scene.app_context, scene.project_id, tmp_path / "out")
    masks = {label.track: label.mask for label in read_dataset(tmp_path / "out").clips[0].labels_by_frame[1]}
    assert (masks[None], 1 in masks, report.not_held) == (make_box_mask(0, 70, 40, 95), False, {})
    assert report.notes[0].startswith("Masks are still being made for 1 ")
