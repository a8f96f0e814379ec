"""The routes for project drafts, uploads, server paths and imports."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query

from maskloop_server.api.access import CurrentLead, LeadProjectDep, require_row_access
from maskloop_server.api.dependencies import AppContextDep, CurrentUser, SessionDep
from maskloop_server.core.errors import NotFoundError
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.imports import Upload
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.queries import build_not_found_error
from maskloop_server.imports import server_paths, uploads
from maskloop_server.imports.drafts import get_or_create_draft
from maskloop_server.imports.jobs import request_import
from maskloop_server.imports.schemas import ImportReport, NewImport, NewProjectDraft, NewUpload, UploadView
from maskloop_server.jobs.schemas import JobView
from maskloop_server.projects.schemas import ProjectView

router = APIRouter(tags=["imports"])


async def _require_upload_owner(
    current_user: CurrentUser, upload: Annotated[Upload, require_row_access(Upload, "lead")]
) -> Upload:
    if upload.user_id != current_user.id:
        raise build_not_found_error(Upload, upload.id)
    return upload


OwnedUploadDep = Annotated[Upload, Depends(_require_upload_owner)]


@router.post("/project-drafts")
def open_project_draft(
    app_context: AppContextDep, session: SessionDep, current_user: CurrentLead, body: NewProjectDraft
) -> ProjectView:
    """A project to upload and import into. It is listed, under this name, once an import into it has succeeded."""
    return ProjectView.model_validate(
        get_or_create_draft(app_context, session, current_user.id, body.name, body.classes)
    )


@router.post("/projects/{project_id}/uploads", status_code=201)
def start_upload(
    app_context: AppContextDep, session: SessionDep, current_user: CurrentUser, project: LeadProjectDep, body: NewUpload
) -> UploadView:
    """Then send the missing chunks of the files' bytes, taken end to end. The same list gives the same upload."""
    return uploads.build_upload_view(
        session, uploads.start_upload(app_context, session, project.id, current_user.id, body)
    )


@router.put("/uploads/{upload_id}/chunks/{number}", status_code=204, max_body_size=uploads.CHUNK_BYTES)
def send_chunk(
    app_context: AppContextDep,
    session: SessionDep,
    upload: OwnedUploadDep,
    number: NonNegativeInt32,
    data: Annotated[bytes, Body(media_type="application/octet-stream")],
) -> None:
    session.commit()
    uploads.store_chunk(app_context, upload, number, data)


@router.delete("/uploads/{upload_id}", status_code=204)
def delete_upload(app_context: AppContextDep, session: SessionDep, upload: OwnedUploadDep) -> None:
    session.commit()
    uploads.remove_uploads(app_context, Upload.id == upload.id)


@router.get("/import-paths")
def list_import_paths(
    app_context: AppContextDep, current_user: CurrentLead, folder: Annotated[str, Query(max_length=4000)] = ""
) -> list[str]:
    """What a folder on the server holds, with `/` after folders. Without one, the folders that may be imported from."""
    return server_paths.list_paths(app_context, folder)


@router.post("/projects/{project_id}/imports", status_code=202)
def start_import(
    app_context: AppContextDep, session: SessionDep, current_user: CurrentUser, project: LeadProjectDep, body: NewImport
) -> JobView:
    """A cancelled job that is retried goes on from the frames that it has read. Uploads are removed once imported."""
    return JobView.model_validate(request_import(app_context, session, project, current_user.id, body))


@router.get("/jobs/{job_id}/import-report")
def get_import_report(job: Annotated[Job, require_row_access(Job, "lead")]) -> ImportReport:
    if job.kind != "import" or job.result is None:
        raise NotFoundError(f"Job {job.id} is not a finished import")
    return ImportReport.model_validate(job.result)
