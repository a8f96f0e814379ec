"""The task that parses reference labels and stores them for later scoring."""

from typing import Any

from maskloop_server.context import reserve_storage_key
from maskloop_server.db.models.scoring import Reference
from maskloop_server.imports.sources import remove_uploaded_sources
from maskloop_server.scoring.references import write_reference
from maskloop_server.scoring.schemas import NewReference
from maskloop_server.scoring.sources import open_label_source
from maskloop_workers.runtime.job_context import JobContext


def import_reference(job_context: JobContext, params: NewReference) -> dict[str, Any]:
    """Store the labels of `params` as a reference of the job's project, and return its `reference_id`."""
    app_context, result = job_context.app_context, dict[str, Any]()
    with (
        open_label_source(app_context, params.labels, params.to_read_options(), job_context.report_progress) as layout,
        reserve_storage_key(app_context, "references") as key,
    ):
        contents = write_reference(
            layout, app_context.get_local_path(key), params.sequence, job_context.report_progress
        ).model_dump()
        app_context.publish_key(key)
        with job_context.open_write_transaction(result=result) as session:
            session.add(
                reference := Reference(
                    project_id=job_context.job.project_id, name=params.name, directory=key, contents=contents
                )
            )
            session.flush()
            result["reference_id"] = reference.id
    remove_uploaded_sources(app_context, params.labels)
    return result
