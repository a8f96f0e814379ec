"""The task that imports uploaded files or server paths into a project."""

from typing import Any

from maskloop_server.imports.jobs import open_import_request
from maskloop_server.imports.schemas import NewImport
from maskloop_server.imports.service import import_sequence
from maskloop_server.imports.sources import remove_uploaded_sources
from maskloop_workers.runtime.job_context import JobContext


def import_files(job_context: JobContext) -> dict[str, Any]:
    """Run the job's import, remove its uploads, and return the `ImportReport` as a dict."""
    app_context, job, progress = job_context.app_context, job_context.job, job_context.report_progress
    params = NewImport.model_validate(job.params)
    report = job.result  # It is set if a worker crashed just after the import.
    if not report:
        with open_import_request(app_context, job.project_id, params, progress) as request:
            report = import_sequence(
                app_context,
                request,
                progress,
                write_transaction=job_context.open_write_transaction,
                dry_run=params.only_look,
            ).model_dump()
    if not params.only_look:
        with job_context.open_write_transaction(result=report):
            pass
        remove_uploaded_sources(app_context, params.footage, params.labels)
    return report
