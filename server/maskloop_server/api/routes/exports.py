"""The routes for exports."""

from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import FileResponse
from sqlalchemy import select

from maskloop_server.api.access import LeadProjectDep, require_row_access
from maskloop_server.api.dependencies import AppContextDep, SessionDep
from maskloop_server.api.responses import LargeFileResponse
from maskloop_server.db.models.exports import Export
from maskloop_server.db.models.projects import Project
from maskloop_server.db.queries import get_row
from maskloop_server.exports.schemas import ExportOptions, ExportView
from maskloop_server.jobs.schemas import JobView
from maskloop_server.jobs.service import request_job

router = APIRouter(tags=["exports"])

LeadExportDep = Annotated[Export, require_row_access(Export, "lead")]


@router.post("/projects/{project_id}/exports", status_code=202)
def start_export(session: SessionDep, project: LeadProjectDep, body: ExportOptions | None = None) -> JobView:
    """When the job is done, its result holds the `export_id`."""
    options = body or ExportOptions()
    key = f"export {project.id} {options.format} {options.scope} {options.images} {options.ignored_frames}"
    return JobView.model_validate(request_job(session, "export", project.id, key=key, params=options.model_dump()))


@router.get("/projects/{project_id}/exports")
def list_exports(session: SessionDep, project: LeadProjectDep) -> list[ExportView]:
    exports = session.scalars(select(Export).filter_by(project_id=project.id).order_by(Export.id.desc()))
    return [ExportView.model_validate(export) for export in exports]


@router.get("/exports/{export_id}/download", response_class=FileResponse)
def download_export(app_context: AppContextDep, session: SessionDep, export: LeadExportDep) -> FileResponse:
    project = get_row(session, Project, export.project_id)
    name = f"{project.name}-{export.options['format']}-{export.created_at:%Y%m%d-%H%M%S}.zip"
    session.commit()
    return LargeFileResponse(app_context.fetch_file(export.file), filename=name, media_type="application/zip")


@router.delete("/exports/{export_id}", status_code=204)
def delete_export(app_context: AppContextDep, session: SessionDep, export: LeadExportDep) -> None:
    session.delete(export)
    session.commit()
    app_context.remove_key(export.file)
