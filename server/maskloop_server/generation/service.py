"""Queues the jobs that generate masks."""

from collections.abc import Iterable

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from maskloop_server.annotations.sequences import begin_revision, list_active_sequences
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import EngineName, Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import build_in_clause
from maskloop_server.generation.head_training import request_training_if_due
from maskloop_server.jobs.service import request_job

_NEEDS_MASKS = exists().where(Shape.track_id == Track.id, Shape.needs_mask())


def request_masks(
    session: Session, sequence: Sequence, track_ids: Iterable[int], focus_frame: int | None = None
) -> list[Job]:
    """Queue a job for each of `track_ids` that has a missing or stale mask, and head training if it is due.

    A `focus_frame` marks the request as interactive: the jobs are urgent, and start at that frame.
    """
    pending_tracks_query = select(Track.id).where(build_in_clause(Track.id, track_ids), _NEEDS_MASKS)
    jobs = [
        request_job(
            session,
            "generate_track",
            sequence.project_id,
            sequence_id=sequence.id,
            track_id=track_id,
            key=f"track {track_id}",
            params=None if focus_frame is None else {"focus": focus_frame},
            urgent=focus_frame is not None,
        )
        for track_id in session.scalars(pending_tracks_query.order_by(Track.id)).all()
    ]
    is_interactive = focus_frame is not None
    return jobs + request_training_if_due(session, sequence.project_id, "request", is_interactive=is_interactive)


def request_project_masks(
    session: Session, project: Project, *, regenerate_all: bool = False, engine: EngineName | None = None
) -> list[Job]:
    """Queue mask generation for `project`. `regenerate_all` or a new `engine` makes every generated mask stale."""
    if engine not in (None, project.engine):
        project.engine, regenerate_all = engine, True
    jobs: dict[int, Job] = {}
    sequences = sorted(list_active_sequences(session, project.id), key=lambda sequence: sequence.id)
    for sequence in sequences if regenerate_all else ():
        revision = begin_revision(session, sequence)
        statement = update(Track).where(Track.sequence_id == sequence.id)
        session.execute(statement.values(manual_version=revision, revision=revision))
    for sequence in sequences:
        track_ids = session.scalars(select(Track.id).where(Track.sequence_id == sequence.id))
        jobs |= {job.id: job for job in request_masks(session, sequence, track_ids)}
    return list(jobs.values())
