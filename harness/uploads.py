"""Uploads over HTTP, whose jobs run in the calling process."""

from maskloop_workers.runtime.job_runner import JobRunner


def start_upload(api, project_id, files):
    file_entries = [{"path": path, "size": len(content)} for path, content in files.items()]
    return api.post(f"/api/projects/{project_id}/uploads", json={"files": file_entries})


def upload_files(api, project_id, files):
    """Upload `files`, a mapping from path to bytes, and return the import source that refers to the upload."""
    upload, data = start_upload(api, project_id, files).raise_for_status().json(), b"".join(files.values())
    for chunk_index in upload["missing"]:
        send_chunk(api, upload, chunk_index, data).raise_for_status()
    return {"upload": upload["id"]}


def send_chunk(api, upload, chunk_index, data):
    chunk = data[chunk_index * upload["chunk_bytes"] :][: upload["chunk_bytes"]]
    headers = {"Content-Type": "application/octet-stream"}
    return api.put(f"/api/uploads/{upload['id']}/chunks/{chunk_index}", content=chunk, headers=headers)


def read_directory_files(directory):
    return {
        path.relative_to(directory.parent).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


def run_queued_job(app_context, api, response):
    """Run the job that `response` describes, and return its final JSON representation."""
    assert response.is_success, response.text
    JobRunner(app_context).run_next_job("files", [response.json()["id"]])
    return api.get(f"/api/jobs/{response.json()['id']}").json()


def get_job_result(app_context, api, response):
    job = run_queued_job(app_context, api, response)
    assert job["state"] == "done", job["error"]
    return job["result"]
