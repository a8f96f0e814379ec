"""Updates the dashboard's sums, in the transaction of the changes that they count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Executable, case, func, select
from sqlalchemy.orm import Session

from maskloop_server.db.base import Base
from maskloop_server.db.models.edits import Edit
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.statistics import CorrectionRoundStatistics, HourlyActivity
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import build_upsert

MAX_IDLE_SECONDS = 120  # A longer gap between two edits counts as this long.


def record_activity(session: Session, edit: Edit, counts: Iterable[tuple[Edit, Counter[str]]]) -> None:
    """Add the active time of `edit`, and each of `counts` to the author and hour of the edit that it is paired with."""
    rows: dict[tuple[int | None, datetime], dict[str, Any]] = defaultdict(
        lambda: {"sequence_id": edit.sequence_id, "fixes": 0, "accepted": 0, "settled": 0, "seconds": 0.0}
    )

    def get_activity_row(source: Edit) -> dict[str, Any]:
        hour = source.created_at.replace(minute=0, second=0, microsecond=0)
        row = rows[source.user_id, hour]
        row.update(user_id=source.user_id, hour=hour, last_at=source.created_at)
        return row

    for source, deltas in counts:
        row = get_activity_row(source)
        row.update({name: row[name] + delta for name, delta in deltas.items()})
    if edit.user_id is not None:
        previous_at = session.scalar(select(func.max(HourlyActivity.last_edit_at)).filter_by(user_id=edit.user_id))
        gap_seconds = (edit.created_at - previous_at).total_seconds() if previous_at else MAX_IDLE_SECONDS
        get_activity_row(edit)["seconds"] = min(max(gap_seconds, 0), MAX_IDLE_SECONDS)
    _add_rows(session, HourlyActivity, list(rows.values()))


def record_round(session: Session, sequence_id: int, track_id: int, *, mask_changes: Sequence[float]) -> None:
    """Attribute a batch of regenerated masks, each given as its 1 - IoU, to the correction whose stroke caused it.

    A regeneration with any other cause, such as an undo, a split or another engine, belongs to no round. Each stroke
    on a correction regenerates the same masks, so their changes are summed but the masks are counted once.
    """
    if not mask_changes:
        return
    is_latest_stroke = Shape.corrected_version == Track.manual_version
    corrections_query = select(Shape).join(Track).where(Track.id == track_id, is_latest_stroke)
    corrected_shape = session.scalar(
        corrections_query.where(Shape.correction_statistics.is_not(None)).order_by(Shape.frame).limit(1)
    )
    if corrected_shape is None or (statistics := corrected_shape.correction_statistics) is None:
        return
    masks_since_stroke = statistics["masks_since_stroke"] + len(mask_changes)
    deltas = {"masks": max(masks_since_stroke - statistics["masks"], 0), "mask_change": sum(mask_changes)}
    totals = {name: statistics[name] + delta for name, delta in deltas.items()}
    corrected_shape.correction_statistics = statistics | totals | {"masks_since_stroke": masks_since_stroke}
    add_round_sums(session, sequence_id, {statistics["round"]: deltas})


def add_round_sums(session: Session, sequence_id: int, deltas_by_round: Mapping[int, Mapping[str, float]]) -> None:
    default_values = {"sequence_id": sequence_id, "fixes": 0, "fix_change": 0.0, "masks": 0, "mask_change": 0.0}
    _add_rows(
        session,
        CorrectionRoundStatistics,
        [{**default_values, **deltas, "number": number} for number, deltas in deltas_by_round.items()],
    )


def _add_rows(session: Session, table: type[Base], rows: list[dict[str, Any]]) -> None:
    if rows:
        session.connection().execute(_build_upsert(session.get_bind().dialect.name, table), rows)


@cache
def _build_upsert(dialect: str, table: type[Base]) -> Executable:
    """Return a statement that inserts a row, or adds its numbers to the row with its key and keeps the later time."""
    statement = build_upsert(dialect, table)
    updates = {}
    for column in table.__table__.c:
        if not column.primary_key:
            inserted_value = statement.excluded[column.name]
            updates[column.name] = (
                case((inserted_value > column, inserted_value), else_=column)
                if column.name == "last_at"
                else column + inserted_value
            )
    return statement.on_conflict_do_update(index_elements=list(table.__table__.primary_key), set_=updates)
