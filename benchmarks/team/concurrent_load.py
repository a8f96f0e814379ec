"""Request latencies with many concurrent annotators on a large project, while a lead polls the dashboard."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from harness.team.annotators import SimulatedUser, run_annotators
from harness.team.consistency_check import count_discrepancies
from harness.team.deployment import PROJECT_ID, Deployment

_PAUSE_SECONDS = 3


def measure_concurrent_load(
    deployment: Deployment, annotator_count: int, duration_seconds: float, sequence_count: int
) -> dict[str, Any]:
    if deployment.postgres:
        # Linux divides CPU time among sessions first, and each Postgres process has its own session.
        deployment.installation.worker = deployment.installation.start_command("worker", start_new_session=True)
        with suppress(FileNotFoundError):
            Path(f"/proc/{deployment.installation.worker.pid}/autogroup").write_text("19")
    deployment.installation.start_server()
    server = psutil.Process(deployment.installation.server.pid)
    for worker in (
        [psutil.Process(deployment.installation.worker.pid)] if deployment.installation.worker else server.children()
    ):
        # In production, workers run on separate machines, so this one gets only idle CPU time.
        for thread in worker.threads():
            os.sched_setscheduler(thread.id, os.SCHED_IDLE, os.sched_param(0))
    start_time = time.perf_counter()
    deployment.installation.api.get(f"/projects/{PROJECT_ID}/dashboard").raise_for_status()
    first_dashboard_seconds = time.perf_counter() - start_time
    server.cpu_percent()
    with run_annotators(deployment, annotator_count, _PAUSE_SECONDS, sequence_count=sequence_count) as log:
        lead, deadline = SimulatedUser(deployment, "lead", "lead", log), time.monotonic() + duration_seconds
        while time.monotonic() < deadline:
            dashboard = lead.send_request("dashboard", "GET", f"/projects/{PROJECT_ID}/dashboard").json()
            time.sleep(1)
        cpu_percent = server.cpu_percent()
    return {
        "masks": dashboard["total"]["boxes"],
        "saves": len(log.acknowledged_edits),
        "regenerated": sum(correction_round["masks"] for correction_round in dashboard["rounds"]),
        "failures": dict(log.failure_counts),
        **count_discrepancies(deployment.app_context, log.acknowledged_edits),
        "server_cpu_percent": cpu_percent,
        "first_dashboard_ms": round(1000 * first_dashboard_seconds),
        "ms_median_p95": {
            request_name: np.percentile(1000 * np.array(latencies), [50, 95]).round().tolist()
            for request_name, latencies in log.latencies.items()
        },
    }
