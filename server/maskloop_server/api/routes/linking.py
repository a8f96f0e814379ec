"""The routes for tracking detections and training the tracker."""

from fastapi import APIRouter

from maskloop.config.tracker import TrackerTrainingConfig
from maskloop_server.api.access import LeadProjectDep
from maskloop_server.api.dependencies import AppContextDep, SessionDep
from maskloop_server.core.errors import ConflictError
from maskloop_server.jobs.schemas import JobView
from maskloop_server.linking import service
from maskloop_server.linking.schemas import LinkingStatus, NewLinking

router = APIRouter(tags=["linking"])


@router.get("/projects/{project_id}/linking")
def get_linking(session: SessionDep, project: LeadProjectDep) -> LinkingStatus:
    return service.get_linking_status(session, project)


@router.post("/projects/{project_id}/linking", status_code=202)
def start_linking(session: SessionDep, project: LeadProjectDep, body: NewLinking) -> JobView:
    """Turns untracked detections into tracks, or only suggests merges among the tracks that there are."""
    job = service.request_linking(session, project, body)
    if job is None:
        raise ConflictError(f"{project.name} has no {'tracks' if body.suggest_only else 'untracked detections'}")
    return JobView.model_validate(job)


@router.post("/projects/{project_id}/models/tracker", status_code=202)
def train_tracker(app_context: AppContextDep, session: SessionDep, project: LeadProjectDep) -> JobView:
    """Learns from the project's video and boxes, without labels."""
    config = TrackerTrainingConfig(app_context.settings.tracker_encoder)
    return JobView.model_validate(service.request_tracker_training(session, project, config))
