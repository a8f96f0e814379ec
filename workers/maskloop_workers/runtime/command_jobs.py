"""Jobs on paths that only a command can access, whose lease the command therefore holds from the start."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from sqlalchemy import delete
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop.progress import ProgressCallback
from maskloop_server.context import AppContext
from maskloop_server.db.engine import DATABASE_UNAVAILABLE_ERRORS
from maskloop_server.db.models.jobs import Job, JobKind, build_terminal_values
from maskloop_server.jobs.leases import LeaseLostError, begin_cli_job
from maskloop_workers.runtime.job_context import JobContext
from maskloop_workers.runtime.priority_gate import QueuePriorityGate


@contextmanager
def run_command_job(
    app_context: AppContext, kind: JobKind, project_id: int | None, show_progress: ProgressCallback
) -> Iterator[tuple[ProgressCallback, Callable[[], AbstractContextManager[Session]]]]:
    """Record the block as a job that leads can see and cancel.

    Yield a progress callback, which also calls `show_progress`, and a factory of write transactions. If `project_id` is
    None, as for an import that creates its project, no job row is stored.
    """
    if project_id is None:
        yield show_progress, app_context.begin_transaction
        return
    with app_context.begin_transaction() as session:
        job = begin_cli_job(session, kind, project_id, app_context.settings.lease_seconds)
    job_context = JobContext(app_context, job, QueuePriorityGate(), threading.Event(), None)

    def report_progress(status: str, completed: int, total: int) -> None:
        show_progress(status, completed, total)
        job_context.report_progress(status, completed, total)

    try:
        with job_context.maintain_lease():
            yield report_progress, job_context.open_write_transaction
    except LeaseLostError:
        raise InputError(f"The {kind} was cancelled") from None
    except BaseException:  # The command reports the error and leaves the database unchanged.
        with suppress(*DATABASE_UNAVAILABLE_ERRORS), app_context.begin_transaction() as session:
            session.execute(delete(Job).filter_by(id=job.id))
        raise
    with suppress(LeaseLostError), job_context.open_write_transaction(**build_terminal_values("done")):
        pass
