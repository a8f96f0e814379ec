"""Merges, splits and deletions that a model suggests. Users apply them as ordinary edits."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Select, and_, exists, or_, select
from sqlalchemy.orm import Mapped, Session, aliased

from maskloop_server.db.models.masks import Shape, is_protected
from maskloop_server.db.models.prelabels import Suggestion, SuggestionKind
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.prelabels.schemas import SuggestionView


def add_suggestion(
    session: Session,
    sequence: Sequence,
    kind: SuggestionKind,
    track_id: int,
    frame: int,
    probability: float,
    reason: str,
    other_id: int | None = None,
) -> None:
    """Store a suggestion for `track_id`, unless the same one exists already, dismissed or not.

    By `kind`, it suggests a merge with the later track `other_id`, a split at `frame`, or the track's deletion.
    """
    track_query = select(Shape).where(Shape.track_id == track_id).limit(1)
    ascending, descending = Shape.frame, Shape.frame.desc()
    queries = {
        "merge": (
            track_query.order_by(descending),
            select(Shape).where(Shape.track_id == other_id).order_by(ascending).limit(1),
        ),
        "split": (
            track_query.where(Shape.frame < frame).order_by(descending),
            track_query.where(Shape.frame >= frame).order_by(ascending),
        ),
        "delete": (track_query.order_by(ascending), track_query.order_by(descending)),
    }
    earlier_shape, later_shape = map(session.scalar, queries[kind])
    if earlier_shape is None or later_shape is None:
        return
    location_columns = {
        f"{column_prefix}_{name}": value
        for column_prefix, shape in (("earlier", earlier_shape), ("later", later_shape))
        for name, value in zip(("frame", "x", "y"), (shape.frame, *shape.box.center), strict=True)
    }
    if (
        session.scalar(select(Suggestion.id).filter_by(sequence_id=sequence.id, kind=kind, **location_columns).limit(1))
        is None
    ):
        session.add(
            Suggestion(sequence_id=sequence.id, kind=kind, probability=probability, reason=reason, **location_columns)
        )


def list_applicable_suggestions(session: Session, sequence_ids: Collection[int]) -> list[SuggestionView]:
    query = select_applicable_suggestions().where(Suggestion.sequence_id.in_(sequence_ids))
    return list(map(SuggestionView.model_validate, session.execute(query)))


def select_applicable_suggestions() -> Select[*tuple[Any, ...]]:
    """Return a query for the fields of `SuggestionView`, by descending probability. `Shape` is the later shape.

    A suggestion stops matching once an edit applies it, and matches again if that edit is undone.
    """
    earlier_shape, later_shape, sibling_shape = aliased(Shape), Shape, aliased(Shape)

    def has_shape(shape: type[Shape], condition: ColumnElement[bool]) -> ColumnElement[bool]:
        return exists().where(sibling_shape.track_id == shape.track_id, condition)

    is_same_track = earlier_shape.track_id == later_shape.track_id
    is_applicable = or_(
        and_(
            Suggestion.kind == "merge",
            earlier_shape.frame < later_shape.frame,
            ~has_shape(earlier_shape, sibling_shape.frame > earlier_shape.frame),
            ~has_shape(later_shape, sibling_shape.frame < later_shape.frame),
        ),
        and_(Suggestion.kind == "split", is_same_track),
        and_(
            Suggestion.kind == "delete",
            is_same_track,
            ~has_shape(
                later_shape,
                ~sibling_shape.frame.between(earlier_shape.frame, later_shape.frame)
                | is_protected(sibling_shape.origin, sibling_shape.approved),
            ),
        ),
    )
    return (
        select(
            *(Suggestion.id, Suggestion.kind, Suggestion.reason, Suggestion.sequence_id),
            Suggestion.probability.label("chance"),
            *(
                later_shape.track_id,
                later_shape.frame,
                earlier_shape.track_id.label("earlier_track_id"),
                Suggestion.earlier_frame,
            ),
        )
        .select_from(Suggestion)
        .join(
            earlier_shape,
            _is_shape_at(earlier_shape, Suggestion.earlier_frame, Suggestion.earlier_x, Suggestion.earlier_y),
        )
        .join(later_shape, _is_shape_at(later_shape, Suggestion.later_frame, Suggestion.later_x, Suggestion.later_y))
        .where(~Suggestion.dismissed, is_applicable)
        .order_by(Suggestion.probability.desc(), Suggestion.id)
    )


def _is_shape_at(shape: type[Shape], frame: Mapped[int], x: Mapped[float], y: Mapped[float]) -> ColumnElement[bool]:
    """Return a condition that `shape` is in `frame` and that its box is centred on (`x`, `y`), in pixels.

    It joins through the primary key. With a plain join, SQLite would scan all of the sequence's shapes.
    """
    box = aliased(Shape)
    in_frame = select(box.track_id).where(box.sequence_id == Suggestion.sequence_id, box.frame == frame)
    track_id = in_frame.where(box.x0 + box.x1 == 2 * x, box.y0 + box.y1 == 2 * y).correlate(Suggestion).limit(1)
    return (shape.track_id == track_id.scalar_subquery()) & (shape.frame == frame)
