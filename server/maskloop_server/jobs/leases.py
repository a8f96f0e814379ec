"""Job leases. A worker writes a job's results only while it holds the job's lease."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, exists, select, update
from sqlalchemy.orm import Session, aliased

from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.jobs import QUEUE_BY_JOB_KIND, Job, JobKind, QueueName, build_terminal_values
from maskloop_server.jobs.workers import get_worker_name

MAX_CRASHES = 3
_AFFINITY_TIMEOUT = timedelta(seconds=1)  # A job waits this long for the worker that caches its features.
_same_key_job = aliased(Job)


class LeaseLostError(Exception):
    """The job was cancelled, or another worker has claimed it."""


def _is_claimable() -> ColumnElement[bool]:
    is_key_leased = exists().where(
        _same_key_job.key == Job.key, _same_key_job.state == "running", _same_key_job.lease_expires_at > get_utc_now()
    )
    is_available = (
        Job.worker.is_(None) | (Job.worker == get_worker_name()) | (Job.created_at < get_utc_now() - _AFFINITY_TIMEOUT)
    )
    return Job.state.in_(("queued", "running")) & ~is_key_leased & is_available


def find_next_job(session: Session, queue_name: QueueName | None, job_ids: Collection[int] | None = None) -> Job | None:
    query = select(Job).where(_is_claimable()).order_by(Job.priority.desc(), Job.id).limit(1)
    if queue_name is not None:
        query = query.where(Job.queue_name == queue_name)
    if job_ids is not None:
        query = query.where(Job.id.in_(job_ids))
    return session.scalar(query.execution_options(populate_existing=True))


def claim_job(
    session: Session, lease_seconds: float, queue_name: QueueName | None, job_ids: Collection[int] | None = None
) -> Job | None:
    """Lease the highest-priority job that is queued or whose lease has expired, for `lease_seconds`.

    `queue_name` and `job_ids` restrict the candidates unless they are None.
    """
    while job := find_next_job(session, queue_name, job_ids):
        crash_count = job.crash_count + (job.state == "running")
        values = _build_lease_values(lease_seconds)
        if job.is_cli_job:
            values = build_terminal_values("failed", error="The command that ran it was ended. Run it again.")
        elif crash_count >= MAX_CRASHES:
            error = f"The worker died {crash_count} times on this job. It may have run out of memory."
            values = build_terminal_values("failed", error=error)
        # Its worker may have been in one long transaction, which renews the lease when it commits.
        is_unchanged = (Job.state == job.state) & Job.lease_expires_at.is_not_distinct_from(job.lease_expires_at)
        statement = update(Job).where(Job.id == job.id, is_unchanged).values(crash_count=crash_count, **values)
        if session.scalar(statement.returning(Job.state)) == "running":
            session.refresh(job)
            return job
    return None


def begin_cli_job(session: Session, kind: JobKind, project_id: int, lease_seconds: float) -> Job:
    job_values = {
        "kind": kind,
        "queue_name": QUEUE_BY_JOB_KIND[kind],
        "key": uuid4().hex,
        "params": {},
        "priority": 0.0,
    }
    session.add(job := Job(project_id=project_id, is_cli_job=True, **job_values, **_build_lease_values(lease_seconds)))
    return job


def _build_lease_values(lease_seconds: float) -> dict[str, Any]:
    lease = {"lease": uuid4().hex, "lease_expires_at": get_utc_now() + timedelta(seconds=lease_seconds)}
    return {"state": "running", "status": "Starting", "worker": get_worker_name(), **lease}


def renew_lease(session: Session, job: Job, lease_seconds: float, /, **values: Any) -> None:
    """Extend the lease of `job` by `lease_seconds` from now and set `values`, or raise `LeaseLostError`.

    The update locks the job's row, so no other worker can claim the job before this transaction commits.
    """
    statement = update(Job).where(Job.id == job.id, Job.lease == job.lease, Job.state == "running")
    statement = statement.values(lease_expires_at=get_utc_now() + timedelta(seconds=lease_seconds), **values)
    if session.scalar(statement.returning(Job.id)) is None:
        raise LeaseLostError
