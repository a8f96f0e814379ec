"""The task that scores a project or uploaded results against a reference."""

from contextlib import ExitStack
from typing import Any

from maskloop_server.db.models.scoring import Reference
from maskloop_server.db.queries import get_row
from maskloop_server.imports.sources import remove_uploaded_sources
from maskloop_server.scoring.schemas import NewReference, NewScore
from maskloop_server.scoring.service import compute_score
from maskloop_server.scoring.sources import open_label_source
from maskloop_workers.runtime.job_context import JobContext
from maskloop_workers.tasks.reference import import_reference


def run_scoring_job(job_context: JobContext) -> dict[str, Any]:
    """Import a reference if the job's parameters have `labels`, and otherwise score against a stored reference."""
    if job_context.job.result:  # A previous attempt stored the result and then crashed.
        return job_context.job.result
    if "labels" in job_context.job.params:
        return import_reference(job_context, NewReference.model_validate(job_context.job.params))
    return _score_against_reference(job_context, NewScore.model_validate(job_context.job.params))


def _score_against_reference(job_context: JobContext, params: NewScore) -> dict[str, Any]:
    with job_context.app_context.begin_transaction() as session:
        reference = get_row(session, Reference, params.reference_id)
    with ExitStack() as stack:
        results_layout = None
        if params.results:
            results_layout = stack.enter_context(
                open_label_source(
                    job_context.app_context, params.results, params.to_read_options(), job_context.report_progress
                )
            )
        scoring_result = compute_score(
            job_context.app_context, reference, results_layout, params, job_context.report_progress
        )
    result: dict[str, Any] = {}
    with job_context.open_write_transaction(result=result) as session:
        result["score_id"] = scoring_result.add_to_session(session)
    remove_uploaded_sources(job_context.app_context, params.results)
    return result
