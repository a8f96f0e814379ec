"""Synchronous job execution for commands, which run their own jobs unless a worker has claimed them."""

import time
from concurrent.futures import ThreadPoolExecutor, wait

from sqlalchemy import select

from maskloop.errors import InputError
from maskloop.progress import ProgressCallback
from maskloop_server.context import AppContext
from maskloop_server.db.models.jobs import Job
from maskloop_workers.runtime.job_runner import JobRunner

_POLL_INTERVAL_SECONDS = 0.2
_BATCH_SIZE = 100  # Each poll reads at most this many job rows, regardless of the project's track count.


def run_jobs_to_completion(app_context: AppContext, job_ids: list[int], progress: ProgressCallback) -> None:
    """Run or wait for all of `job_ids`, and raise `InputError` if one fails or is cancelled."""
    with app_context.begin_transaction() as session:
        long_job_ids = set(session.scalars(select(Job.id).filter_by(state="queued", queue_name="long")))
    # Training of the shared head runs first, because mask generation uses its weights.
    job_ids = sorted(job_ids, key=lambda job_id: job_id not in long_job_ids)
    runner = JobRunner(app_context)
    with ThreadPoolExecutor(1) as pool:
        future = None
        try:
            for offset in range(0, len(job_ids), _BATCH_SIZE):
                batch = job_ids[offset : offset + _BATCH_SIZE]
                while unfinished_jobs := _list_unfinished_jobs(app_context, batch):
                    if future is None or future.done():
                        if future and not future.result():
                            time.sleep(_POLL_INTERVAL_SECONDS)  # Workers have claimed all remaining jobs.
                        future = pool.submit(
                            runner.run_next_job, unfinished_jobs[0].queue_name, [job.id for job in unfinished_jobs]
                        )
                    status = next((job.status for job in unfinished_jobs if job.state == "running"), "Starting")
                    completed = (
                        offset + len(batch) - len(unfinished_jobs) + sum(job.progress for job in unfinished_jobs)
                    )
                    progress(status, round(100 * completed), 100 * len(job_ids))
                    wait([future], _POLL_INTERVAL_SECONDS)
        finally:
            runner.stop_event.set()


def _list_unfinished_jobs(app_context: AppContext, job_ids: list[int]) -> list[Job]:
    """Return the jobs of `job_ids` that are not done, with queued ones first. Raise if one failed or was cancelled."""
    with app_context.begin_transaction() as session:
        jobs = session.scalars(select(Job).where(Job.id.in_(job_ids), Job.state != "done")).all()
    for job in jobs:
        if job.state in ("failed", "cancelled"):
            raise InputError(job.error or f"Job {job.id} was cancelled")
    return sorted(jobs, key=lambda job: (job.state != "queued", job.queue_name != "long"))
