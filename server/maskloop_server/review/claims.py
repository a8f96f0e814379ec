"""Leases each item of the shared review queue to one user at a time."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, select, tuple_
from sqlalchemy.orm import Session

from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.review import ReviewClaim
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import build_upsert
from maskloop_server.review.schemas import ClaimRequest, ClaimResult, ShapeRef
from maskloop_server.review.service import QueueCandidate, build_queue_items, rank_by_uncertainty
from maskloop_server.workflow.assignments import build_assignee_expression

CLAIM_DURATION = timedelta(minutes=15)
_EXTRA_CANDIDATE_COUNT = 20  # Allows for items that others claim concurrently, or that lie on their tracks.


def claim_items(session: Session, project: Project, user_id: int, request: ClaimRequest) -> ClaimResult:
    """Claim up to `request.count` queue items for the user `user_id`, in ranking order."""
    claimed_rows: list[QueueCandidate] = []
    candidates = _iterate_candidates(session, project, user_id, request)
    while batch := list(islice(candidates, request.count - len(claimed_rows))):
        claimed_keys = _upsert_claims(session, project.id, user_id, [(row.track_id, row.frame) for row in batch])
        claimed_rows += [row for row in batch if (row.track_id, row.frame) in claimed_keys]
    claimed_by_others_count = (
        0 if claimed_rows else _count_claimed_by_others(session, project, user_id, request.sequence_id)
    )
    return ClaimResult(items=build_queue_items(session, claimed_rows), with_others=claimed_by_others_count)


def renew_claim(session: Session, sequence: Sequence, user_id: int, shape_ref: ShapeRef) -> None:
    shape = session.get(Shape, (shape_ref.track_id, shape_ref.frame))
    if shape is None or shape.sequence_id != sequence.id:
        raise NotFoundError(
            f"Sequence {sequence.name} has no such box in frame {shape_ref.frame} (track_id {shape_ref.track_id})"
        )
    if not _upsert_claims(session, sequence.project_id, user_id, [(shape_ref.track_id, shape_ref.frame)]):
        raise ConflictError("The queue has handed this mask to somebody else")


def release_claims(session: Session, project: Project, user_id: int, sequence_id: int | None) -> None:
    """Delete the claims of `user_id`, only in `sequence_id` if that is given, and all expired claims in `project`."""
    is_user_claim = ReviewClaim.user_id == user_id
    if sequence_id is not None:
        is_user_claim &= ReviewClaim.track_id.in_(select(Track.id).filter_by(sequence_id=sequence_id))
    session.execute(
        delete(ReviewClaim).where(ReviewClaim.project_id == project.id, is_user_claim | ~_is_claim_active())
    )


def _is_claim_active() -> ColumnElement[bool]:
    return ReviewClaim.expires_at > get_utc_now()


def _is_claimed_by_others(user_id: int) -> ColumnElement[bool]:
    return exists().where(
        ReviewClaim.track_id == Shape.track_id,
        ReviewClaim.frame == Shape.frame,
        ReviewClaim.user_id != user_id,
        _is_claim_active(),
    )


def _iterate_candidates(
    session: Session, project: Project, user_id: int, request: ClaimRequest
) -> Iterator[QueueCandidate]:
    """Yield the available items that are assigned to `user_id`, and then the unassigned ones."""
    availability_conditions = [Track.state != "in_review", ~_is_claimed_by_others(user_id)]
    if request.skip:
        availability_conditions.append(tuple_(Shape.track_id, Shape.frame).not_in(request.skip))
    tracks_query = select(Track.id).join(Sequence).where(Sequence.project_id == project.id)
    candidate_count = request.count + _EXTRA_CANDIDATE_COUNT
    for assignee_condition in (build_assignee_expression() == user_id, build_assignee_expression().is_(None)):
        if session.scalar(tracks_query.where(assignee_condition).limit(1)) is None:  # Avoids a scan of all masks.
            continue
        rows = list(
            islice(
                rank_by_uncertainty(
                    session, project, request.sequence_id, candidate_count, assignee_condition, *availability_conditions
                ),
                candidate_count,
            )
        )
        is_unreviewed_claim = (
            (Shape.track_id == ReviewClaim.track_id) & (Shape.frame == ReviewClaim.frame) & Shape.is_unreviewed()
        )
        other_claims_query = (
            select(ReviewClaim.track_id)
            .join(Shape, is_unreviewed_claim)
            .where(ReviewClaim.user_id != user_id, _is_claim_active())
        )
        claimed_track_ids = set(
            session.scalars(other_claims_query.where(ReviewClaim.track_id.in_({row.track_id for row in rows})))
        )
        # Another user's correction may regenerate a whole track, so tracks without a claim come first.
        yield from sorted(rows, key=lambda row: row.track_id in claimed_track_ids)


def _upsert_claims(
    session: Session, project_id: int, user_id: int, shape_keys: list[tuple[int, int]]
) -> set[tuple[int, int]]:
    """Claim or renew `shape_keys` (track id, frame), commit, and return the keys that `user_id` now holds."""
    claim_values: dict[Any, Any] = {
        ReviewClaim.project_id: project_id,
        ReviewClaim.user_id: user_id,
        ReviewClaim.expires_at: get_utc_now() + CLAIM_DURATION,
    }
    shape_keys = sorted(shape_keys)  # A fixed lock order prevents a deadlock between two requests.
    statement = build_upsert(session.get_bind().dialect.name, ReviewClaim).values(
        [{ReviewClaim.track_id: track_id, ReviewClaim.frame: frame} | claim_values for track_id, frame in shape_keys]
    )
    statement = statement.on_conflict_do_update(
        index_elements=["track_id", "frame"],
        set_=claim_values,
        where=(ReviewClaim.user_id == user_id) | ~_is_claim_active(),
    )
    claimed_keys = {
        (track_id, frame)
        for track_id, frame in session.execute(statement.returning(ReviewClaim.track_id, ReviewClaim.frame))
    }
    session.commit()
    return claimed_keys


def _count_claimed_by_others(session: Session, project: Project, user_id: int, sequence_id: int | None) -> int:
    belongs_to_others = (
        _is_claimed_by_others(user_id) | (build_assignee_expression() != user_id) | (Track.state == "in_review")
    )
    query = select(func.count()).select_from(Shape).join(Track).join(Sequence, Sequence.id == Shape.sequence_id)
    query = query.where(Sequence.project_id == project.id, ~Sequence.archived, Shape.is_unreviewed(), belongs_to_others)
    return session.scalar(query if sequence_id is None else query.where(Shape.sequence_id == sequence_id)) or 0
