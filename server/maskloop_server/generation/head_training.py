"""Decides when a project's shared head is trained."""

from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from maskloop_server.db.models.heads import HeadTrainingRecord
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import get_row
from maskloop_server.jobs.service import request_job

TrainingStage = Literal["request", "before_generation", "after_generation", "training"]

# The shared head is retrained when the manual mask count has grown by both this count and this fraction.
_MIN_NEW_MASK_COUNT = 8
_MIN_GROWTH_FRACTION = 0.5


def count_manual_masks(session: Session, project_id: int) -> int:
    sequence_ids = select(Sequence.id).where(Sequence.project_id == project_id)
    query = select(func.count()).where(Shape.sequence_id.in_(sequence_ids), Shape.origin == "manual")
    return session.scalar(query) or 0


def is_training_due(
    session: Session, project_id: int, stage: TrainingStage = "training", *, is_interactive: bool = False
) -> bool:
    """Return whether the project's shared head must be trained at `stage` of a request for masks.

    Enough manual masks must have been added since the last training, and `stage` must be one of these:

    - "request", unless `is_interactive`. Counting all manual masks would slow down a user's save.
    - "before_generation", unless `is_interactive`, if no head has been trained yet. Masks that were imported with the
      boxes then improve the first generated masks.
    - "after_generation", if `is_interactive`. This replaces the check that the save skipped.
    - "training", at the start of a training, since another job may have trained the head in the meantime.
    """
    if stage != "training" and is_interactive != (stage == "after_generation"):
        return False
    query = select(HeadTrainingRecord.manual_mask_count).where(
        HeadTrainingRecord.project_id == project_id,
        HeadTrainingRecord.track_id.is_(None),
        HeadTrainingRecord.engine == get_row(session, Project, project_id).engine,
    )
    trained_count = session.scalar(query.order_by(HeadTrainingRecord.id.desc()).limit(1))
    if stage == "before_generation" and trained_count is not None:
        return False
    trained_count = trained_count or 0
    min_growth = max(_MIN_NEW_MASK_COUNT, _MIN_GROWTH_FRACTION * trained_count)
    return count_manual_masks(session, project_id) >= trained_count + min_growth


def request_training_if_due(
    session: Session, project_id: int, stage: TrainingStage = "request", *, is_interactive: bool = False
) -> list[Job]:
    """Queue and return the job that trains the shared head, or return no job if `is_training_due` is false."""
    if not is_training_due(session, project_id, stage, is_interactive=is_interactive):
        return []
    return [request_job(session, "train_head", project_id, key=f"head {project_id}")]
