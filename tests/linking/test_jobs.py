"""Training and linking as jobs, through the API and the command line."""

import json
import random

import pytest
import torch
from sqlalchemy import select
from typer.testing import CliRunner

from harness.synthetic_crowd import SyntheticCrowd
from maskloop.boxes import Box
from maskloop.config.tracker import TrackerTrainingConfig
from maskloop.errors import InputError
from maskloop.progress import ignore_progress
from maskloop_cli.main import app
from maskloop_models.tracking.consistency.training import train_matchers
from maskloop_models.tracking.interface import DetectedObject
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.db.models.projects import Project
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence
from maskloop_server.linking.service import request_tracker_training
from maskloop_server.model_registry.service import find_best_model
from maskloop_workers.loaders.detections import load_detection_tracks
from maskloop_workers.loaders.model_files import read_model
from maskloop_workers.loaders.trackers import load_tracker
from maskloop_workers.runtime.inline_runner import run_jobs_to_completion

on_sqlite = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def quick_training(app_context, encoder, monkeypatch):
    app_context.settings.tracker_encoder = encoder
    monkeypatch.setattr("maskloop_models.tracking.consistency.visual.FeatureMatcher.min_steps", 1)
    monkeypatch.setattr("maskloop_models.tracking.consistency.spatial.RelativeMatcher.min_steps", 1)


class LinkingProject:
    def __init__(self, app_context, client, directory, crowd, *, with_boxes=True, **write_options):
        self.app_context, self.client = app_context, client
        frames, labels = crowd.write_files(directory, **write_options)
        report = import_sequence(
            app_context, ImportRequest(directory.name, "square", frames, labels if with_boxes else None)
        )
        self.id, self.sequence_id = report.project_id, report.sequence_id

    def get_json(self, path):
        return self.client.get(f"/api/projects/{self.id}/{path}").raise_for_status().json()

    def post_json(self, path, **body):
        return self.client.post(f"/api/projects/{self.id}/{path}", json=body)

    def run_job(self, path, **body):
        return self.finish_job(self.post_json(path, **body).raise_for_status().json()["id"])

    def finish_job(self, job_id):
        run_jobs_to_completion(self.app_context, [job_id], ignore_progress)
        with self.app_context.begin_transaction() as session:
            return session.get(Job, job_id).result

    def load_tracks(self):
        with self.app_context.begin_transaction() as session:
            return load_detection_tracks(session, self.sequence_id)

    def train_tracker(self, seed=0):
        with self.app_context.begin_transaction() as session:
            config = TrackerTrainingConfig(self.app_context.settings.tracker_encoder, steps=3, seed=seed)
            job = request_tracker_training(session, session.get(Project, self.id), config)
        model_id = self.finish_job(job.id)["model_id"]
        with self.app_context.begin_transaction() as session:
            return session.get(TrainedModel, model_id)


def test_linking_trains_a_tracker_creates_tracks_and_can_be_undone(app_context, client, tmp_path, crowd):
    project = LinkingProject(app_context, client, tmp_path / "a", crowd)
    detection_count = sum(map(len, crowd.boxes.values()))
    assert project.get_json("linking")["untracked"] == detection_count

    result = project.run_job("linking")
    tracks = project.load_tracks()
    assert (
        crowd.score_tracks(
            [[detection for detection in track if not detection.is_interpolated] for track in tracks.values()]
        )["IDF1"]
        == 100
    )
    assert all(len(track) == len(crowd.frames) for track in tracks.values())
    (model,) = project.get_json("models")
    assert (model["kind"], model["name"], model["trained_on"]["detections"]) == (
        "tracker",
        result["model"],
        detection_count,
    )
    with app_context.begin_transaction() as session:
        assert set(session.scalars(select(Job.track_id).filter_by(kind="generate_track"))) == set(tracks)
    assert project.get_json("linking")["last"] == result
    assert project.post_json("linking").status_code == 409

    client.post(f"/api/prelabels/{result['run']}/undo").raise_for_status()
    assert (project.load_tracks(), project.get_json("linking")["untracked"]) == ({}, detection_count)
    assert project.run_job("linking", tracker="iou")["sequences"][0]["tracks"] == 12


@on_sqlite
def test_a_new_sequence_triggers_a_new_training(app_context, client, tmp_path):
    project = LinkingProject(app_context, client, tmp_path / "a", SyntheticCrowd(4, 60))
    first = project.train_tracker()
    assert project.run_job("linking")["model"] == first.name
    frames, boxes = SyntheticCrowd(4, 60, seed=1).write_files(tmp_path / "b")
    import_sequence(app_context, ImportRequest("a", "new", frames, boxes))
    import_sequence(app_context, ImportRequest("a", "raw", frames))
    result, newest = project.run_job("linking"), project.get_json("models")[0]
    assert (result["model"], newest["trained_on"]["sequences"]) == (newest["name"], ["new"])


@on_sqlite
def test_a_per_sequence_tracker_is_trained_where_possible(app_context, client, tmp_path, monkeypatch):
    project, trained_frame_counts = LinkingProject(app_context, client, tmp_path / "a", SyntheticCrowd(4, 60)), []
    import_sequence(app_context, ImportRequest("a", "lonely", *SyntheticCrowd(1).write_files(tmp_path / "b")))

    def record_training(clips, *arguments):
        training_result = train_matchers(clips, *arguments)
        trained_frame_counts.append(sorted(clip.frame_count for clip in clips))
        return training_result

    monkeypatch.setattr("maskloop_workers.tasks.train_tracker.train_matchers", record_training)
    assert [sequence["tracks"] for sequence in project.run_job("linking")["sequences"]] == [1, 4]
    assert trained_frame_counts == [[60, 80], [60]] and len(project.get_json("models")) == 1


@on_sqlite
def test_training_never_reads_a_track_id(app_context, client, tmp_path):
    crowd = SyntheticCrowd(4, 60)
    id_functions = {
        "true": lambda frame, object_index: object_index + 1,
        "shuffled": lambda frame, object_index: random.Random(frame).sample(range(1, 30), 4)[object_index],
        "removed": lambda frame, object_index: -1,
    }
    projects = [
        LinkingProject(
            app_context, client, tmp_path / name, crowd, get_track_id=id_function, shuffle=random.Random(name).shuffle
        )
        for name, id_function in id_functions.items()
    ]
    true_weights, shuffled_weights, removed_weights = (
        read_model(app_context, project.train_tracker())[1] for project in projects
    )
    assert all(
        torch.equal(true_weights[name], shuffled_weights[name])
        and torch.equal(true_weights[name], removed_weights[name])
        for name in true_weights
    )
    assert not torch.equal(
        read_model(app_context, projects[0].train_tracker(seed=1))[1]["spatial.scales"], true_weights["spatial.scales"]
    )


@on_sqlite
def test_a_tracker_is_best_only_if_it_beats_the_baseline_on_verified_tracks(app_context, client, tmp_path, crowd):
    def train_and_rank(project):
        model = project.train_tracker()
        with app_context.begin_transaction() as session:
            return model.score, find_best_model(session, session.get(Project, project.id), "tracker") is not None

    assert train_and_rank(
        LinkingProject(
            app_context, client, tmp_path / "a", crowd, get_track_id=lambda frame, object_index: object_index + 1
        )
    )[1]
    unoccluded = LinkingProject(
        app_context,
        client,
        tmp_path / "b",
        SyntheticCrowd(frame_count=32, occlusion_frame=55),
        get_track_id=lambda frame, object_index: object_index + 1,
    )
    assert not train_and_rank(unoccluded)[1]
    unreviewed = LinkingProject(app_context, client, tmp_path / "c", crowd)
    unreviewed.run_job("linking", tracker="iou")
    assert train_and_rank(unreviewed) == (None, False)


@on_sqlite
def test_fragmented_tracks_get_merge_suggestions(app_context, client, tmp_path, crowd):
    project = LinkingProject(
        app_context,
        client,
        tmp_path / "a",
        crowd,
        get_track_id=lambda frame, object_index: 1 + object_index + 10 * (frame > 40),
    )
    assert project.run_job("linking", suggest_only=True)["sequences"][0]["suggestions"] == 6
    numbers = {
        track["id"]: track["number"] for track in client.get(f"/api/sequences/{project.sequence_id}/tracks").json()
    }
    suggestions = client.get(f"/api/sequences/{project.sequence_id}/suggestions").json()
    assert [
        numbers[suggestion["track_id"]] - numbers[suggestion["earlier_track_id"]] for suggestion in suggestions
    ] == [10] * 6


@on_sqlite
def test_a_tracked_object_gets_no_duplicate_track(app_context, client, tmp_path, crowd):
    project = LinkingProject(
        app_context,
        client,
        tmp_path / "a",
        crowd,
        get_track_id=lambda frame, object_index: 7 if object_index == 0 else -1,
    )
    ((track_id, boxes),) = (
        (stored_id, [detection.box for detection in track]) for stored_id, track in project.load_tracks().items()
    )
    import_sequence(app_context, ImportRequest("a", "square", boxes=crowd.write_files(tmp_path / "b")[1]))
    project.run_job("linking", tracker="iou")
    assert (
        len(project.load_tracks()) == 1 + 10
        and [detection.box for detection in project.load_tracks()[track_id]] == boxes
    )


@on_sqlite
@pytest.mark.parametrize(
    ("crowd", "cause"), [(SyntheticCrowd(1), "too sparse"), (SyntheticCrowd(has_identical_colors=True), "collapsed")]
)
def test_a_failed_training_is_reported_and_linking_falls_back_to_sort(app_context, client, tmp_path, crowd, cause):
    project = LinkingProject(app_context, client, tmp_path / "a", crowd)
    with pytest.raises(InputError, match=cause):
        project.run_job("models/tracker")
    assert project.get_json("models") == []
    result = project.run_job("linking")
    assert result["tracker"] == "sort" and cause in result["note"] and project.load_tracks()


@on_sqlite
def test_training_runs_the_detector_on_a_sequence_without_boxes(app_context, client, tmp_path, crowd, monkeypatch):
    class GroundTruthDetector:
        def detect_objects(self, frame_source, frames):
            for frame in frames:
                yield [*crowd.detections[frame], DetectedObject(frame, Box(0, 0, 9, 9), 0.2, "car")]

    monkeypatch.setattr(
        "maskloop_workers.loaders.tracker_training_data.ObjectDetector", lambda *arguments: GroundTruthDetector()
    )
    project = LinkingProject(app_context, client, tmp_path / "a", crowd, with_boxes=False)
    assert project.train_tracker().trained_on["detections"] == sum(map(len, crowd.boxes.values()))
    assert project.run_job("linking")["sequences"][0]["tracks"] == 6


@on_sqlite
def test_a_downloaded_tracker_can_be_uploaded_and_a_corrupt_one_is_rejected(app_context, client, tmp_path, crowd):
    model = LinkingProject(app_context, client, tmp_path / "a", crowd).train_tracker()
    other_project = LinkingProject(app_context, client, tmp_path / "b", SyntheticCrowd(seed=1))
    content = client.get(f"/api/models/{model.id}/download").content
    client.post(
        f"/api/projects/{other_project.id}/models?file_name=mine.safetensors", content=content
    ).raise_for_status()
    assert other_project.run_job("linking", model="mine")["model"] == "mine"
    assert other_project.post_json("linking", model="mine", tracker="sort").status_code == 400
    assert other_project.post_json("linking", model=model.name).status_code == 404
    for override in ({"coordinates": "absolute"}, {"schedule": 5}):
        model.config = model.config | override
        with pytest.raises(InputError, match="damaged"):
            load_tracker(app_context, model, ignore_progress)


@on_sqlite
def test_train_and_link_commands_report_their_results(app_context, client, tmp_path, crowd, encoder):
    def run_command(*arguments):
        result = CliRunner().invoke(app, arguments, env={"MASKLOOP_HOME": str(app_context.settings.home)})
        assert result.exit_code == 0, result.exception
        return result.stdout

    LinkingProject(app_context, client, tmp_path / "a", crowd)
    model = json.loads(run_command("train", "tracker", "a", "--encoder", encoder, "--schedule", "joint", "--json"))
    assert list(model["curves"]) == ["looks and motion"]
    assert f"Linked by {model['name']}" in run_command("link", "a", "--tracker", "consistency")
    assert "no untracked detections" in run_command("link", "a")
    assert json.loads(run_command("link", "a", "--suggest", "--json"))["sequences"][0]["suggestions"] == 0
