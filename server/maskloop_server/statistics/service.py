"""Builds the annotation status of projects and sequences."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.projects.schemas import ProjectView
from maskloop_server.statistics.counts import TrackCounts, get_track_counts, sum_counts
from maskloop_server.statistics.schemas import ProjectStatus, SequenceStatus


def get_project_status(session: Session, project: Project) -> ProjectStatus:
    sequences = session.scalars(select(Sequence).filter_by(project_id=project.id).order_by(Sequence.name)).all()
    counts_by_sequence = get_track_counts(session, sequences)

    def list_sequence_statuses(archived: bool) -> list[SequenceStatus]:
        return [
            build_sequence_status(sequence, counts_by_sequence[sequence.id])
            for sequence in sequences
            if sequence.archived == archived
        ]

    view = ProjectView.model_validate(project)
    return ProjectStatus(
        **dict(view),
        sequences=list_sequence_statuses(archived=False),
        archived_sequences=list_sequence_statuses(archived=True),
    )


def build_sequence_status(sequence: Sequence, track_counts: list[TrackCounts]) -> SequenceStatus:
    sequence_fields = {
        name: getattr(sequence, name) for name in ("id", "name", "width", "height", "split", "assignee_id")
    }
    return SequenceStatus(**sequence_fields, frames=sequence.frame_count, **dict(sum_counts(track_counts)))
