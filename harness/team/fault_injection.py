"""Fault injection, which kills and restarts each process of a deployment while annotators save edits."""

import random
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from harness.polling import wait_until
from harness.services import PostgresServer, RedisServer, find_free_port, list_process_tree
from harness.team.annotators import RequestLog, run_annotators
from harness.team.consistency_check import count_discrepancies
from harness.team.deployment import PROJECT_ID, Deployment
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.tracks import Track

LEASE_SECONDS = 3
_ANNOTATOR_COUNT = 4
_TIMEOUT_SECONDS = 500
_PAUSE_SECONDS = 0.4


def run_fault_injection(deployment: Deployment, kill_count: int, frame_count: int) -> dict[str, Any]:
    """Kill each process `kill_count` times, exhaust the storage once, and return the counts of outcomes."""
    port = find_free_port()
    deployment.installation.start_server(port=port)
    faults: dict[str, Callable[[], None]] = {
        "server": lambda: _kill_server(deployment, port),
        "worker": lambda: _kill_worker(deployment),
    }
    if (postgres := deployment.postgres) and (redis := deployment.redis):
        faults |= {"redis": lambda: _kill_service(redis), "postgres": lambda: _kill_service(postgres)}
    rng = random.Random(0)
    fault_schedule = rng.sample([*faults] * kill_count, len(faults) * kill_count)
    with run_annotators(deployment, _ANNOTATOR_COUNT, _PAUSE_SECONDS, redraw_frame_count=frame_count) as log:
        for name in fault_schedule:
            _wait_for_saves(log)
            time.sleep(rng.random() / 2)
            faults[name]()
        _wait_for_saves(log)
        rejected_count = _simulate_full_storage(deployment, log)
        _wait_for_saves(log)
    wait_until(lambda: _has_finished_all_jobs(deployment), _TIMEOUT_SECONDS, poll_interval_seconds=0.5)
    return {
        "kills": dict(Counter(fault_schedule)),
        "refused_while_full": rejected_count,
        "saves": len(log.acknowledged_edits),
        "failures": dict(log.failure_counts),
        **count_discrepancies(deployment.app_context, log.acknowledged_edits),
        "jobs": _count_jobs_by_state(deployment),
        "stale_without_a_failed_job": _count_abandoned_stale_masks(deployment),
    }


def _wait_for_saves(log: RequestLog) -> None:
    initial_count = len(log.acknowledged_edits)
    wait_until(lambda: len(log.acknowledged_edits) >= initial_count + _ANNOTATOR_COUNT, _TIMEOUT_SECONDS)


def _kill_server(deployment: Deployment, port: int) -> None:
    deployment.installation.server.kill()
    deployment.installation.server.wait()
    deployment.installation.server = deployment.installation.start_command("serve", "--port", port)


def _kill_service(service: PostgresServer | RedisServer) -> None:
    service.kill()
    time.sleep(0.5)
    service.start()


def _kill_worker(deployment: Deployment) -> None:
    def find_busy_worker() -> psutil.Process | None:
        _supervise_worker(deployment)
        candidates = (
            list_process_tree(deployment.installation.worker)
            if deployment.redis
            else list_process_tree(deployment.installation.server)[1:]
        )
        with deployment.app_context.begin_transaction() as session:
            worker_name_query = select(Job.worker).where(
                Job.state == "running", Job.lease_expires_at > get_utc_now(), Job.progress > 0
            )
            worker_names = session.scalars(worker_name_query).all()
        return next(
            (process for process in candidates for name in worker_names if name and name.endswith(f":{process.pid}")),
            None,
        )

    wait_until(
        find_busy_worker, _TIMEOUT_SECONDS, ignored_exceptions=OperationalError, poll_interval_seconds=0.1
    ).kill()
    time.sleep(0.5)
    _supervise_worker(deployment)


def _supervise_worker(deployment: Deployment) -> None:
    """Restart the Celery worker if it has exited, as it does when it starts while Postgres or Redis is down.

    The embedded worker is restarted by the server.
    """
    if deployment.redis and deployment.installation.worker.poll() is not None:
        deployment.installation.worker = deployment.installation.start_command("worker")


def _has_finished_all_jobs(deployment: Deployment) -> bool:
    _supervise_worker(deployment)
    return not _count_jobs_by_state(deployment).keys() & {"queued", "running"}


def _simulate_full_storage(deployment: Deployment, log: RequestLog) -> int:
    """Temporarily limit all processes to a file size of 1 KiB, and return the number of 503 responses."""
    initial_count, installation = log.failure_counts["503"], deployment.installation
    parents = [installation.server, installation.worker, deployment.postgres and deployment.postgres.process]
    deployment.installation.api.post(f"/projects/{PROJECT_ID}/exports", json={}).raise_for_status()

    def limit_all_file_sizes(size_bytes: int) -> None:
        for process in (process for parent in parents if parent for process in list_process_tree(parent)):
            _limit_file_size(process, size_bytes)

    limit_all_file_sizes(1024)
    wait_until(lambda: log.failure_counts["503"] >= initial_count + 3 * _ANNOTATOR_COUNT)
    limit_all_file_sizes(psutil.RLIM_INFINITY)
    if deployment.postgres:  # Postgres shuts down when it cannot write its write-ahead log.
        _kill_service(deployment.postgres)
    return log.failure_counts["503"] - initial_count


def _limit_file_size(process: psutil.Process, size_bytes: int) -> None:
    with suppress(psutil.NoSuchProcess):
        command = ["prlimit", f"--pid={process.pid}", f"--fsize={size_bytes}:"]
        subprocess.run(command, user=process.uids().real, group=process.gids().real, capture_output=True)


def _count_jobs_by_state(deployment: Deployment) -> dict[str, int]:
    with deployment.app_context.begin_transaction() as session:
        return dict(session.execute(select(Job.state, func.count()).group_by(Job.state)).all())


def _count_abandoned_stale_masks(deployment: Deployment) -> int:
    """Return the number of stale masks whose track has no failed job that reports an error."""
    failed_track_ids = select(Job.track_id).where(
        Job.state == "failed", Job.error.is_not(None), Job.track_id.is_not(None)
    )
    stale_count_query = (
        select(func.count()).select_from(Shape).join(Track).where(Shape.needs_mask(), Track.id.not_in(failed_track_ids))
    )
    with deployment.app_context.begin_transaction() as session:
        return session.execute(stale_count_query).scalar_one()
