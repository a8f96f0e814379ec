"""The registry of running workers. It is informational: leases alone decide which worker runs a job."""

import os
import socket
from collections.abc import Iterable
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.jobs import Job, QueueName, Worker
from maskloop_server.jobs.schemas import WorkerView

HEARTBEAT_INTERVAL_SECONDS = 5
_HEARTBEAT_TIMEOUT = timedelta(seconds=3 * HEARTBEAT_INTERVAL_SECONDS)
_FINISHED_JOB_RETENTION = timedelta(hours=1)


def get_worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def is_alive() -> ColumnElement[bool]:
    return Worker.seen_at > get_utc_now() - _HEARTBEAT_TIMEOUT


def record_heartbeat(session: Session, queue_names: Iterable[QueueName], started_at: datetime) -> None:
    session.merge(
        Worker(name=get_worker_name(), queue_names=list(queue_names), started_at=started_at, seen_at=get_utc_now())
    )
    session.execute(delete(Worker).where(~is_alive()))
    # Every correction or click leaves a finished job that is never read again.
    is_expired = Job.finished_at < get_utc_now() - _FINISHED_JOB_RETENTION
    session.execute(
        delete(Job).where(Job.state == "done", Job.queue_name.in_(("interactive", "regenerate")), is_expired)
    )


def unregister_worker(session: Session) -> None:
    session.execute(delete(Worker).filter_by(name=get_worker_name()))


def list_workers(session: Session) -> list[WorkerView]:
    running_jobs = session.execute(
        select(Job.worker, Job.kind).where(Job.state == "running", Job.lease_expires_at > get_utc_now())
    ).all()
    return [
        WorkerView(
            name=worker.name,
            lanes=worker.queue_names,
            started_at=worker.started_at,
            seen_at=worker.seen_at,
            running=[kind for name, kind in running_jobs if name == worker.name],
        )
        for worker in session.scalars(select(Worker).where(is_alive()).order_by(Worker.name))
    ]
