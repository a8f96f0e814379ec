"""Synchronous execution of a single job from a command."""

from typing import Any

from maskloop_cli.terminal import show_progress_bar
from maskloop_server.context import AppContext
from maskloop_server.db.models.jobs import Job
from maskloop_workers.runtime.inline_runner import run_jobs_to_completion


def wait_for_job_result(app_context: AppContext, job: Job) -> dict[str, Any]:
    """Run `job`, or wait for the worker that has claimed it, with a progress bar, and return its result."""
    with show_progress_bar() as progress:
        run_jobs_to_completion(app_context, [job.id], progress)
    with app_context.begin_transaction() as session:
        return session.get_one(Job, job.id).result or {}
