"""Ranks unreviewed masks for review."""

from collections.abc import Iterator
from collections.abc import Sequence as ReadOnlySequence
from functools import cache
from itertools import chain, islice
from typing import Any

from sqlalchemy import ColumnElement, Row, and_, case, select
from sqlalchemy.orm import Session

from maskloop.active_learning.ranking import compute_candidate_count, rank_review_queue
from maskloop_server.annotations.tracks import get_exported_ids
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.prelabels import Suggestion
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import get_row
from maskloop_server.prelabels.suggestions import select_applicable_suggestions
from maskloop_server.review.schemas import QueueItem

_STALE_WEIGHT = 0.2  # Lowers the priority of a mask that is about to be regenerated.

QueueCandidate = Row[*tuple[Any, ...]]


def list_review_queue(
    session: Session, project: Project, sequence_id: int | None = None, limit: int | None = None
) -> list[QueueItem]:
    ranked_rows = rank_by_uncertainty(session, project, sequence_id, limit)
    return build_queue_items(session, list(islice(ranked_rows, limit)))


def rank_by_uncertainty(
    session: Session, project: Project, sequence_id: int | None, limit: int | None, *conditions: ColumnElement[bool]
) -> Iterator[QueueCandidate]:
    """Return the suggestions and then the unreviewed masks that satisfy `conditions`, in queue order.

    The first `limit` rows are in the order of the whole queue, although only the most uncertain masks are loaded.
    """
    candidate_count = None if limit is None else compute_candidate_count(limit)

    def load_most_uncertain(
        staleness_condition: ColumnElement[bool], min_uncertainty: float
    ) -> ReadOnlySequence[QueueCandidate]:
        query = select(Shape.sequence_id, Shape.track_id, Shape.frame, Shape.uncertainty, Shape.reason)
        query = query.join(Track).join(Sequence, Sequence.id == Track.sequence_id)
        query = query.where(
            Shape.is_unreviewed(),
            Shape.uncertainty >= min_uncertainty,
            _build_project_filter(project, staleness_condition, *conditions),
        )
        if sequence_id is not None:
            query = query.where(Shape.sequence_id == sequence_id)
        if candidate_count is not None:
            query = query.order_by(Shape.uncertainty.desc(), Shape.track_id, Shape.frame).limit(candidate_count)
        return session.execute(query).all()

    current_rows = load_most_uncertain(~Shape.needs_mask(), 0)
    stale_rows = load_most_uncertain(
        Shape.needs_mask(), current_rows[-1].uncertainty / _STALE_WEIGHT if len(current_rows) == candidate_count else 0
    )
    rows = [*current_rows, *stale_rows]
    weights = [row.uncertainty for row in current_rows] + [row.uncertainty * _STALE_WEIGHT for row in stale_rows]
    order = rank_review_queue([row.track_id for row in rows], [row.frame for row in rows], weights)
    suggestion_rows = _load_suggestion_rows(session, project, sequence_id, limit, *conditions)
    return chain(
        suggestion_rows.values(),
        (rows[index] for index in order if (rows[index].track_id, rows[index].frame) not in suggestion_rows),
    )


def _build_project_filter(project: Project, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Return a filter for the active sequences of `project` and for `conditions`.

    Postgres underestimates how many rows match, and would sort them all. Inside a CASE, the conditions do not keep it
    from using the index.
    """
    return case((and_(Sequence.project_id == project.id, ~Sequence.archived, *conditions), True), else_=False)


def _load_suggestion_rows(
    session: Session, project: Project, sequence_id: int | None, limit: int | None, *conditions: ColumnElement[bool]
) -> dict[tuple[int, int], QueueCandidate]:
    """Return the suggested merges, splits and deletions by (track id, frame).

    They are ranked first, because a wrong identity affects every later correction of the track.
    """
    query = (
        select_applicable_suggestions()
        .with_only_columns(
            Shape.sequence_id,
            Shape.track_id,
            Shape.frame,
            Suggestion.probability.label("uncertainty"),
            Suggestion.reason,
        )
        .join(Track, Track.id == Shape.track_id)
        .join(Sequence, Sequence.id == Track.sequence_id)
        .where(_build_project_filter(project, Shape.is_unreviewed(), *conditions))
    )
    if sequence_id is not None:
        query = query.where(Suggestion.sequence_id == sequence_id)
    rows_by_shape: dict[tuple[int, int], QueueCandidate] = {}
    for row in session.execute(query.limit(limit)):
        rows_by_shape.setdefault((row.track_id, row.frame), row)
    return rows_by_shape


def build_queue_items(session: Session, rows: ReadOnlySequence[QueueCandidate]) -> list[QueueItem]:
    @cache
    def load_sequence_labels(sequence_id: int) -> tuple[str, dict[int, int]]:
        sequence = get_row(session, Sequence, sequence_id)
        return sequence.name, get_exported_ids(session, sequence)

    return [
        QueueItem(
            sequence=name,
            frame=row.frame,
            track=exported_ids[row.track_id],
            reason=row.reason or "not checked yet",
            doubt=row.uncertainty,
            sequence_id=row.sequence_id,
            track_id=row.track_id,
        )
        for row in rows
        for name, exported_ids in [load_sequence_labels(row.sequence_id)]
        if row.track_id in exported_ids  # The track may have been removed concurrently.
    ]
