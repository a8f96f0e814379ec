"""Increases the uncertainty of generated masks that a neighbour occludes."""

from collections import defaultdict
from collections.abc import Sequence as ReadOnlySequence
from functools import cache

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session, aliased

from maskloop.active_learning.uncertainty import UncertaintyEstimate, apply_overlap_penalty, format_overlap_reason
from maskloop.masks.overlaps import compute_occluded_fractions
from maskloop_server.annotations.tracks import get_exported_ids
from maskloop_server.annotations.visibility import build_mask_layer
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence

# The query is built once, because building it takes longer than executing it.
_track_shape = aliased(Shape)
_OVERLAPPING_SHAPES_QUERY = (
    select(Shape)
    .join(_track_shape, (_track_shape.track_id == bindparam("track")) & (_track_shape.frame == Shape.frame))
    .where(Shape.sequence_id == bindparam("sequence"), Shape.frame.in_(bindparam("frames")))
    .where(Shape.track_id != bindparam("track"), Shape.rle.is_not(None))
    .where(
        Shape.x0 < _track_shape.x1, _track_shape.x0 < Shape.x1, Shape.y0 < _track_shape.y1, _track_shape.y0 < Shape.y1
    )
)


def update_overlap_uncertainty(
    session: Session, sequence: Sequence, track_id: int, shapes: ReadOnlySequence[Shape]
) -> None:
    """Apply the overlap penalty to the new masks in `shapes` of `track_id`, and to the neighbours that they occlude."""
    load_exported_ids = cache(lambda: get_exported_ids(session, sequence))
    neighbors = _load_neighbors(session, sequence, track_id, [shape.frame for shape in shapes])
    for shape in shapes:
        occluded_fractions = {}
        for neighbor in neighbors[shape.frame]:
            occluded_fractions[neighbor.track_id], neighbor_fraction = compute_occluded_fractions(
                build_mask_layer(sequence, shape), build_mask_layer(sequence, neighbor)
            )
            if neighbor.origin == "generated" and not neighbor.approved and neighbor.model_reason:
                estimate = apply_overlap_penalty(
                    UncertaintyEstimate(neighbor.model_uncertainty, neighbor.model_reason),
                    neighbor_fraction,
                    load_exported_ids()[track_id],
                )
                if estimate.probability > neighbor.uncertainty or neighbor.reason == format_overlap_reason(
                    load_exported_ids()[track_id]
                ):
                    neighbor.uncertainty, neighbor.reason = estimate
        estimate = UncertaintyEstimate(shape.model_uncertainty, shape.model_reason or "")
        if any(occluded_fractions.values()):
            estimate = apply_overlap_penalty(
                estimate,
                sum(occluded_fractions.values()),
                load_exported_ids()[max(occluded_fractions, key=occluded_fractions.__getitem__)],
            )
        shape.uncertainty, shape.reason = estimate


def _load_neighbors(session: Session, sequence: Sequence, track_id: int, frames: list[int]) -> dict[int, list[Shape]]:
    """Return, by frame, the other tracks' masked shapes whose boxes intersect the box of `track_id`."""
    shapes_by_frame = defaultdict(list)
    for shape in session.scalars(
        _OVERLAPPING_SHAPES_QUERY, {"sequence": sequence.id, "track": track_id, "frames": frames}
    ):
        shapes_by_frame[shape.frame].append(shape)
    return shapes_by_frame
