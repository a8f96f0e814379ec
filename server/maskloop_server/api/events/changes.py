"""The event that lists a sequence's changes since a revision."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.accounts.schemas import UserSummary
from maskloop_server.api.events.presence import list_present_users
from maskloop_server.core.schemas import ResponseSchema
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import get_row
from maskloop_server.jobs.schemas import JobView
from maskloop_server.jobs.service import list_unresolved_jobs
from maskloop_server.projects.schemas import ProjectView


class SequenceEvent(ResponseSchema):
    revision: int
    frames: list[int]
    track_ids: list[int]
    jobs: list[JobView]  # These are the running, failed and queued jobs.
    people: list[UserSummary]  # These users have the sequence open.
    project: ProjectView


def get_changes_since(session: Session, sequence_id: int, since: int | None) -> SequenceEvent:
    sequence = get_row(session, Sequence, sequence_id)
    changes = SequenceEvent(
        revision=sequence.revision,
        frames=[],
        track_ids=[],
        jobs=[JobView.model_validate(job) for job in list_unresolved_jobs(session, sequence.project_id, sequence_id)],
        people=list_present_users(session, sequence_id),
        project=ProjectView.model_validate(get_row(session, Project, sequence.project_id)),
    )
    if since not in (None, sequence.revision):
        frames = select(Frame.number).where(Frame.sequence_id == sequence_id, Frame.revision > since)
        tracks = select(Track.id).where(Track.sequence_id == sequence_id, Track.revision > since)
        changes.frames, changes.track_ids = list(session.scalars(frames)), list(session.scalars(tracks))
    return changes
