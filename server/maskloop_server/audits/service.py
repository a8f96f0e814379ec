"""Samples a project's masks at random, and estimates the error rate from reviewers' ratings."""

import random
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from sqlalchemy import delete, exists, func, select, update
from sqlalchemy.orm import Session

from maskloop_server.annotations.sequences import list_active_sequences
from maskloop_server.annotations.visibility import compute_visible_mask
from maskloop_server.audits.schemas import AuditDetail, AuditRating, AuditSampleView, AuditView, ErrorRateEstimate
from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.db.models.audits import Audit, AuditSample
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import get_row
from maskloop_server.statistics.counts import get_track_counts

_SEQUENCE_DELETED = ~exists().where(Sequence.id == AuditSample.sequence_id).correlate(AuditSample)


def create_audit(session: Session, project_id: int, size: int) -> Audit:
    """Create an audit of up to `size` masks, sampled uniformly whatever their origin and review state."""
    project = get_row(session, Project, project_id)
    counts_by_sequence = get_track_counts(session, list_active_sequences(session, project_id))
    track_counts = [counts for sequence_counts in counts_by_sequence.values() for counts in sequence_counts]
    offsets = [0, *accumulate(counts.boxes - counts.missing for counts in track_counts)]
    if not offsets[-1]:
        raise ConflictError("The project has no masks to audit yet")
    mask_counts = {
        sequence_id: sum(counts.boxes - counts.missing for counts in sequence_counts)
        for sequence_id, sequence_counts in counts_by_sequence.items()
    }
    class_names = {object_class.id: object_class.name for object_class in project.classes}
    samples = []
    for position, rank in enumerate(random.sample(range(offsets[-1]), min(size, offsets[-1]))):
        index = bisect_right(offsets, rank) - 1
        masks_query = select(Shape).where(Shape.track_id == track_counts[index].track_id, Shape.origin.is_not(None))
        if shape := session.scalar(masks_query.order_by(Shape.frame).offset(rank - offsets[index]).limit(1)):
            sequence, class_id = get_row(session, Sequence, shape.sequence_id), track_counts[index].class_id
            sample = AuditSample(
                position=position,
                sequence_id=sequence.id,
                sequence_name=sequence.name,
                sequence_mask_count=mask_counts[sequence.id],
                width=sequence.width,
                height=sequence.height,
                class_id=class_id,
                class_name=class_names.get(class_id, "object"),
                track_id=shape.track_id,
                frame=shape.frame,
                box=list(shape.box),
                rle=compute_visible_mask(session, sequence, shape).rle,
            )
            samples.append(sample)
    audit = Audit(project_id=project_id, population=offsets[-1])
    session.add(audit)
    session.flush()
    for sample in samples:
        sample.audit_id = audit.id
    session.add_all(samples)
    return audit


def rate_audit_sample(session: Session, audit: Audit, position: int, rating: AuditRating, user_id: int) -> None:
    _lock_audit(session, audit)
    sample = session.get(AuditSample, (audit.id, position))
    if sample is None:
        raise NotFoundError(f"The audit has no sample {position}")
    if rating.bad != sample.is_incorrect and session.get(Sequence, sample.sequence_id) is None:
        raise ConflictError(f"Sequence {sample.sequence_name} has been deleted, so its masks cannot be judged any more")
    if rating.bad is None and build_audit_view(session, audit).finished:
        raise ConflictError(f"Audit {audit.id} is finished, so `bad` must be true or false")
    is_replaceable = (
        AuditSample.is_incorrect.is_(None)
        | (AuditSample.reviewer_id == user_id)
        | (AuditSample.is_incorrect == rating.seen)
    )
    statement = update(AuditSample).filter_by(audit_id=audit.id, position=position).where(is_replaceable)
    session.execute(statement.values(is_incorrect=rating.bad, reviewer_id=user_id))
    session.refresh(sample)
    if sample.is_incorrect != rating.bad:
        raise ConflictError(f"Another reviewer has judged this mask {'bad' if sample.is_incorrect else 'good'}")


def discard_audit(session: Session, audit: Audit) -> None:
    _lock_audit(session, audit)
    if build_audit_view(session, audit).finished:
        raise ConflictError(f"Audit {audit.id} is finished, and only an unfinished audit can be discarded")
    session.execute(delete(Audit).filter_by(id=audit.id))


def _lock_audit(session: Session, audit: Audit) -> None:
    """Lock the row of `audit`, so that it cannot be discarded while its last rating is being stored."""
    lock_statement = update(Audit).filter_by(id=audit.id).values(population=Audit.population)
    if session.scalar(lock_statement.returning(Audit.id)) is None:
        raise NotFoundError(f"Audit {audit.id} has been discarded")


def list_audits(session: Session, project_id: int) -> Iterator[AuditView]:
    """Yield the project's audits, newest first."""
    audits = select(Audit).filter_by(project_id=project_id).order_by(Audit.id.desc())
    return (build_audit_view(session, audit) for audit in session.scalars(audits).all())


def find_dashboard_audit(session: Session, project_id: int) -> AuditView | None:
    """Return the latest finished audit or, if none is finished, the latest one that has a rating."""
    unfinished_audit = None
    for audit in list_audits(session, project_id):
        if audit.finished:
            return audit
        if unfinished_audit is None and audit.judged:
            unfinished_audit = audit
    return unfinished_audit


def build_audit_view(session: Session, audit: Audit) -> AuditView:
    return _summarize_audit(session, audit)[0]


def _summarize_audit(session: Session, audit: Audit) -> tuple[AuditView, list[int]]:
    """Return the audit's statistics, and the ids of the sequences whose samples they count.

    A sequence that was deleted before all its samples were rated is excluded entirely, with its part of the population.
    The rest is still a uniform sample. A finished audit has no such sequence, so no deletion changes it.
    """
    counts_query = select(
        AuditSample.sequence_id,
        _SEQUENCE_DELETED.label("is_deleted"),
        func.max(AuditSample.sequence_mask_count).label("mask_count"),
        func.count().label("size"),
        func.count(AuditSample.is_incorrect).label("judged"),
        func.count().filter(AuditSample.is_incorrect.is_(True)).label("bad"),
    )
    rows, population = [], audit.population
    for row in session.execute(counts_query.where(AuditSample.audit_id == audit.id).group_by(AuditSample.sequence_id)):
        if row.is_deleted and row.judged < row.size:
            population -= row.mask_count
        else:
            rows.append(row)
    size, rated_count, incorrect_count = (sum(getattr(row, name) for row in rows) for name in ("size", "judged", "bad"))
    view = AuditView(
        id=audit.id,
        created_at=audit.created_at,
        population=max(population, size),
        size=size,
        judged=rated_count,
        bad=incorrect_count,
        finished=0 < size == rated_count,
        estimate=estimate_error_rate(incorrect_count, rated_count) if rated_count else None,
    )
    return view, [row.sequence_id for row in rows]


def build_audit_detail(session: Session, audit: Audit) -> AuditDetail:
    view, sequence_ids = _summarize_audit(session, audit)
    query = select(
        *AuditSample.__table__.c,
        func.coalesce(Sequence.name, AuditSample.sequence_name).label("sequence"),
        Sequence.id.is_(None).label("sequence_deleted"),
    ).outerjoin_from(AuditSample, Sequence, Sequence.id == AuditSample.sequence_id)
    query = query.where(AuditSample.audit_id == audit.id, AuditSample.sequence_id.in_(sequence_ids)).order_by(
        AuditSample.position
    )
    return AuditDetail(**dict(view), samples=[AuditSampleView.model_validate(row) for row in session.execute(query)])


def estimate_error_rate(incorrect_count: int, rated_count: int) -> ErrorRateEstimate:
    """Return `incorrect_count / rated_count` with its 95% Clopper-Pearson confidence interval."""
    from scipy.special import betaincinv  # Slow to import.

    lower_bound = betaincinv(incorrect_count, rated_count - incorrect_count + 1, 0.025) if incorrect_count else 0.0
    upper_bound = (
        betaincinv(incorrect_count + 1, rated_count - incorrect_count, 0.975) if incorrect_count < rated_count else 1.0
    )
    return ErrorRateEstimate(share=incorrect_count / rated_count, low=lower_bound, high=upper_bound)
