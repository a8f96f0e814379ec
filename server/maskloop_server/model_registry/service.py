"""A project's trained models."""

from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.context import AppContext
from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.core.validation import MAX_NAME_LENGTH, validate_name
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.model_registry import ModelKind, TrainedModel
from maskloop_server.db.models.projects import Project
from maskloop_server.jobs.service import cancel_job
from maskloop_server.model_registry.cards import read_card


def begin_training(
    session: Session, job: Job, kind: ModelKind, initial_weights: str, trained_on: dict[str, Any]
) -> TrainedModel:
    """Return the model row of `job`, which is created on the first attempt and reused when the job resumes."""
    model = find_model_by_job(session, job)
    if model is None:
        name = _generate_unique_name(session, job.project_id, kind, numbered=True)
        model = TrainedModel(project_id=job.project_id, job_id=job.id, kind=kind, name=name)
        model.initial_weights, model.trained_on = " ".join(initial_weights.split()), trained_on
        session.add(model)
        session.flush()
    return model


def find_model_by_job(session: Session, job: Job) -> TrainedModel | None:
    return session.scalar(select(TrainedModel).filter_by(job_id=job.id))


def list_project_models(session: Session, project: Project, kind: ModelKind | None = None) -> list[TrainedModel]:
    """Return the models of `project`, newest first and including unfinished ones, optionally of one `kind`."""
    query = select(TrainedModel).filter_by(project_id=project.id).order_by(TrainedModel.id.desc())
    return [model for model in session.scalars(query) if kind in (None, model.kind)]


def find_best_model(session: Session, project: Project, kind: ModelKind) -> TrainedModel | None:
    """Return the model of `kind` with the largest positive margin over its baseline (newest on ties), or None.

    Trainings are scored on different frames, so their margins compare better than their scores.
    """
    margins = {
        model: (model.score or 0) - (model.baseline or 0)
        for model in list_project_models(session, project, kind)
        if model.file and model.score is not None and can_prelabel(model, project)
    }
    return max((model for model in margins if margins[model] > 0), key=margins.__getitem__, default=None)


def can_prelabel(model: TrainedModel, project: Project) -> bool:
    """Return whether `model` can pre-label `project`. A TrackR-CNN must detect boxes and know one of its classes."""
    if model.kind != "trackrcnn":
        return True
    classes = model.config.get("classes")
    known_names = {str(name).casefold() for name in classes} if isinstance(classes, list) else set()
    return model.config.get("baseline") != "boxes" and any(
        object_class.name.casefold() in known_names for object_class in project.classes
    )


def find_model(session: Session, project: Project, name: str, kind: ModelKind | None = None) -> TrainedModel:
    """Return the finished model whose name or id is `name`, or raise `NotFoundError`."""
    models = [model for model in list_project_models(session, project, kind) if model.file]
    name_matches = [model for model in models if model.name.casefold() == name.casefold()]
    for model in name_matches + [model for model in models if str(model.id) == name]:
        return model
    known_names = ", ".join(model.name for model in models) or "none"
    raise NotFoundError(f"{project.name} has no finished {kind or 'trained'} model {name!r}. It has: {known_names}")


def add_uploaded_model(app_context: AppContext, project: Project, key: str, file_name: str) -> TrainedModel:
    """Validate, publish and register the model file under `key`, which must come from `reserve_storage_key`."""
    card = read_card(app_context.get_local_path(key), file_name)
    stem = validate_name(PureWindowsPath(file_name).stem.strip()[: MAX_NAME_LENGTH - 10], "model")
    model = TrainedModel(
        project_id=project.id, uploaded=True, file=key, initial_weights=card.start, **card.model_dump(exclude={"start"})
    )
    if model.config.get("baseline") != "boxes" and not can_prelabel(model, project):
        raise InputError(f"{file_name} knows none of the project's classes")
    app_context.publish_key(key)
    with app_context.begin_transaction() as session:
        model.name = _generate_unique_name(session, project.id, stem, numbered=False)
        session.add(model)
    return model


def delete_model(app_context: AppContext, session: Session, model: TrainedModel) -> None:
    """Cancel the training of `model` and delete it. `session` is committed before the files are removed."""
    if job := model.job_id and session.get(Job, model.job_id):
        with suppress(ConflictError):  # The job has already ended.
            cancel_job(session, job)
        session.refresh(model)
    session.delete(model)
    session.commit()
    for key in filter(None, (model.file, model.checkpoint)):
        app_context.remove_key(key)


def _generate_unique_name(session: Session, project_id: int, stem: str, *, numbered: bool) -> str:
    used_names = {
        name.casefold() for name in session.scalars(select(TrainedModel.name).filter_by(project_id=project_id))
    }
    names = [stem] * (not numbered) + [f"{stem}-{number}" for number in range(2 - numbered, len(used_names) + 3)]
    return next(name for name in names if name.casefold() not in used_names)
