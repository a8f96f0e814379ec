"""The commands and health checks of docker-compose.yml, run as processes with separate home directories."""

import os
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from uuid import uuid4
from zipfile import ZipFile

import pytest
import yaml

from harness.installation import Installation
from harness.mock_s3 import run_mock_s3
from harness.polling import wait_until
from harness.services import find_free_port
from maskloop.masks.mask import Mask

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]


def get_service_arguments(service):
    program, *arguments = SERVICES[service]["command"]
    assert program == "maskloop"
    return arguments


def is_healthy(service, installation):
    kind, *check = SERVICES[service]["healthcheck"]["test"]
    command = ["sh", "-c", check[0].replace("$$", "$")] if kind == "CMD-SHELL" else check
    environment = installation.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{installation.env['PATH']}"}
    return subprocess.run(command, env=environment, capture_output=True).returncode == 0


def test_only_the_web_port_is_published_and_no_secret_is_built_in():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["server"]
    settings = [item for service in SERVICES.values() for item in service.get("environment", {}).items()]
    assert {value[:21] for name, value in settings if "PASSWORD" in name} == {"${POSTGRES_PASSWORD:?"}


def test_dotenv_sets_the_urls_but_cannot_move_files_or_publish_http_by_accident():
    assert SERVICES["server"]["ports"] == ["${WEB_HOST:-127.0.0.1}:${WEB_PORT:-8000}:8000"]
    for service in (service for service in SERVICES.values() if "build" in service):
        environment = service["environment"]
        for name in ("MASKLOOP_DATABASE_URL", "MASKLOOP_BROKER_URL"):
            assert environment[name].startswith(f"${{{name}:-")
        assert f"files:{environment['MASKLOOP_HOME']}" in service["volumes"]


@pytest.mark.slow
def test_services_run_the_annotation_loop_with_s3_storage(tmp_path, tiny_model, sample, postgres, redis_url):
    port = find_free_port()
    shared_settings = {
        "database_url": postgres(),
        "broker_url": redis_url,
        "storage_url": "s3://maskloop",
        "port": port,
    }
    server, worker, admin = (Installation(tmp_path / name, model=tiny_model, **shared_settings) for name in "abc")
    with run_mock_s3() as s3_environment, server, worker, Installation(tmp_path / "restored") as restored:
        for installation in (server, worker, admin):
            installation.env |= s3_environment
        assert admin.run_command(*get_service_arguments("migrate")).returncode == 0
        assert not is_healthy("server", server) and not is_healthy("worker", worker)
        server.worker = worker.start_command(*get_service_arguments("worker"))
        server.start_server(*get_service_arguments("server"), port=port)
        admin.run_json_command("import", "p", sample.frames, "--boxes", sample.boxes)
        server.wait_for_jobs(1)
        assert is_healthy("server", server) and is_healthy("worker", worker)

        api = server.api
        (item,) = api.post("/projects/1/queue/pull", json={}).json()["items"]
        operation = {"type": "set_mask", "track_id": item["track_id"], "frame": item["frame"], "base_version": 2**30}
        edit = {"key": uuid4().hex, "operations": [operation | {"rle": Mask.create_empty(540, 960).rle}]}
        api.post("/sequences/1/edits", json=edit).raise_for_status()
        job_id = api.post("/projects/1/exports", json={}).json()["id"]
        export_id = wait_until(lambda: server.list_jobs(1) and api.get(f"/jobs/{job_id}").json()["result"])["export_id"]
        with ZipFile(BytesIO(api.get(f"/exports/{export_id}/download").content)) as archive:
            assert sum(name.startswith("images/") for name in archive.namelist()) == 12

        token = admin.run_command("token", "owner").stdout.strip()
        api.cookies.clear()
        metrics = api.get("/metrics", headers={"authorization": f"Bearer {token}"}).text
        assert 'maskloop_workers{lane="regenerate"} 1.0' in metrics
        assert 'maskloop_request_seconds_count{route="post_edit",status="200"} 1.0' in metrics
        for command in (["invite", "p"], ["reset-password", "owner"]):
            secret = admin.run_command(*command).stdout.strip().partition("/join#")[2]
            api.post("/auth/link", json={"secret": secret}).raise_for_status()

        assert admin.run_command("backup", tmp_path / "backup.zip").returncode == 0
        assert restored.run_command("restore", tmp_path / "backup.zip").returncode == 0
        assert restored.run_json_command("users") == [{"name": "owner", "is_owner": True, "roles": {}}]
        assert restored.run_json_command("export", "p", tmp_path / "out")["frames"] == 12
