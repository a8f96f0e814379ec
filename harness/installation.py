"""An installation that is run through the command line, in subprocesses with a separate `MASKLOOP_HOME`."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, suppress
from typing import Any

import httpx

from harness.accounts import PASSWORD
from harness.polling import wait_until


class Installation(ExitStack):
    """Runs commands with each of `settings` as a `MASKLOOP_*` variable, and stops its processes on exit."""

    def __init__(self, home, **settings):
        super().__init__()
        self.home = home
        self.worker: Any = None
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("MASKLOOP_")}
        self.env |= {
            f"MASKLOOP_{name.upper()}": str(value)
            for name, value in {"home": home, "trackrcnn_start": "random", **settings}.items()
        }
        self.command = [sys.executable, "-m", "maskloop_cli"]

    def run_command(self, *arguments):
        return subprocess.run([*self.command, *map(str, arguments)], env=self.env, capture_output=True, text=True)

    def run_json_command(self, *arguments):
        completed_process = self.run_command(*arguments, "--json")
        assert completed_process.returncode == 0, completed_process.stderr
        return json.loads(completed_process.stdout)

    def start_command(self, *arguments, **options):
        process = subprocess.Popen(
            [*self.command, *map(str, arguments)], env=self.env, stdout=subprocess.PIPE, text=True, **options
        )
        self.callback(_stop_process, process)
        return process

    def start_server(self, command="serve", port=0):
        """Start the server, and a worker if a broker is configured, and return the server's URL.

        Set the attributes `server`, `url` and `api`, an HTTP client that is signed in as the owner.
        """
        if "MASKLOOP_BROKER_URL" in self.env and self.worker is None:
            self.worker = self.start_command("worker")
        self.server = self.start_command(command, "--port", port)
        self.url = re.search(r"http://\S+", self.server.stdout.readline())[0]
        self.api = self.enter_context(httpx.Client(base_url=f"{self.url}/api", timeout=120, trust_env=False))
        owner = {"name": "owner", "password": PASSWORD}
        if self.api.get("/auth/status").json()["has_owner"]:
            self.api.post("/auth/sign-in", json=owner).raise_for_status()
        else:
            secret = next(line for line in self.server.stdout if "/join#" in line).strip().partition("#")[2]
            self.api.post("/auth/join", json=owner | {"secret": secret}).raise_for_status()
        return self.url

    def list_jobs(self, project_id: int) -> list[dict[str, Any]]:
        """Return the jobs of `project_id`, asserting that none has failed and that the worker is running."""
        assert self.worker is None or self.worker.poll() is None, f"the worker exited with {self.worker.poll()}"
        jobs: list[dict[str, Any]] = self.api.get(f"/projects/{project_id}/jobs").json()
        assert not (errors := [job["error"] for job in jobs if job["state"] == "failed"]), errors
        return jobs

    def wait_for_jobs(self, project_id: int) -> None:
        wait_until(
            lambda: all(job["state"] not in ("queued", "running") for job in self.list_jobs(project_id)),
            300,
            poll_interval_seconds=0.1,
        )


def _stop_process(process):
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=20)
    process.kill()
