"""Finds the approvals that an edit has invalidated."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.annotations.visibility import compute_visible_masks
from maskloop_server.db.models.masks import Shape, is_protected
from maskloop_server.db.models.sequences import Sequence


def find_occluded_approvals(session: Session, sequence: Sequence, frames: set[int]) -> Iterator[Shape]:
    """Yield the approved shapes in `frames` whose visible pixels are no longer the approved pixels."""
    in_sequence = Shape.sequence_id == sequence.id
    in_range = Shape.frame.between(min(frames, default=0), max(frames, default=-1))
    for frame in frames & set(session.scalars(select(Shape.frame).where(in_sequence, in_range, Shape.approved))):
        query = select(Shape).where(in_sequence, Shape.frame == frame, is_protected(Shape.origin, Shape.approved))
        shapes = session.scalars(query).all()
        visible_masks, _ = compute_visible_masks(sequence, shapes)
        yield from (shape for shape in shapes if shape.approved and visible_masks[shape.track_id].rle != shape.rle)
