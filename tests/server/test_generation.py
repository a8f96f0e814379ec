"""Tests of storing generated masks, and of the resulting review queue and export."""

from typing import get_args

import numpy as np
import pytest
from PIL import Image

from harness.synthetic_scene import EMPTY_MASK, FRAMES, UNIFORM_SCORE_MAP, make_box_mask
from maskloop.active_learning.uncertainty import UncertaintyEstimate
from maskloop.errors import InputError
from maskloop.formats import read_labels
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.exports.service import export_to_directory
from maskloop_server.generation.head_training import TrainingStage, is_training_due
from maskloop_server.generation.results import GeneratedMask, store_masks

JOB_RESULT_MASK = make_box_mask(0, 0, 5, 5)


def start_job(scene, number):
    """Read the input versions of track `number`, and return a function that stores results for those versions."""
    track_id = scene.get_track_id(number)
    with scene.app_context.begin_transaction() as session:
        manual_version = session.get(Track, track_id).manual_version
        versions = {frame: session.get(Shape, (track_id, frame)).box_version for frame in FRAMES}

    def finish_job():
        masks = [
            GeneratedMask(frame, version, JOB_RESULT_MASK.rle, UNIFORM_SCORE_MAP, UncertaintyEstimate(0, "looks right"))
            for frame, version in versions.items()
        ]
        with scene.app_context.begin_transaction() as session:
            return store_masks(session, session.get(Sequence, scene.id), track_id, manual_version, None, masks)

    return finish_job


def get_queue(scene, **query):
    return scene.api.get(f"/api/projects/{scene.project_id}/queue", params=query).json()


def test_job_that_started_before_a_correction_stores_nothing(scene):
    finish_job = start_job(scene, 1)
    scene.draw_mask(1, 3, make_box_mask(12, 22, 30, 30))
    assert not finish_job()
    assert scene.get_mask(1, 3) == make_box_mask(12, 22, 30, 30)
    assert scene.get_mask(1, 4) != JOB_RESULT_MASK and scene.get_shape(1, 4)["stale"]


def test_a_job_never_overwrites_a_manual_or_approved_mask(scene):
    scene.draw_mask(1, 3, make_box_mask(12, 22, 30, 30))
    finish_job, displayed_mask = start_job(scene, 1), scene.get_mask(1, 5)
    scene.draw_mask(1, 5, displayed_mask, "approve")
    assert finish_job()
    assert [scene.get_mask(1, frame) for frame in (3, 4, 5)] == [
        make_box_mask(12, 22, 30, 30),
        JOB_RESULT_MASK,
        displayed_mask,
    ]


def test_a_result_for_an_older_box_is_dropped(scene):
    finish_job = start_job(scene, 1)
    scene.apply_edit("set_box", 1, frame=1, box=[5, 5, 60, 60])
    finish_job()
    assert scene.get_mask(1, 1) != JOB_RESULT_MASK and scene.get_shape(1, 1)["stale"]


def test_queue_lists_unreviewed_masks_by_descending_uncertainty(scene):
    scene.store_generated_masks(
        7, {4: make_box_mask(80, 20, 99, 60), 5: make_box_mask(80, 20, 99, 60)}, 0.9, "unstable outline"
    )
    scene.store_generated_masks(10, {9: make_box_mask(140, 10, 150, 70)}, 0.6, "area jumps")
    scene.draw_mask(1, 1, scene.get_mask(1, 1), "approve")
    items = get_queue(scene)
    assert [(item["track"], item["frame"], item["reason"]) for item in items[:3]] == [
        (1007, 4, "unstable outline"),
        (2010, 9, "area jumps"),
        (1007, 5, "unstable outline"),
    ]
    assert len(items) == 3 * len(FRAMES) - 1
    assert get_queue(scene, limit=3) == items[:3]


def test_overlap_penalty_names_the_neighbor_and_is_removed_with_the_overlap(scene):
    scene.apply_edit("set_box", 1, frame=1, box=[10, 20, 110, 60])
    scene.store_generated_masks(7, {1: make_box_mask(80, 20, 120, 60)}, 0.05)
    scene.store_generated_masks(1, {1: make_box_mask(10, 20, 110, 60)}, 0.05)
    overlap_reasons = {item["reason"] for item in get_queue(scene) if item["doubt"] > 0.1}
    assert overlap_reasons and overlap_reasons <= {"contested with track 1001", "contested with track 1007"}
    scene.store_generated_masks(1, {1: make_box_mask(10, 20, 70, 60)}, 0.05)
    assert scene.get_mask(7, 1) == make_box_mask(80, 20, 120, 60)
    assert max(item["doubt"] for item in get_queue(scene)) == pytest.approx(0.05)


def test_recommendations_list_keyframes_and_flag_confident_tracks(scene):
    scene.store_generated_masks(7, {4: make_box_mask(80, 20, 99, 60)}, 0.9)
    scene.draw_mask(10, 2, make_box_mask(140, 10, 150, 70))
    recommendations = {item["track_id"]: item for item in scene.get_json("/advice")}
    track_recommendations = [recommendations[scene.get_track_id(number)] for number in (1, 7, 10)]
    assert [(len(item["suggested_frames"]), item["trustworthy"]) for item in track_recommendations] == [
        (2, True),
        (2, False),
        (1, False),
    ]


def test_exported_masks_equal_the_visible_masks(scene, tmp_path):
    scene.draw_mask(1, 2, make_box_mask(10, 20, 100, 60))
    scene.draw_mask(10, 2, EMPTY_MASK)
    scene.apply_edit("set_ignore", frame=2, rle=make_box_mask(0, 0, 200, 30).rle, base_version=0)
    report = export_to_directory(scene.app_context, scene.project_id, tmp_path / "out")
    assert (report.masks, report.unreviewed, report.invisible, report.missing) == (35, 34, 1, 0)
    labels = read_labels(tmp_path / "out/instances_txt/street.txt").labels
    masks = {label.track: label.mask for label in labels if label.frame == 2}
    assert masks.keys() == {1001, 1007, 10000}
    assert (masks[1001], masks[1007]) == (make_box_mask(10, 20, 100, 60), make_box_mask(100, 20, 120, 60))
    with Image.open(tmp_path / "out/instances/street/000002.png") as png:
        assert np.array_equal(png, sum(object_id * mask.pixels() for object_id, mask in masks.items()))
    assert (tmp_path / "out/images/street/000002.png").read_bytes() == (tmp_path / "frames/000002.png").read_bytes()
    assert (tmp_path / "out/train.seqmap").read_text() == "street empty 000001 000012\n"


def test_export_rejects_a_non_empty_output_directory(scene, tmp_path):
    with pytest.raises(InputError, match="not an empty folder"):
        export_to_directory(scene.app_context, scene.project_id, tmp_path / "frames")
    assert len(list((tmp_path / "frames").iterdir())) == len(FRAMES)


@pytest.mark.parametrize(
    ("manual_count", "is_interactive", "expected_stages"),
    [
        (7, False, []),
        (8, False, ["request", "before_generation", "training"]),
        (8, True, ["after_generation", "training"]),
    ],
)
def test_head_training_is_due_only_at_the_stages_of_the_request_type(
    scene, manual_count, is_interactive, expected_stages
):
    for frame in FRAMES[:manual_count]:
        scene.draw_mask(1, frame, make_box_mask(12, 22, 30, 30))
    with scene.app_context.begin_transaction() as session:
        due_stages = [
            stage
            for stage in get_args(TrainingStage)
            if is_training_due(session, scene.project_id, stage, is_interactive=is_interactive)
        ]
    assert due_stages == expected_stages
