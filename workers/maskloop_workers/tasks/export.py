"""The task that exports a project to a zip archive."""

from typing import Any

from maskloop_server.context import reserve_storage_key
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.exports import Export
from maskloop_server.exports.schemas import ExportOptions
from maskloop_server.exports.service import export_to_archive
from maskloop_workers.runtime.job_context import JobContext


def export_project(job_context: JobContext) -> dict[str, Any]:
    """Export the job's project, and return the `export_id` of the stored archive."""
    if job_context.job.result:  # A previous attempt stored the result and then crashed.
        return job_context.job.result
    app_context, options, result = (
        job_context.app_context,
        ExportOptions.model_validate(job_context.job.params),
        dict[str, Any](),
    )
    with reserve_storage_key(app_context, "exports", ".zip") as key:
        export = Export(
            project_id=job_context.job.project_id, file=key, options=options.model_dump(), created_at=get_utc_now()
        )
        export.report = export_to_archive(
            app_context, export.project_id, app_context.get_local_path(key), options, job_context.report_progress
        ).model_dump()
        export.size = app_context.get_local_path(key).stat().st_size
        app_context.publish_key(key)
        with job_context.open_write_transaction(result=result) as session:
            session.add(export)
            session.flush()
            result["export_id"] = export.id
    return result
