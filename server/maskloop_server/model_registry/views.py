"""Conversion of trained model rows to API views."""

from sqlalchemy.orm import Session

from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.projects import Project
from maskloop_server.jobs.schemas import JobView
from maskloop_server.model_registry.schemas import ModelView
from maskloop_server.model_registry.service import can_prelabel, find_best_model, list_project_models


def list_models(session: Session, project: Project) -> list[ModelView]:
    best_models = find_best_model(session, project, "trackrcnn"), find_best_model(session, project, "tracker")
    views = []
    for model in list_project_models(session, project):
        view = ModelView.model_validate(model)
        view.finished, view.best = model.file is not None, model in best_models
        view.usable = view.finished and can_prelabel(model, project)
        if model.job_id and not view.finished:
            view.job = JobView.model_validate(session.get(Job, model.job_id))
        views.append(view)
    return views


def get_model_view(session: Session, project: Project, model_id: int) -> ModelView:
    return next(view for view in list_models(session, project) if view.id == model_id)
