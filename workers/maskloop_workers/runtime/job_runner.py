"""Claiming and execution of job rows, shared by the embedded worker, Celery workers and the command line."""

import logging
import pkgutil
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from importlib import import_module
from typing import Any

from maskloop.errors import InputError
from maskloop_server.context import AppContext
from maskloop_server.db.engine import DATABASE_UNAVAILABLE_ERRORS, format_database_error
from maskloop_server.db.models.jobs import QUEUED_VALUES, Job, JobKind, QueueName, build_terminal_values
from maskloop_server.jobs.leases import LeaseLostError, claim_job
from maskloop_workers.runtime.job_context import JobContext, JobPreempted
from maskloop_workers.runtime.priority_gate import QueuePriorityGate

# Handlers are referenced by import path, so that torch is imported only when a job needs it.
_TASK_HANDLERS: dict[JobKind, str] = {
    "segment": "maskloop_workers.tasks.segment:segment_object",
    "follow": "maskloop_workers.tasks.propagate:propagate_track",
    "generate_track": "maskloop_workers.tasks.generate:generate_track_masks",
    "train_head": "maskloop_workers.tasks.train_head:train_head",
    "export": "maskloop_workers.tasks.export:export_project",
    "import": "maskloop_workers.tasks.import_files:import_files",
    "score": "maskloop_workers.tasks.score:run_scoring_job",
    "prelabel": "maskloop_workers.tasks.prelabel:prelabel_sequences",
    "link": "maskloop_workers.tasks.link:link_detections",
    "train_trackrcnn": "maskloop_workers.tasks.train_trackrcnn:train_trackrcnn",
    "train_tracker": "maskloop_workers.tasks.train_tracker:train_tracker",
}

logger = logging.getLogger(__name__)


class JobRunner:
    def __init__(self, app_context: AppContext) -> None:
        self.app_context = app_context
        self.stop_event = threading.Event()
        self._priority_gate = QueuePriorityGate()

    def drain_queue(self, queue_name: QueueName) -> None:
        """Run the jobs of `queue_name` until none is left or `stop_event` is set. Errors are logged, not raised."""
        try:
            while not self.stop_event.is_set() and self.run_next_job(queue_name):
                pass
        # The job's lease expires and it is claimed again. The consumer thread must survive any error.
        except DATABASE_UNAVAILABLE_ERRORS as error:
            logger.warning("The database failed: %s", format_database_error(error))
        except Exception:
            logger.exception("The %s lane met an unexpected error", queue_name)

    def run_next_job(self, queue_name: QueueName, job_ids: Collection[int] | None = None) -> bool:
        """Claim and run one job of `queue_name`, restricted to `job_ids` if given. Return whether there was one."""
        with self.app_context.begin_transaction() as session:
            job = claim_job(session, self.app_context.settings.lease_seconds, queue_name, job_ids)
        if job is None:
            return False
        job_context = JobContext(self.app_context, job, self._priority_gate, self.stop_event, job_ids)
        with suppress(LeaseLostError), self._priority_gate.register_job(job), job_context.maintain_lease():
            start_time = time.monotonic()
            final_values = _run_handler(job_context)
            with job_context.open_write_transaction(**final_values):
                pass
            # A command, which passes `job_ids`, reports the failure of its jobs itself.
            log_level = logging.WARNING if final_values["state"] == "failed" and job_ids is None else logging.INFO
            outcome = final_values.get("error") or final_values["state"]
            logger.log(
                log_level, "Job %s (%s) after %.2f s: %s", job.id, job.kind, time.monotonic() - start_time, outcome
            )
        return True


def import_torch() -> None:
    """Import torch and torchvision completely, before any thread imports one of their submodules.

    A thread that imports a submodule of a partially initialized package does not wait for the package.
    """
    import_module("torchvision")


def _run_handler(job_context: JobContext) -> dict[str, Any]:
    """Call the job's handler, and return the column values that finish or requeue the job."""
    try:
        if job_context.job.queue_name != "files":
            import_torch()
        result = pkgutil.resolve_name(_TASK_HANDLERS[job_context.job.kind])(job_context)
    except JobPreempted:
        return QUEUED_VALUES
    except (LeaseLostError, *DATABASE_UNAVAILABLE_ERRORS):
        raise
    except Exception as error:
        return build_terminal_values("failed", error=_format_job_error(job_context.job, error))
    return build_terminal_values("done", result=result)


def _format_job_error(job: Job, error: Exception) -> str:
    """Return the message to store for `error`, and log the traceback if the error is unexpected."""
    if isinstance(error, InputError | OSError):
        return str(error)
    logger.exception("Job %s (%s) failed", job.id, job.kind)
    return f"{type(error).__name__}: {error}"
