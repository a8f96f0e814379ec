"""Tests of resumable uploads, import jobs and server paths."""

import shutil
from pathlib import Path

import pytest

from harness.label_clips import build_dataset, build_street_clip
from harness.synthetic_videos import write_video
from harness.uploads import get_job_result, read_directory_files, run_queued_job, send_chunk, start_upload, upload_files
from maskloop.api import write_dataset
from maskloop_server.imports import uploads
from maskloop_workers.runtime.job_context import JobContext

on_sqlite = pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)


@pytest.fixture
def project_id(client):
    return client.post("/api/projects", json={"name": "p"}).json()["id"]


@pytest.fixture
def start_import(client, project_id):
    return lambda **body: client.post(f"/api/projects/{project_id}/imports", json=body)


def list_temporary_files(app_context):
    return [path for directory in ("uploads", "scratch") for path in app_context.get_local_path(directory).glob("*")]


def test_an_upload_is_resumed_previewed_mapped_and_imported(
    app_context, client, project_id, start_import, tmp_path, monkeypatch
):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 1000)
    write_dataset(
        build_dataset(build_street_clip(tmp_path), build_street_clip(tmp_path, name="b", split="val")),
        tmp_path / "set",
        "coco",
        ignored_frames="keep",
    )
    files = read_directory_files(tmp_path / "set") | {"set/empty.md": b""}
    upload, data = start_upload(client, project_id, files).json(), b"".join(files.values())
    assert [send_chunk(client, upload, number, data).status_code for number in (2, 0, 0, 99)] == [204, 204, 204, 400]
    assert send_chunk(client, upload, 1, data[:1500]).status_code == 400
    assert start_import(footage={"upload": upload["id"]}).status_code == 409
    assert start_upload(client, project_id, files).json() == upload | {"missing": [1, *upload["missing"][3:]]}

    source = upload_files(client, project_id, files)
    preview = get_job_result(app_context, client, start_import(footage=source, only_look=True))
    assert [(sequence["name"], sequence["frames"]) for sequence in preview["sequences"]] == [("0001", 3), ("b", 3)]
    assert {"name": "wild horse", "count": 4, "target": ""} in preview["classes"]
    assert preview["notes"] == ["Passed over empty.md: not footage or labels"]
    assert client.get(f"/api/projects/{project_id}").json()["sequences"] == []

    report = get_job_result(
        app_context, client, start_import(footage=source, class_map={"wild horse": "car", "pedestrian": ""})
    )
    assert (report["masks"], report["skipped"]) == (8, {"pedestrian": 4})
    assert [sequence["split"] for sequence in client.get(f"/api/projects/{project_id}").json()["sequences"]] == [
        "train",
        "val",
    ]
    assert not list_temporary_files(app_context)


@on_sqlite
def test_a_canceled_import_changes_nothing_and_is_resumed(
    app_context, client, project_id, start_import, tmp_path, monkeypatch
):
    write_video(tmp_path / "drive.mp4", range(60))
    archive = Path(shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "drive.mp4"))
    response = start_import(footage=upload_files(client, project_id, {"packed.zip": archive.read_bytes()}), every=2)
    job_url, report_progress = f"/api/jobs/{response.json()['id']}", JobContext.report_progress

    def cancel_at_half_progress(job_context, status, completed_count, total):
        if status == "Reading drive" and completed_count >= total / 2:
            client.post(f"{job_url}/cancel")
            job_context._last_report_time = 0
        report_progress(job_context, status, completed_count, total)

    with monkeypatch.context() as patch:
        patch.setattr(JobContext, "report_progress", cancel_at_half_progress)
        assert run_queued_job(app_context, client, response)["state"] == "cancelled"
    staged_mtimes = {
        path.name: path.stat().st_mtime_ns for path in app_context.get_local_path("scratch").rglob("*.jpg")
    }
    assert len(staged_mtimes) == 15 and client.get(f"/api/projects/{project_id}").json()["sequences"] == []
    assert get_job_result(app_context, client, client.post(f"{job_url}/retry"))["frames"] == 30
    assert {
        path.name: path.stat().st_mtime_ns for path in app_context.get_local_path("frames").rglob("*.jpg")
    }.items() > staged_mtimes.items()
    assert not list_temporary_files(app_context)


@on_sqlite
def test_an_upload_is_private_to_its_user_and_rejects_unsafe_paths(
    app_context, client, client_factory, project_id, start_import
):
    for paths in (["../a"], ["/a"], ["a/./b"], ["a\\b"], ["C:/a"], ["a\0"], [""], ["a", "a/b"]):
        assert start_upload(client, project_id, dict.fromkeys(paths, b"")).status_code == 400, paths
    source, other_lead = (
        upload_files(client, project_id, {"a.txt": b"text"}),
        client_factory("lead-2", {project_id: "lead"}),
    )
    assert start_upload(other_lead, project_id, {"a.txt": b"text"}).json()["missing"] == [0]
    assert other_lead.post(f"/api/projects/{project_id}/imports", json={"labels": source}).status_code == 404
    assert other_lead.delete(f"/api/uploads/{source['upload']}").status_code == 404
    assert (
        start_upload(client_factory("reviewer-1", {project_id: "reviewer"}), project_id, {"a": b""}).status_code == 403
    )
    assert client.delete(f"/api/uploads/{source['upload']}").status_code == 204
    assert not list_temporary_files(app_context)


@on_sqlite
def test_server_paths_stay_inside_the_roots(app_context, client, start_import, tmp_path):
    root, outside_directory = tmp_path / "root", tmp_path / "root-2"
    for directory in (root / "set", outside_directory):
        write_dataset(build_dataset(build_street_clip(tmp_path)), directory, "mot")
    assert "which is not set" in start_import(footage={"path": str(root)}).json()["detail"]
    app_context.settings.import_roots = [root]
    (root / "out").symlink_to(outside_directory)
    for path in (outside_directory, root / "../root-2", root / "out", root / "out/missing", "set"):
        assert start_import(footage={"path": str(path)}).status_code == 403
        assert client.get("/api/import-paths", params={"folder": str(path)}).status_code == 403
    assert client.get("/api/import-paths", params={"folder": str(root / "set")}).json()[0] == f"{root}/set/0001/"
    assert get_job_result(app_context, client, start_import(footage={"path": str(root / "set")}))["boxes"] == 4

    for name, requested_path in (("img1/000001.jpg", ""), ("gt/labels.txt", "gt/gt.txt")):
        (root / "set/0001" / name).unlink()
        (root / "set/0001" / name).symlink_to(outside_directory / "0001" / name)
        job = run_queued_job(
            app_context, client, start_import(labels={"path": str(root / "set/0001" / requested_path)})
        )
        assert f"{name} lies or leads outside" in job["error"]
