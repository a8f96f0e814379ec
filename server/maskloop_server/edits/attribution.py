"""Records on each reviewed mask the edits that the dashboard counts it for.

- `reviewed_version` is the revision of the edit that made it manual or accepted.
- `fixed_version` is the revision of the last stroke on a manual mask.
- `fix_statistics` describes a manual mask that replaced a model's: its `round`, the `replaced_rle`, the `fix_change`
  (1 - IoU) from that, and the regenerations that its strokes caused (`masks`, `mask_change`, `masks_since_stroke`).

Both versions are 0 for an imported mask. All three are part of a shape's snapshot, so they follow the mask through
splits, merges, swaps, undo and redo.
"""

from collections.abc import Iterable

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from maskloop_server.db.models.edits import Edit
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import build_in_clause
from maskloop_server.edits.snapshots import Snapshot, get_manual_rle

MAX_CORRECTION_ROUND = 12  # Later rounds are counted in this one.
_PENDING = -1  # A placeholder that `finish_attribution` replaces.


def attribute_acceptance(shape: Shape) -> None:
    """Attribute the review of `shape` to the current edit. Call it before the shape is approved."""
    if not shape.protected:
        shape.reviewed_version, shape.corrected_version, shape.correction_statistics = _PENDING, 0, None


def attribute_drawing(shape: Shape) -> None:
    """Attribute `shape` to the current edit as a correction. Call it before the shape's mask is replaced."""
    attribute_acceptance(shape)
    shape.corrected_version = _PENDING
    if shape.origin != "manual" and shape.rle:
        regeneration_sums = {"masks": 0, "mask_change": 0.0}
        shape.correction_statistics = {"round": _PENDING, "replaced_rle": shape.rle, **regeneration_sums}


def finish_attribution(
    session: Session, sequence: Sequence, edit: Edit, shapes: Iterable[tuple[Shape, Snapshot]]
) -> None:
    """Complete the attribution of `shapes`, each paired with its snapshot from before `edit`."""
    new_corrections = {}
    for shape, before in shapes:
        is_imported = edit.user_id is None and shape.drawn_version == edit.revision
        if is_imported or not shape.protected:
            shape.reviewed_version, shape.corrected_version, shape.correction_statistics = 0, 0, None
            continue
        is_drawn = shape.corrected_version == _PENDING
        if is_drawn:
            shape.corrected_version = edit.revision
        if shape.reviewed_version == _PENDING:
            shape.reviewed_version = edit.revision
        if shape.correction_statistics and shape.rle and (is_drawn or shape.rle != get_manual_rle(before)):
            mask_distance = sequence.compute_mask_distance(shape.correction_statistics["replaced_rle"], shape.rle)
            shape.correction_statistics = shape.correction_statistics | {
                "fix_change": mask_distance,
                "masks_since_stroke": 0,
            }
            if shape.correction_statistics["round"] == _PENDING:
                new_corrections[shape] = shape.correction_statistics
    if new_corrections:
        is_manual = build_in_clause(Shape.track_id, {shape.track_id for shape in new_corrections}) & (
            Shape.origin == "manual"
        )
        query = select(Shape.track_id, func.count()).where(is_manual).group_by(Shape.track_id)
        manual_counts = dict(session.execute(query).all())
        for shape, statistics in new_corrections.items():
            shape.correction_statistics = statistics | {
                "round": min(manual_counts[shape.track_id], MAX_CORRECTION_ROUND)
            }
