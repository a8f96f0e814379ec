"""Queuing, cancellation, retry and listing of jobs. The database is the queue; the broker only notifies workers."""

import time
from functools import cache
from typing import Any
from uuid import uuid4

from sqlalchemy import ColumnElement, Select, bindparam, case, delete, select, update
from sqlalchemy.orm import Session

from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.jobs import (
    QUEUE_BY_JOB_KIND,
    QUEUED_VALUES,
    Job,
    JobKind,
    JobState,
    QueueName,
    Worker,
    build_terminal_values,
)
from maskloop_server.jobs.workers import is_alive

_MAX_LISTED = 200


def get_queues_to_notify(session: Session) -> set[QueueName]:
    queue_names: set[QueueName] = session.info.setdefault("queues_to_notify", set())
    return queue_names


def request_job(
    session: Session,
    kind: JobKind,
    project_id: int,
    *,
    sequence_id: int | None = None,
    track_id: int | None = None,
    key: str | None = None,
    params: dict[str, Any] | None = None,
    urgent: bool = False,
) -> Job:
    """Queue a job, or return the queued job with the same `key`. The latest `urgent` job runs first."""
    get_queues_to_notify(session).add(QUEUE_BY_JOB_KIND[kind])
    priority = time.time() if urgent else 0.0
    if key is not None:
        session.execute(delete(Job).where(Job.key == key, Job.state == "failed"))  # This request is its retry.
        # The update locks the row, so no worker claims the job before this transaction's changes are visible.
        values = {"params": params or {}, "priority": priority} if urgent else {"state": "queued"}
        statement = update(Job).where(Job.key == key, Job.state == "queued").values(values)
        if queued_job := session.scalars(statement.returning(Job)).first():
            return queued_job
    job = Job(
        kind=kind,
        queue_name=QUEUE_BY_JOB_KIND[kind],
        project_id=project_id,
        sequence_id=sequence_id,
        track_id=track_id,
        key=key or uuid4().hex,
        params=params or {},
        priority=priority,
        worker=_find_last_worker(session, track_id) if urgent and track_id else None,
    )
    session.add(job)
    session.flush()
    return job


def cancel_job(session: Session, job: Job) -> None:
    """Cancel `job`. A running job loses its lease, so it stops at its next write."""
    _transition_job(session, job, ("queued", "running", "failed"), **build_terminal_values("cancelled"))


def retry_job(session: Session, job: Job) -> None:
    if job.is_cli_job:
        raise ConflictError(f"This {job.kind} ran on the command line. Run its command again")
    _transition_job(
        session,
        job,
        ("failed", "cancelled"),
        **QUEUED_VALUES,
        progress=0.0,
        error=None,
        crash_count=0,
        finished_at=None,
    )
    get_queues_to_notify(session).add(job.queue_name)


def list_jobs(session: Session, project_id: int) -> list[Job]:
    return list(session.scalars(_build_list_query(), {"project": project_id}))


@cache
def is_unresolved_job() -> ColumnElement[bool]:
    return Job.state.in_(("queued", "running", "failed")) & (Job.queue_name != "interactive")


def list_unresolved_jobs(session: Session, project_id: int, sequence_id: int | None = None) -> list[Job]:
    query = _build_list_query().where(is_unresolved_job())
    if sequence_id is not None:
        query = query.where((Job.sequence_id == sequence_id) | Job.sequence_id.is_(None))
    return list(session.scalars(query, {"project": project_id}))


def _find_last_worker(session: Session, track_id: int) -> str | None:
    query = select(Job.worker).join(Worker, Worker.name == Job.worker).where(Job.track_id == track_id, is_alive())
    return session.scalar(query.order_by(Job.id.desc()).limit(1))


@cache
def _build_list_query() -> Select[Job]:
    state_order = case({"running": 0, "failed": 1, "queued": 2}, value=Job.state, else_=3)
    query = select(Job).where(Job.project_id == bindparam("project"), Job.queue_name != "interactive")
    return query.order_by(state_order, Job.id.desc()).limit(_MAX_LISTED)


def _transition_job(session: Session, job: Job, allowed_states: tuple[JobState, ...], **values: Any) -> None:
    statement = update(Job).where(Job.id == job.id, Job.state.in_(allowed_states)).values(values)
    updated_id = session.scalar(statement.returning(Job.id))
    session.refresh(job)
    if updated_id is None:
        raise ConflictError(f"Job {job.id} is {job.state}")
