"""The state of a track's mask in each frame."""

from sqlalchemy import case, select
from sqlalchemy.orm import Session

from maskloop_server.annotations.schemas import Timeline
from maskloop_server.db.models.masks import Shape


def build_track_timeline(session: Session, track_id: int) -> Timeline:
    state = case(
        (Shape.origin.is_(None), "b"),
        (Shape.origin == "manual", "m"),
        (Shape.approved, "a"),
        (Shape.is_uncertain(), "d"),
        else_="g",
    )
    query = select(Shape.frame, state, Shape.box_origin, Shape.has_significant_change())
    rows = session.execute(query.where(Shape.track_id == track_id).order_by(Shape.frame)).all()
    return Timeline(
        frames=[frame for frame, *_ in rows],
        states="".join(state_code for _, state_code, *_ in rows),
        keyframes=[frame for frame, state_code, box_origin, _ in rows if state_code == "m" or box_origin == "drawn"],
        changed=[frame for frame, *_, has_changed in rows if has_changed],
    )
