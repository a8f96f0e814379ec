"""The interface through which a job handler writes results, reports progress and is preempted."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy.orm import Session

from maskloop_server.context import AppContext
from maskloop_server.db.engine import DATABASE_UNAVAILABLE_ERRORS
from maskloop_server.db.models.jobs import Job
from maskloop_server.jobs.leases import LeaseLostError, find_next_job, renew_lease
from maskloop_workers.runtime.priority_gate import QueuePriorityGate

_REPORT_INTERVAL_SECONDS = 0.25


class JobPreempted(Exception):
    """Raised to requeue the running job, which later resumes from its stored results."""


class JobContext:
    """A claimed job and its lease. If `job_ids` is not None, only those jobs can preempt it."""

    def __init__(
        self,
        app_context: AppContext,
        job: Job,
        priority_gate: QueuePriorityGate,
        stop_event: threading.Event,
        job_ids: Collection[int] | None,
    ) -> None:
        self.app_context = app_context
        self.job = job
        self._priority_gate = priority_gate
        self._stop_event = stop_event
        self._job_ids = job_ids
        self._last_report_time = 0.0

    @contextmanager
    def open_write_transaction(self, **job_columns: Any) -> Iterator[Session]:
        """Yield a session whose commit renews the lease and sets `job_columns`, or raises `LeaseLostError`."""
        with self.app_context.begin_transaction() as session:
            yield session
            renew_lease(session, self.job, self.app_context.settings.lease_seconds, **job_columns)

    @contextmanager
    def maintain_lease(self) -> Iterator[None]:
        """Renew the lease from a background thread while the block runs."""
        finished_event = threading.Event()

        def renew_periodically() -> None:
            while not finished_event.wait(self.app_context.settings.lease_seconds / 4):
                with suppress(LeaseLostError, *DATABASE_UNAVAILABLE_ERRORS), self.open_write_transaction():
                    pass

        threading.Thread(target=renew_periodically, daemon=True).start()
        try:
            yield
        finally:
            finished_event.set()

    def report_progress(self, status: str, completed: int, total: int, *, preemptible: bool = False) -> None:
        """Store `status` and the fraction `completed / total`, after pausing for higher-priority queues.

        Raise `JobPreempted` if the worker is stopping or, with `preemptible`, if a higher-priority job is queued.
        """
        if self._stop_event.is_set():
            raise JobPreempted
        self._priority_gate.wait_for_higher_priority(self.job.queue_name)
        if time.monotonic() - self._last_report_time > _REPORT_INTERVAL_SECONDS:
            with self.open_write_transaction(status=status, progress=completed / max(total, 1)):
                self._last_report_time = time.monotonic()
            if preemptible:
                self.raise_if_preempted()

    def raise_if_preempted(self) -> None:
        """Raise `JobPreempted` if a job of higher priority is waiting in the same queue."""
        with self.app_context.begin_transaction() as session:
            next_job = find_next_job(session, self.job.queue_name, self._job_ids)
        if next_job and next_job.priority > self.job.priority:
            raise JobPreempted
