"""Resolves the overlaps in a frame, for the editor and for exports."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.masks.mask import Mask, compute_iou_matrix
from maskloop.masks.overlaps import MaskLayer, resolve_overlaps
from maskloop.masks.score_map import ScoreMap
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence


def build_mask_layer(sequence: Sequence, shape: Shape) -> MaskLayer:
    assert shape.rle is not None
    score_map = ScoreMap(shape.score_map) if shape.score_map and shape.origin == "generated" else None
    return MaskLayer(
        sequence.decode_mask(shape.rle), shape.protected, shape.depth, shape.drawn_version, shape.score, score_map
    )


def compute_visible_masks(
    sequence: Sequence, shapes: Iterable[Shape], ignore_rle: str | None = None
) -> tuple[dict[int, Mask], Mask | None]:
    """Return the visible mask of each of `shapes` by track id, and the unoccluded part of `ignore_rle`."""
    layers = {
        shape.track_id: build_mask_layer(sequence, shape)
        for shape in sorted(shapes, key=lambda shape: shape.track_id)
        if shape.rle is not None
    }
    masks, ignore_mask = resolve_overlaps(
        list(layers.values()), sequence.decode_mask(ignore_rle) if ignore_rle else None
    )
    return dict(zip(layers, masks, strict=True)), ignore_mask


def compute_visible_mask(session: Session, sequence: Sequence, shape: Shape) -> Mask:
    """Return the visible mask of `shape`. Only overlapping shapes are fully loaded, since a frame may hold 1,000."""
    assert shape.rle is not None
    in_frame = (Shape.sequence_id == sequence.id) & (Shape.frame == shape.frame) & Shape.rle.is_not(None)
    frame_rows = session.execute(select(Shape.track_id, Shape.rle).where(in_frame)).all()
    ious = compute_iou_matrix([sequence.decode_mask(shape.rle)], [sequence.decode_mask(row.rle) for row in frame_rows])[
        0
    ]
    overlapping_ids = [row.track_id for row, iou in zip(frame_rows, ious, strict=True) if iou]
    neighbors = session.scalars(select(Shape).where(in_frame, Shape.track_id.in_(overlapping_ids)))
    return compute_visible_masks(sequence, {shape, *neighbors})[0][shape.track_id]
