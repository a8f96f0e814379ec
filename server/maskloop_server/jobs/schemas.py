"""The response schemas of jobs and workers."""

from datetime import datetime
from typing import Any

from maskloop_server.core.schemas import ResponseSchema
from maskloop_server.db.models.jobs import JobKind, JobState, QueueName


class JobView(ResponseSchema):
    id: int
    kind: JobKind
    project_id: int
    sequence_id: int | None
    track_id: int | None
    state: JobState
    status: str
    progress: float  # It ranges from 0 to 1.
    error: str | None
    result: dict[str, Any] | None
    worker: str | None
    created_at: datetime
    finished_at: datetime | None


class WorkerView(ResponseSchema):
    name: str
    lanes: list[QueueName]
    started_at: datetime
    seen_at: datetime
    running: list[JobKind]  # These are the kinds of its running jobs in all projects.
