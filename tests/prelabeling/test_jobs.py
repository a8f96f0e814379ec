"""Training and pre-labeling jobs, requested through the API and run in this process."""

import pytest
import torch

from harness.proposals import store_proposed_tracks
from harness.synthetic_clips import MovingShape, render_clip, render_random_clip, save_clip
from harness.synthetic_scene import make_box_mask
from maskloop_models.prelabeling import chunking
from maskloop_models.tracking.trackers.motion import MotionTracker
from maskloop_server.db.models.projects import Project
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence
from maskloop_workers.loaders.training_data import load_labeled_clips, select_validation_split, split_clips
from maskloop_workers.runtime.job_context import JobContext
from maskloop_workers.runtime.job_runner import JobRunner
from maskloop_workers.tasks import prelabel

MOVING_SHAPES = [MovingShape("car", 0, (20, 16), (100, 16)), MovingShape("pedestrian", 0.5, (100, 46), (30, 46))]


class PrelabelProject:
    def __init__(self, app_context, api, directory):
        self.app_context, self.api, self.directory = app_context, api, directory

    def import_clip(self, clip, with_masks=False):
        frames, masks = save_clip(clip, self.directory)
        request = ImportRequest("drawn", clip.frame_source.name, frames, masks=masks if with_masks else None)
        report = import_sequence(self.app_context, request)
        self.path = f"/api/projects/{report.project_id}"
        return report.sequence_id

    def get_json(self, path):
        return self.api.get(self.path + path).raise_for_status().json()

    def upload_model(self, file):
        return self.api.post(f"{self.path}/models", params={"file_name": file.name}, content=file.read_bytes())

    def start_job(self, path, **body):
        response = self.api.post(self.path + path, json=body)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def run_job(self, job_id):
        JobRunner(self.app_context).run_next_job("long", [job_id])
        return self.api.get(f"/api/jobs/{job_id}").json()

    def get_track_lengths(self, sequence_id):
        tracks = self.api.get(f"/api/sequences/{sequence_id}/tracks").json()
        return [len(self.api.get(f"/api/tracks/{track['id']}/timeline").json()["frames"]) for track in tracks]


@pytest.fixture
def project(app_context, client, tmp_path, tiny_model, tiny_detector):
    app_context.settings.model, app_context.settings.detector = str(tiny_model), str(tiny_detector)
    app_context.settings.trackrcnn_start = "random"
    return PrelabelProject(app_context, client, tmp_path)


def call_once_on_progress(monkeypatch, predicate, action):
    """Call `action` with the job context the first time that `predicate(status, fraction)` holds for a report."""
    original_report_progress, pending = JobContext.report_progress, [action]

    def report_progress(job_context, status, completed, total, **options):
        if pending and predicate(status, completed / total):
            pending.pop()(job_context)
            job_context._last_report_time = 0
        original_report_progress(job_context, status, completed, total, **options)

    monkeypatch.setattr(JobContext, "report_progress", report_progress)


@pytest.mark.slow
def test_the_next_run_resumes_a_canceled_run(project, save_model_file, monkeypatch):
    monkeypatch.setattr(chunking, "CHUNK_FRAME_COUNT", 8)
    monkeypatch.setattr(chunking, "CONTEXT_FRAME_COUNT", 8)
    project.import_clip(render_random_clip(1), with_masks=True)
    unlabeled_id = project.import_clip(render_clip("raw", MOVING_SHAPES, 24))
    project.upload_model(save_model_file()).raise_for_status()
    job_id = project.start_job("/prelabels")
    call_once_on_progress(
        monkeypatch, lambda _, fraction: fraction > 0.4, lambda _: project.api.post(f"/api/jobs/{job_id}/cancel")
    )
    assert project.run_job(job_id)["state"] == "cancelled"
    assert max(project.get_track_lengths(unlabeled_id)) == 8 and project.get_json("/prelabels")["waiting"] == ["raw"]
    run = project.run_job(project.start_job("/prelabels"))["result"]
    resumed_lengths = sorted(project.get_track_lengths(unlabeled_id))
    assert resumed_lengths[-2] > 16  # Two tracks span all three chunks.
    assert project.api.post(f"{project.path}/prelabels", json={}).status_code == 409
    project.api.post(f"/api/prelabels/{run['id']}/undo").raise_for_status()
    assert run["source"] == "drawn" and not project.get_track_lengths(unlabeled_id)
    project.run_job(project.start_job("/prelabels"))
    assert sorted(project.get_track_lengths(unlabeled_id)) == resumed_lengths


@pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)
@pytest.mark.slow
def test_the_best_model_is_the_default(project, save_model_file):
    unlabeled_id = project.import_clip(render_clip("raw", MOVING_SHAPES, 4))

    def run_and_get_source(**options):
        job = project.run_job(project.start_job("/prelabels", **options))
        assert job["state"] == "done" and project.get_track_lengths(unlabeled_id), job
        project.api.post(f"/api/prelabels/{job['result']['id']}/undo").raise_for_status()
        return job["result"]["source"]

    project.upload_model(save_model_file("worse", score=60, baseline=65))
    assert "knows none of the classes car, pedestrian" in project.run_job(project.start_job("/prelabels"))["error"]
    project.upload_model(save_model_file("better", score=50, baseline=40))
    project.upload_model(save_model_file("newer", score=70, baseline=69))
    assert [model["name"] for model in project.get_json("/models") if model["best"]] == ["better"]
    assert (run_and_get_source(), run_and_get_source(model="WORSE", tracker="motion")) == ("better", "worse")
    for body in ({"model": "missing"}, {"model": "/etc/"}, {"sequences": ["other"]}, {"tracker": "better"}):
        assert project.api.post(f"{project.path}/prelabels", json=body).status_code in (400, 404, 422)


@pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)
def test_a_detector_with_other_labels_works_with_a_label_mapping(project, monkeypatch):
    # The engine has random weights, so its masks would be rejected.
    monkeypatch.setattr("maskloop_models.prelabeling.zero_shot._is_prediction_accepted", lambda *_: True)
    unlabeled_id = project.import_clip(render_clip("raw", MOVING_SHAPES, 3))
    assert project.run_job(project.start_job("/prelabels", labels={"van": "car"}))["error"] is None
    assert max(project.get_track_lengths(unlabeled_id)) == 3


def test_a_training_resumes_with_its_curves_and_its_split(project, monkeypatch, tmp_path):
    project.import_clip(render_random_clip(1, frame_count=20), with_masks=True)
    job_id = project.start_job("/models/trackrcnn", size="tiny", steps=6, hold_out=0.25)
    call_once_on_progress(
        monkeypatch,
        lambda status, fraction: "Training" in status and fraction >= 0.5,
        lambda job_context: job_context._stop_event.set(),
    )
    assert project.run_job(job_id)["state"] == "queued"
    (model,) = project.get_json("/models")
    assert not model["finished"] and [step for step, _ in model["curves"]["association"]] == [1, 2, 3]
    project.api.post(f"/api/jobs/{job_id}/cancel").raise_for_status()
    assert project.api.get(f"/api/models/{model['id']}/download").status_code == 409
    assert project.start_job("/models/trackrcnn", size="tiny", steps=6, hold_out=0.25) == job_id
    call_once_on_progress(monkeypatch, lambda status, fraction: "Training" in status and fraction <= 0.5, pytest.fail)
    assert project.run_job(job_id)["error"] is None
    (model,) = project.get_json("/models")
    assert [step for step, _ in model["curves"]["mask"]] == [1, 2, 3, 4, 5, 6]
    assert (model["start"], model["score_name"], model["baseline"]) == ("random weights", "sMOTSA", None)
    assert (model["trained_on"]["frames"], model["trained_on"]["held_out_from"]) == (15, {"scene-1": 15})
    (copy_path := tmp_path / "copy.safetensors").write_bytes(
        project.api.get(f"/api/models/{model['id']}/download").content
    )
    uploaded = project.upload_model(copy_path).json()
    assert all(uploaded[key] == model[key] for key in ("config", "scores", "start", "trained_on"))
    for stored_model in (model, uploaded):
        project.api.delete(f"/api/models/{stored_model['id']}").raise_for_status()
    assert not list(project.app_context.get_local_path("models").iterdir())


@pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)
@pytest.mark.parametrize("baseline", ["flow", "boxes"])
def test_the_papers_baselines_train(project, baseline):
    project.import_clip(render_random_clip(1), with_masks=True)
    assert (
        project.run_job(project.start_job("/models/trackrcnn", size="tiny", steps=1, baseline=baseline))["error"]
        is None
    )
    (model,) = project.get_json("/models")
    assert (model["config"]["temporal"], model["config"]["mechanism"]) == ("none", "mask-iou")
    assert "association" not in model["curves"] and model["usable"] == (baseline == "flow")


@pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)
@pytest.mark.slow
def test_invalid_models_and_training_requests_are_rejected(project, save_model_file, tmp_path):
    project.import_clip(render_clip("raw", MOVING_SHAPES, 4))
    valid_file = save_model_file()
    torch.save({}, pickle_file := tmp_path / "model.pt")
    (truncated_file := tmp_path / "cut.safetensors").write_bytes(valid_file.read_bytes()[:-1])
    for file, message in [
        (pickle_file, "not a whole"),
        (truncated_file, "not a whole"),
        (save_model_file(config={}), "knows none"),
    ]:
        assert message in project.upload_model(file).json()["detail"]
    assert not project.get_json("/models") and not list(project.app_context.get_local_path("models").iterdir())
    assert "at least 10 frames" in project.api.post(f"{project.path}/models/trackrcnn", json={}).json()["detail"]
    config = project.upload_model(valid_file).json()["config"]
    assert project.upload_model(save_model_file(config=config | {"size": "small"})).json()["name"] == "drawn-2"
    assert "does not hold the TrackR-CNN" in project.run_job(project.start_job("/prelabels", model="drawn-2"))["error"]


def test_only_accepted_masks_are_targets_and_other_boxes_are_ignore_regions(scene):
    scene.draw_mask(1, 2, make_box_mask(10, 20, 90, 50))
    scene.draw_mask(7, 11, scene.get_mask(7, 11), "approve")
    with scene.app_context.begin_transaction() as session:
        clips = load_labeled_clips(scene.app_context, session, session.get(Project, scene.project_id))
    (training_clip,), (validation_clip,) = split_clips(clips, select_validation_split(clips, [], 0.5))
    assert [annotation.mask for annotation in training_clip.masks[2]] == [make_box_mask(10, 20, 90, 50)] and list(
        validation_clip.masks
    ) == [11]
    assert training_clip.ignore_regions[2] == (
        (make_box_mask(80, 20, 120, 60) - make_box_mask(10, 20, 90, 50)) | make_box_mask(140, 10, 160, 70)
    )
    assert not set(training_clip.frames) & set(validation_clip.frames)


@pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)
@pytest.mark.slow
def test_a_trained_tracker_is_the_default_only_if_it_beats_its_baseline(project, save_model_file, monkeypatch):
    loaded_trackers = []
    monkeypatch.setattr(
        prelabel, "load_tracker", lambda _, row, __: loaded_trackers.append(row.name) or MotionTracker()
    )
    project.import_clip(render_clip("raw", MOVING_SHAPES, 2))
    for name, score in (("loser", 50), ("winner", 70)):
        project.upload_model(save_model_file(name, kind="tracker", score=score, baseline=60)).raise_for_status()
        run = project.run_job(project.start_job("/prelabels", labels={"van": "car"}))["result"]
        project.api.post(f"/api/prelabels/{run['id']}/undo").raise_for_status()
    assert loaded_trackers == ["winner"] and run["source"].endswith("linked by winner")


def test_undone_edits_do_not_keep_a_track_when_its_run_is_undone(scene):
    before = scene.get_snapshot()
    run = store_proposed_tracks(scene, *((range(1, 7), 25 * index) for index in range(8)))
    edit_keys = [scene.draw_mask(11, 2, make_box_mask(2, 72, right, 90)) for right in (15, 18)]
    scene.store_generated_masks(11, {3: make_box_mask(2, 72, 18, 90)})
    undo_keys = [scene.revert_edit(key) for key in reversed(edit_keys)]
    scene.revert_edit(scene.draw_mask(12, 2, scene.get_mask(12, 2), "approve"))
    scene.revert_edit(scene.apply_edit("set_box", 12, frame=9, box=[25, 70, 45, 95]))
    scene.revert_edit(scene.apply_edit("split_track", 13, frame=4))
    scene.revert_edit(scene.apply_edit("delete_track", 13))
    scene.revert_edit(scene.apply_edit("merge_tracks", 14, other_id=scene.get_track_id(15)))
    scene.set_track_state(15, "in_review").raise_for_status()
    scene.set_track_state(15, "in_progress", undo=True).raise_for_status()
    # These three tracks have live changes: a redone edit, an edit beside an undone one, and a state transition.
    scene.revert_edit(scene.revert_edit(scene.apply_edit("set_class", 16, class_id=scene.classes["pedestrian"])))
    scene.apply_edit("swap_tracks", 17, other_id=scene.get_track_id(16), frame=6)
    scene.revert_edit(scene.draw_mask(17, 2, make_box_mask(152, 72, 168, 90)))
    scene.set_track_state(18, "in_review").raise_for_status()

    assert scene.api.post(f"/api/prelabels/{run}/undo").json() == {"removed_tracks": 5, "kept_tracks": 3}
    assert set(scene.get_tracks()) - set(before[0]) == {16, 17, 18}
    assert scene.send_revert(undo_keys[-1]).status_code == 409
