"""A project with one instance of every resource that a route's path can identify."""

from harness.accounts import create_session_cookies
from harness.proposals import store_proposed_tracks, store_suggestion
from harness.synthetic_scene import make_box_mask
from maskloop.formats.readers.mots_text import format_mots_row
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.jobs.service import request_job
from maskloop_workers.runtime.job_runner import JobRunner


def create_full_project(scene):
    """Add the resources to the project of `scene`, and return a valid value for each path parameter name."""
    api, app_context, project_path = scene.api, scene.app_context, f"/api/projects/{scene.project_id}"

    def post_json(path, **body):
        return api.post(path, json=body).raise_for_status().json()

    def run_job(job):
        JobRunner(app_context).run_next_job("files", [job["id"]])
        return api.get(f"/api/jobs/{job['id']}").json()["result"]

    ground_truth = format_mots_row(1, 1001, make_box_mask(0, 0, 9, 9)).encode()
    upload_id = post_json(f"{project_path}/uploads", files=[{"path": "street.txt", "size": len(ground_truth)}])["id"]
    binary_headers = {"content-type": "application/octet-stream"}
    api.put(f"/api/uploads/{upload_id}/chunks/0", content=ground_truth, headers=binary_headers).raise_for_status()
    ids = run_job(post_json(f"{project_path}/references", name="truth", labels={"upload": upload_id}))
    ids |= run_job(post_json(f"{project_path}/scores", **ids)) | run_job(post_json(f"{project_path}/exports"))
    ids["run_id"] = store_proposed_tracks(scene, ([1, 2], 10), ([4, 5], 12))
    store_suggestion(scene, "merge", 11, other_track_number=12)
    post_json(f"{project_path}/invitations", role="annotator")
    create_session_cookies(app_context, "bystander", {scene.project_id: "annotator"})
    with app_context.begin_transaction() as session:
        job = request_job(session, "train_head", scene.project_id)
        session.add(
            model := TrainedModel(
                project_id=scene.project_id, kind="tracker", name="m", initial_weights="", trained_on={}
            )
        )
    track_id = scene.get_track_id(1)
    scene.apply_edit("set_box", 1, frame=1, box=[9, 9, 70, 60])
    return ids | {
        "project_id": scene.project_id,
        "sequence_id": scene.id,
        "track_id": track_id,
        "class_id": scene.classes["car"],
        "job_id": job.id,
        "model_id": model.id,
        "user_id": api.get(f"{project_path}/members").json()[0]["id"],
        "invitation_id": api.get(f"{project_path}/invitations").json()[0]["id"],
        "token_id": post_json("/api/auth/tokens", label="script")["id"],
        "upload_id": post_json(f"{project_path}/uploads", files=[{"path": "a.txt", "size": 1}])["id"],
        "comment_id": post_json(f"/api/tracks/{track_id}/comments", frame=1, x=1, y=1, text="Look")["id"],
        "audit_id": post_json(f"{project_path}/audits")["id"],
        "edit_id": scene.get_json("/edits")[0]["id"],
        "suggestion_id": scene.get_json("/suggestions")[0]["id"],
        "frame": 1,
        "number": 0,
        "position": 0,
        "table": "people",
    }
