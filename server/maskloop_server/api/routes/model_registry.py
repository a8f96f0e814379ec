"""The routes for training, uploading, downloading and deleting models."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Request
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from fastapi.responses import FileResponse

from maskloop_server.api.access import LeadProjectDep, require_row_access
from maskloop_server.api.dependencies import AppContextDep, SessionDep
from maskloop_server.context import reserve_storage_key
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.jobs.schemas import JobView
from maskloop_server.model_registry import service, views
from maskloop_server.model_registry.cards import MAX_MODEL_BYTES
from maskloop_server.model_registry.schemas import ModelView, NewTraining, TrainingParams
from maskloop_server.model_registry.trackrcnn import request_training

router = APIRouter(tags=["trained"])

LeadModelDep = Annotated[TrainedModel, require_row_access(TrainedModel, "lead", path_parameter="model_id")]

_BINARY_CONTENT = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


@router.get("/projects/{project_id}/models")
def list_models(session: SessionDep, project: LeadProjectDep) -> list[ModelView]:
    """Newest first, with those that are being trained."""
    return views.list_models(session, project)


@router.post("/projects/{project_id}/models/trackrcnn", status_code=202)
def train_trackrcnn(session: SessionDep, project: LeadProjectDep, body: NewTraining) -> JobView:
    return JobView.model_validate(request_training(session, project, TrainingParams(**body.model_dump())))


@router.post(
    "/projects/{project_id}/models",
    status_code=201,
    max_body_size=MAX_MODEL_BYTES,
    openapi_extra={"requestBody": _BINARY_CONTENT},
)
async def upload_model(
    request: Request, app_context: AppContextDep, session: SessionDep, project: LeadProjectDep, file_name: str
) -> ModelView:
    """A file that was downloaded from this or another installation."""
    await run_in_threadpool(session.commit)
    async with contextmanager_in_threadpool(reserve_storage_key(app_context, "models", ".safetensors")) as key:
        async with await anyio.open_file(app_context.get_local_path(key), "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        model = await run_in_threadpool(service.add_uploaded_model, app_context, project, key, file_name)
    return await run_in_threadpool(views.get_model_view, session, project, model.id)


@router.get("/models/{model_id}/download", response_class=FileResponse, responses={200: _BINARY_CONTENT})
def download_model(app_context: AppContextDep, session: SessionDep, model: LeadModelDep) -> FileResponse:
    if model.file is None:
        raise ConflictError(f"The training of {model.name} has not finished")
    session.commit()
    name = f"{model.name}.safetensors"
    return FileResponse(app_context.fetch_file(model.file), filename=name, media_type="application/octet-stream")


@router.delete("/models/{model_id}", status_code=204)
def delete_model(app_context: AppContextDep, session: SessionDep, model: LeadModelDep) -> None:
    service.delete_model(app_context, session, model)
