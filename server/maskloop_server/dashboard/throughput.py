"""Computes annotation throughput and forecasts the completion time."""

from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from maskloop_server.dashboard.schemas import CompletionForecast, CorrectionRoundView, HourlyProgress
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.statistics import CorrectionRoundStatistics, HourlyActivity

_THROUGHPUT_WINDOW = timedelta(days=7)
_MAX_FORECAST_HORIZON = timedelta(days=36_500)


def compute_ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def compute_throughput(
    session: Session, sequence_ids: list[int], remaining_mask_count: int
) -> tuple[list[HourlyProgress], CompletionForecast]:
    """Return the hourly progress of `sequence_ids`, oldest first, and the forecast for `remaining_mask_count`."""
    sums = (
        func.sum(getattr(HourlyActivity, name)).label(name)
        for name in ("correction_count", "accepted_count", "resolved_count", "active_seconds")
    )
    query = (
        select(HourlyActivity.hour, *sums)
        .where(HourlyActivity.sequence_id.in_(sequence_ids))
        .group_by(HourlyActivity.hour)
    )
    rows = session.execute(query.order_by(HourlyActivity.hour.desc())).all()
    hours, remaining_at_hour = [], remaining_mask_count
    for row in rows:
        hours.append(
            HourlyProgress(
                hour=row.hour,
                fixes=row.correction_count,
                accepted=row.accepted_count,
                active_hours=row.active_seconds / 3600,
                left=remaining_at_hour,
            )
        )
        remaining_at_hour += row.resolved_count
    forecast = CompletionForecast(masks_left=remaining_mask_count, masks_per_hour=None, hours_left=None, done_at=None)
    recent_rows = [row for row in rows if row.hour > rows[0].hour - _THROUGHPUT_WINDOW]
    resolved_count, active_seconds = (
        sum(row.resolved_count for row in recent_rows),
        sum(row.active_seconds for row in recent_rows),
    )
    if resolved_count > 0 and active_seconds > 0:
        forecast.masks_per_hour = 3600 * resolved_count / active_seconds
        forecast.hours_left = remaining_mask_count / forecast.masks_per_hour
        # This uses calendar time, so that nights and idle days count too.
        remaining_days = (
            (get_utc_now() - recent_rows[-1].hour) / timedelta(days=1) * remaining_mask_count / resolved_count
        )
        forecast.done_at = (
            get_utc_now() + timedelta(days=remaining_days) if remaining_days < _MAX_FORECAST_HORIZON.days else None
        )
    return hours[::-1], forecast


def list_correction_rounds(session: Session, sequence_ids: list[int]) -> list[CorrectionRoundView]:
    sums = (
        func.sum(CorrectionRoundStatistics.correction_count),
        func.sum(CorrectionRoundStatistics.correction_change),
        func.sum(CorrectionRoundStatistics.mask_count),
        func.sum(CorrectionRoundStatistics.mask_change),
    )
    query = (
        select(CorrectionRoundStatistics.number, *sums)
        .where(CorrectionRoundStatistics.sequence_id.in_(sequence_ids))
        .group_by(CorrectionRoundStatistics.number)
    )
    return [
        CorrectionRoundView(
            number=round_number,
            fixes=correction_count,
            fix_change=_compute_mean(correction_change, correction_count),
            masks=mask_count,
            mask_change=_compute_mean(mask_change, mask_count),
        )
        for round_number, correction_count, correction_change, mask_count, mask_change in session.execute(
            query.order_by(CorrectionRoundStatistics.number)
        )
        if correction_count
    ]


def _compute_mean(total: float, count: int) -> float | None:
    """Return `total / count`, without the rounding error that subtracting undone corrections leaves in `total`."""
    return round(total / count, 9) + 0.0 if count else None
