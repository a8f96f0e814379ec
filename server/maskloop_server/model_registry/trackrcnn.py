"""Requests for TrackR-CNN training jobs."""

from hashlib import sha256

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape, is_protected
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.jobs.service import request_job, retry_job
from maskloop_server.model_registry.schemas import TrainingParams
from maskloop_server.model_registry.service import find_model, list_project_models

MIN_TRAINING_FRAMES = 10


def list_validation_sequences(session: Session, project: Project) -> list[str]:
    return list(session.scalars(select(Sequence.name).filter_by(project_id=project.id, split="val")))


def request_training(session: Session, project: Project, params: TrainingParams) -> Job:
    """Queue a training with `params`, or resume the interrupted training that has the same `params`."""
    is_active = (Sequence.project_id == project.id) & ~Sequence.archived
    labeled_frames = (
        select(Shape.sequence_id, Shape.frame)
        .join(Sequence)
        .where(is_active, is_protected(Shape.origin, Shape.approved))
        .distinct()
    )
    frame_count = session.scalar(select(func.count()).select_from(labeled_frames.limit(MIN_TRAINING_FRAMES).subquery()))
    if frame_count != MIN_TRAINING_FRAMES:
        raise InputError(
            f"Training needs manual or approved masks in at least {MIN_TRAINING_FRAMES} frames, and {project.name} "
            f"has them in {frame_count}. Pre-label it with the detector, and approve or fix some masks first."
        )
    if missing_names := set(params.validation) - set(session.scalars(select(Sequence.name).where(is_active))):
        raise InputError(f"{project.name} has no sequence {', '.join(sorted(missing_names))} to hold out")
    if params.start_model:
        find_model(session, project, params.start_model, "trackrcnn")
    key = f"train_trackrcnn {project.id} {sha256(params.model_dump_json().encode()).hexdigest()}"
    unfinished_models = [
        model for model in list_project_models(session, project, "trackrcnn") if model.job_id and not model.file
    ]
    for job in (session.get_one(Job, model.job_id) for model in unfinished_models):
        if job.key == key:
            if job.state in ("failed", "cancelled"):
                retry_job(session, job)
            return job
    return request_job(session, "train_trackrcnn", project.id, key=key, params=params.model_dump())
