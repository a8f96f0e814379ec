"""Recommends the frames in which a manual mask would improve a track most."""

from itertools import groupby
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from maskloop.active_learning.ranking import recommend_keyframes
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.review.schemas import KeyframeRecommendation


def list_keyframe_recommendations(
    session: Session, sequence: Sequence, only_track_id: int | None = None
) -> list[KeyframeRecommendation]:
    query = select(
        Shape.track_id,
        Shape.frame,
        Shape.origin,
        Shape.uncertainty,
        Shape.is_unreviewed().label("unreviewed"),
        Shape.is_uncertain().label("is_uncertain"),
        Shape.needs_mask().label("stale"),
    )
    if only_track_id is not None:
        query = query.where(Shape.track_id == only_track_id)
    rows = session.execute(
        query.join(Track).where(Track.sequence_id == sequence.id).order_by(Shape.track_id, Shape.frame)
    )
    recommendations = []
    for track_id, group in groupby(rows, lambda row: row.track_id):
        shapes = list(group)
        uncertain_count = sum(bool(shape.is_uncertain) for shape in shapes)
        suggested_frames = _select_keyframes(shapes)
        is_confident = not uncertain_count and not any(shape.stale for shape in shapes)
        recommendations.append(
            KeyframeRecommendation(
                track_id=track_id, suggested_frames=suggested_frames, doubtful=uncertain_count, trustworthy=is_confident
            )
        )
    return recommendations


def _select_keyframes(shapes: list[Row[*tuple[Any, ...]]]) -> list[int]:
    """Return the frames to annotate among one track's `shapes`, or none if the track has two manual masks."""
    manual_frames = [shape.frame for shape in shapes if shape.origin == "manual"]
    pending_shapes = [shape for shape in shapes if shape.unreviewed or shape.stale]
    if len(manual_frames) > 1 or not pending_shapes:
        return []
    frames = recommend_keyframes(
        [shape.frame for shape in pending_shapes], [shape.uncertainty for shape in pending_shapes]
    )
    return [max(frames, key=lambda frame: abs(frame - manual_frames[0]))] if manual_frames else frames
