"""Creates the installation that every later version must open.

Run `python -m tests.compatibility.create_installation VERSION` once for a release that stores something new, and never
again for a released version.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi.testclient import TestClient
from sqlalchemy import func, select, update

from harness.accounts import create_session_cookies
from harness.proposals import store_proposed_tracks, store_suggestion
from harness.reference_labels import build_ground_truth_text
from harness.synthetic_crowd import SyntheticCrowd
from harness.synthetic_scene import EMPTY_MASK, FRAMES, SyntheticScene, make_box_mask
from harness.synthetic_videos import write_video
from harness.uploads import get_job_result, read_directory_files, start_upload, upload_files
from maskloop.config.tracker import TrackerTrainingConfig
from maskloop.progress import ignore_progress
from maskloop_models.segmentation.interface import HeadTrainingResult
from maskloop_server.api.app import create_app
from maskloop_server.backups.service import EPHEMERAL_TABLES, create_backup
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.base import Base
from maskloop_server.db.models.jobs import Job, build_terminal_values
from maskloop_server.db.models.projects import Project
from maskloop_server.jobs.service import request_job
from maskloop_server.linking.service import request_tracker_training
from maskloop_workers.loaders.engines import get_project_engine
from maskloop_workers.loaders.head_repository import HeadRepository
from maskloop_workers.runtime.command_jobs import run_command_job
from maskloop_workers.runtime.inline_runner import run_jobs_to_completion
from maskloop_workers.runtime.job_runner import JobRunner
from tests.compatibility.snapshots import (
    API_TOKEN,
    MODEL_DIRECTORIES,
    export_label_rows,
    get_response_snapshot,
    save_models,
)


class InstallationBuilder:
    """Fills an installation through `api` with at least one row in every persistent table."""

    def __init__(self, app_context, api):
        self.app_context, self.api = app_context, api

    def post_json(self, path, **body):
        return self.api.post(f"/api{path}", json=body).raise_for_status().json()

    def run_job(self, path, **body):
        return get_job_result(self.app_context, self.api, self.api.post(f"/api{path}", json=body))

    def create_member_client(self, name, role):
        return TestClient(
            self.api.app, "http://localhost", cookies=create_session_cookies(self.app_context, name, {1: role})
        )

    def add_annotated_project(self):
        """Create project 1, with tracks that simulated users edit and review. Return its scene and last edit key."""
        scene = SyntheticScene(self.app_context, self.api, Path())
        self.api.patch("/api/projects/1", json={"name": "street"}).raise_for_status()
        self.post_json("/projects/1/classes", name="vélo")
        annotator, reviewer = (
            self.create_member_client("annotator-1", "annotator"),
            self.create_member_client("reviewer-1", "reviewer"),
        )
        self.add_head(1)
        store_proposed_tracks(scene, ([1, 2], 10), ([4, 5], 12))
        with self.app_context.begin_transaction() as session:  # No worker runs the job that the harness queued.
            session.execute(update(Job).filter_by(kind="prelabel").values(build_terminal_values("done")))
        store_suggestion(scene, "merge", 11, other_track_number=12)
        self.api.put(f"/api/tracks/{scene.get_track_id(1)}/assignee", json={"user_id": 2}).raise_for_status()

        scene.api = annotator
        polygon = [[12, 22], [60, 22], [60, 58], [12, 58]]
        scene.apply_edit(
            "set_mask", 1, frame=1, rle=make_box_mask(12, 22, 60, 58).rle, polygons=[polygon], base_version=99
        )
        scene.revert_edit(scene.draw_mask(1, 2, make_box_mask(15, 25, 40, 40)))
        scene.draw_mask(1, 3, make_box_mask(10, 20, 100, 60))
        scene.draw_mask(1, 4, EMPTY_MASK)
        scene.apply_edit("set_depth", 7, frame=3, to="front")
        scene.draw_mask(7, 5, scene.get_mask(7, 5), "approve")
        scene.apply_edit("set_ignore", frame=2, rle=make_box_mask(0, 0, 30, 30).rle, base_version=0)
        scene.apply_edit("add_track", class_id=scene.classes["car"], frame=7, box=[150, 75, 170, 95])
        scene.apply_edit("set_box", 13, frame=10, box=[165, 75, 185, 95])
        scene.apply_edit("mark_outside", 7, frame=12, until="end")
        scene.apply_edit("split_track", 7, frame=10)
        last_edit_key = scene.apply_edit("delete_track", 14)
        JobRunner(self.app_context).drain_queue("regenerate")
        scene.store_generated_masks(1, {6: make_box_mask(10, 20, 100, 60)}, uncertainty=0.8, reason="unsteady outline")
        for track_number in (1, 10):
            scene.set_track_state(track_number, "in_review").raise_for_status()

        scene.api = reviewer
        comment = {"frame": 3, "x": 90, "y": 30, "text": "This takes in the next car — redraw it"}
        scene.set_track_state(1, "sent_back", comment=comment).raise_for_status()
        scene.store_generated_masks(10, dict.fromkeys(FRAMES, make_box_mask(140, 10, 160, 70)))
        scene.set_track_state(10, "approved").raise_for_status()
        reviewer.post("/api/projects/1/audits", json={"size": 5}).raise_for_status()
        for position in range(3):
            reviewer.put(f"/api/audits/1/samples/{position}", json={"bad": not position}).raise_for_status()
        scene.api = self.api
        return scene, last_edit_key

    def add_head(self, project_id):
        """Store a head as a training job does. A real training on random weights would fail validation."""
        with self.app_context.begin_transaction() as session:
            project = session.get(Project, project_id)
            job = request_job(session, "train_head", project_id)
        engine = get_project_engine(self.app_context.settings, project.engine, ignore_progress)
        # Zeros compress well.
        zero_weights = {name: 0 * tensor.abs() for name, tensor in engine.initial_head.state_dict().items()}

        def record_training(job_context):
            HeadRepository(self.app_context, project, engine).record_training(
                job_context, HeadTrainingResult(zero_weights, 0.5, 0.6), 8
            )

        with patch("maskloop_workers.tasks.train_head.train_head", record_training):
            run_jobs_to_completion(self.app_context, [job.id], ignore_progress)

    def add_linked_project(self):
        """Create project 2, with detections, a tracker that is trained on them, and a pre-labeled video."""
        self.post_json("/projects", name="square", engine="fcn")
        frames, boxes = SyntheticCrowd(2, 32, occlusion_frame=50).write_files(Path("crowd"))
        files_by_field = {"footage": read_directory_files(frames), "labels": {"boxes.txt": boxes.read_bytes()}}
        self.run_job(
            "/projects/2/imports", **{name: upload_files(self.api, 2, files) for name, files in files_by_field.items()}
        )
        with self.app_context.begin_transaction() as session:
            config = TrackerTrainingConfig(MODEL_DIRECTORIES["tracker_encoder"], steps=3)
            job = request_tracker_training(session, session.get(Project, 2), config)
        run_jobs_to_completion(self.app_context, [job.id], ignore_progress)
        run_jobs_to_completion(self.app_context, [self.post_json("/projects/2/linking")["id"]], ignore_progress)
        self.add_head(2)
        self.run_job("/projects/2/imports", footage=self.upload_video(2, "drive.mp4"), every=2)
        job = self.post_json("/projects/2/prelabels", model="detector", labels={"van": "car"})
        run_jobs_to_completion(self.app_context, [job["id"]], ignore_progress)
        for job in self.api.get("/api/projects/2/jobs").json():
            if job["state"] == "queued":
                self.post_json(f"/jobs/{job['id']}/cancel")
        self.api.patch("/api/sequences/3", json={"split": "val"}).raise_for_status()

    def upload_video(self, project_id, name):
        return upload_files(self.api, project_id, {name: write_video(Path(name), range(6)).read_bytes()})

    def add_scores_exports_and_tokens(self):
        ground_truth = upload_files(self.api, 1, {"street.txt": build_ground_truth_text()})
        self.run_job("/projects/1/scores", **self.run_job("/projects/1/references", name="truth", labels=ground_truth))
        self.run_job("/projects/1/exports", images=False)
        with run_command_job(self.app_context, "export", 1, ignore_progress):
            pass
        self.post_json("/projects/1/invitations", role="annotator", uses=2)
        with patch("maskloop_server.accounts.credentials.generate_secret", lambda: API_TOKEN.partition("_")[2]):
            self.post_json("/auth/tokens", label="script")

    def add_unfinished_jobs(self, scene):
        """Leave queued jobs, a failed job and an incomplete upload for a later version to find."""
        self.api.post("/api/projects/1/imports", json={"footage": upload_files(self.api, 1, {"cut.mp4": b"no video"})})
        JobRunner(self.app_context).drain_queue("files")
        scene.draw_mask(1, 8, make_box_mask(10, 20, 50, 50))
        self.post_json(f"/tracks/{scene.get_track_id(13)}/follow", frame=10, direction="forward", key="following")
        self.post_json("/projects/2/imports", footage=self.upload_video(2, "later.mp4"))
        self.post_json("/projects/2/linking", suggest_only=True)
        self.post_json("/projects/1/exports", format="mot", images=False)
        self.post_json("/projects/1/scores", reference_id=1)
        start_upload(self.api, 1, {"half.txt": b"half"}).raise_for_status()

    def iterate_snapshot_paths(self):
        """Yield the API paths that expose stored data, except rankings and estimates, which may change."""
        yield from ("/auth/tokens", "/audits/1", "/scores/1", "/scores/1/mistakes?kind=miss", "/projects/1/references")
        yield from ("/exports/1/download", "/models/1/download", "/projects/1/dashboard/people.csv")
        for project_id in (1, 2):
            suffixes = ("", "/members", "/jobs", "/exports", "/models", "/prelabels")
            yield from (f"/projects/{project_id}{suffix}" for suffix in suffixes)
        for sequence_id in (1, 2, 3):
            sequence = self.api.get(f"/api/sequences/{sequence_id}").json()
            yield from (f"/sequences/{sequence_id}{suffix}" for suffix in ("", "/comments", "/suggestions"))
            for frame in sequence["frames"]:
                yield from (f"/sequences/{sequence_id}/frames/{frame}{suffix}" for suffix in ("", "/image"))
        yield from (f"/tracks/1/frames/{frame}/history" for frame in (1, 2, 3, 4))


def create_installation(output_directory):
    """Write `backup.zip` and `expected.json` to `output_directory`, using the working directory for temporary files."""
    save_models()
    app_context = AppContext(Settings(home=Path("home"), database_url=None, storage_url=None, **MODEL_DIRECTORIES))
    with TestClient(create_app(app_context), "http://localhost", cookies=create_session_cookies(app_context)) as api:
        builder = InstallationBuilder(app_context, api)
        scene, undoable_edit_key = builder.add_annotated_project()
        builder.add_linked_project()
        builder.add_scores_exports_and_tokens()
        builder.add_unfinished_jobs(scene)
        responses = {path: get_response_snapshot(api, path) for path in builder.iterate_snapshot_paths()}
    with app_context.begin_transaction() as session:
        tables = [table for table in Base.metadata.sorted_tables if table.name not in EPHEMERAL_TABLES]
        assert not [table.name for table in tables if not session.scalar(select(func.count()).select_from(table))]
    output_directory.mkdir(exist_ok=True)
    create_backup(app_context, Path("backup.zip"), ignore_progress)
    with (
        ZipFile("backup.zip") as backup,
        ZipFile(output_directory / "backup.zip", "w", ZIP_DEFLATED, compresslevel=9) as compressed,
    ):
        for name in backup.namelist():
            compressed.writestr(name, backup.read(name))
    expected = {"undoable": undoable_edit_key, "export": export_label_rows(app_context, Path("out")), **responses}
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    assert str(Path.cwd()) not in text
    (output_directory / "expected.json").write_text(text)


if __name__ == "__main__":
    version_directory = Path(__file__).resolve().parent / sys.argv[1]
    with tempfile.TemporaryDirectory() as temporary_path, patch("socket.gethostname", lambda: "worker-1"):
        os.chdir(temporary_path)
        create_installation(version_directory)
