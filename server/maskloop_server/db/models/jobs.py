"""The tables of jobs and workers, and the queue of each job kind."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, String, Text
from sqlalchemy.orm import Mapped, mapped_column

from maskloop_server.db.base import NEVER_REUSE_IDS, Base, get_utc_now

# A worker runs one job per queue at a time, so no job waits for a job of a slower kind.
QueueName = Literal["interactive", "regenerate", "files", "long"]
JobKind = Literal[
    "segment",
    "follow",
    "generate_track",
    "import",
    "export",
    "score",
    "train_head",
    "prelabel",
    "link",
    "train_trackrcnn",
    "train_tracker",
]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]

QUEUE_BY_JOB_KIND: dict[JobKind, QueueName] = {
    "segment": "interactive",
    "follow": "regenerate",
    "generate_track": "regenerate",
    "import": "files",
    "export": "files",
    "score": "files",
    "train_head": "long",
    "prelabel": "long",
    "link": "long",
    "train_trackrcnn": "long",
    "train_tracker": "long",
}

QUEUED_VALUES: dict[str, Any] = {"state": "queued", "status": "Waiting for a worker", "lease": None}


def build_terminal_values(state: JobState, **columns: Any) -> dict[str, Any]:
    """Return the column values that end a job in `state`, overridden by `columns`."""
    values = {"state": state, "status": state.capitalize(), "lease": None, "finished_at": get_utc_now(), **columns}
    return values | ({"progress": 1.0} if state == "done" else {})


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "state", "lane"),
        Index(None, "key", "state"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    sequence_id: Mapped[int | None] = mapped_column(ForeignKey("sequences.id", ondelete="CASCADE"))
    track_id: Mapped[int | None] = mapped_column(ForeignKey("tracks.id", ondelete="CASCADE"), index=True)
    kind: Mapped[JobKind] = mapped_column(String)
    queue_name: Mapped[QueueName] = mapped_column("lane", String)
    key: Mapped[str]  # Requests with one key share a queued job, and their jobs never run concurrently.
    params: Mapped[dict[str, Any]]
    priority: Mapped[float]
    # It reads or writes a CLI process's local files, so no worker can run it.
    is_cli_job: Mapped[bool] = mapped_column("by_command", default=False)

    state: Mapped[JobState] = mapped_column(String, default="queued")
    status: Mapped[str] = mapped_column(default=QUEUED_VALUES["status"])
    progress: Mapped[float] = mapped_column(default=0.0)
    error: Mapped[str | None] = mapped_column(Text)
    result: Mapped[dict[str, Any] | None]

    worker: Mapped[str | None]  # This worker runs it or, while it is queued, caches its track's features.
    lease: Mapped[str | None]
    lease_expires_at: Mapped[datetime | None] = mapped_column("lease_ends")
    crash_count: Mapped[int] = mapped_column("crashes", default=0)
    created_at: Mapped[datetime] = mapped_column(default=get_utc_now)
    finished_at: Mapped[datetime | None]


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queue_names: Mapped[list[Any]] = mapped_column("lanes")
    started_at: Mapped[datetime]
    seen_at: Mapped[datetime]
