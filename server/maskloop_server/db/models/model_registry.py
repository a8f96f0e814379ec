"""The table of trained models."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import NEVER_REUSE_IDS, Base, FileKey, get_utc_now

ModelKind = Literal["trackrcnn", "tracker"]


class TrainedModel(Base):
    """A model that was trained in the project, is being trained, or was uploaded."""

    __tablename__ = "trained_models"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"))
    kind: Mapped[ModelKind] = mapped_column(String)
    name: Mapped[str]
    uploaded: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)

    # These columns are the fields of `ModelCard`.
    initial_weights: Mapped[str] = mapped_column("start")
    trained_on: Mapped[dict[str, Any]]
    config: Mapped[dict[str, Any]] = mapped_column(default=dict)
    score: Mapped[float | None]
    score_name: Mapped[str | None]
    baseline: Mapped[float | None]
    scores: Mapped[dict[str, Any]] = mapped_column(default=dict)

    curves: Mapped[dict[str, Any]] = mapped_column(default=dict)  # It maps each loss name to [step, value] pairs.
    checkpoint: Mapped[FileKey | None]
    file: Mapped[FileKey | None]  # It is None until the training has finished.
