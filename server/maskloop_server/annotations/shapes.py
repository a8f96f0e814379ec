"""Builds the response views of shapes and frames."""

from functools import cache

from sqlalchemy import Row, Select, select
from sqlalchemy.orm import Session

from maskloop.masks.mask import Mask
from maskloop_server.annotations.schemas import FrameView, ShapeView
from maskloop_server.annotations.visibility import compute_visible_masks
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import Track


@cache
def select_shapes() -> Select[Shape, bool, bool, bool]:
    """Return a query for the rows that `build_shape_view` takes."""
    return select(Shape, Shape.needs_mask(), Shape.is_uncertain(), Shape.has_significant_change()).join(Track)


def build_shape_view(row: Row[Shape, bool, bool, bool], visible_masks: dict[int, Mask]) -> ShapeView:
    shape, is_stale, is_uncertain, has_changed = row
    return ShapeView(
        track_id=shape.track_id,
        version=shape.version,
        box=shape.box,
        box_origin=shape.box_origin,
        rle=visible_masks[shape.track_id].rle if shape.track_id in visible_masks else None,
        origin=shape.origin,
        approved=shape.approved,
        depth=shape.depth,
        doubt=shape.uncertainty,
        doubtful=bool(is_uncertain),
        reason=shape.reason,
        stale=is_stale,
        polygons=shape.polygons,
        earlier_rle=shape.previous_rle if has_changed else None,
    )


def build_frame_view(session: Session, sequence: Sequence, frame: Frame) -> FrameView:
    query = select_shapes().where(Shape.sequence_id == sequence.id, Shape.frame == frame.number)
    rows = session.execute(query.order_by(Shape.track_id)).all()
    visible_masks, ignore_mask = compute_visible_masks(sequence, (row.Shape for row in rows), frame.ignore_rle)
    return FrameView(
        number=frame.number,
        revision=frame.revision,
        shapes=[build_shape_view(row, visible_masks) for row in rows],
        ignore_rle=ignore_mask.rle if ignore_mask else None,
        uncut_ignore_rle=frame.ignore_rle,
        ignore_version=frame.ignore_version,
    )
