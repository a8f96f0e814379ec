"""The changes that a file's track makes to its matched stored track. A user's later edits are preserved."""

from dataclasses import dataclass, field, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop_server.annotations.visibility import compute_visible_mask
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.imports.existing_tracks import ExistingTrack, build_box_key, build_mask_key
from maskloop_server.imports.matching import FileTrack
from maskloop_server.imports.plan import PlannedShape

_MANUALLY_CHANGED_REASON = "changed or removed by a person since"
_MIN_OVERLAP_FRACTION = 0.25  # Boxes that share less of the smaller one's area belong to different objects.


@dataclass
class TrackUpdate:
    added: dict[int, PlannedShape] = field(default_factory=dict)  # The keys are frame numbers.
    changed: dict[int, PlannedShape] = field(default_factory=dict)  # Each holds only the box or mask that differs.
    skipped: list[str] = field(default_factory=list)  # It holds one reason for each skipped shape.
    conflict: str | None = None  # This is the first difference that only the `replace` option may overwrite.


def plan_track_update(
    session: Session, sequence: Sequence, file_track: FileTrack, track: ExistingTrack, *, overwrite: bool
) -> TrackUpdate:
    """Compare `file_track` with the stored `track`, and return the shapes to add, change and skip.

    With `overwrite`, the file's boxes and masks replace those that users have changed, but no shape is duplicated.
    """
    update = TrackUpdate()
    if track.row.removed and not track.is_identity_edited:
        update.skipped = ["of a track that a person has deleted"] * len(file_track.shapes)
        return update
    shapes = {shape.frame: shape for shape in session.scalars(select(Shape).filter_by(track_id=track.row.id))}
    for frame, planned_shape in file_track.shapes.items():
        shape, unreplaced_parts = shapes.get(frame), _remove_replaced_parts(planned_shape, frame, track)
        changed_parts = _remove_equal_parts(session, sequence, planned_shape, shape) if shape else planned_shape
        if not (changed_parts.box or changed_parts.mask):
            continue
        incoming_shape = replace(
            changed_parts,
            box=changed_parts.box and unreplaced_parts.box,
            mask=changed_parts.mask and unreplaced_parts.mask,
        )
        if overwrite and shape and not track.is_identity_edited:
            incoming_shape = changed_parts
        if not (incoming_shape.box or incoming_shape.mask) or (
            not shape and frame in track.removed_boxes and not track.is_identity_edited
        ):
            update.skipped.append(_MANUALLY_CHANGED_REASON)
            continue
        if shape and shape.protected and incoming_shape.mask and incoming_shape.provenance == "unreviewed":
            update.skipped.append("proposal for a manual or approved mask")
            if not (incoming_shape := replace(incoming_shape, mask=None)).box:
                continue
        if reason := _find_conflict(incoming_shape, shape, track):
            message = f"{incoming_shape.location}: in frame {frame}, the project's track {track.row.number} {reason}"
            update.conflict = update.conflict or message
        (update.changed if shape else update.added)[frame] = incoming_shape
    return update


def _remove_replaced_parts(planned_shape: PlannedShape, frame: int, track: ExistingTrack) -> PlannedShape:
    box = (
        planned_shape.box
        if planned_shape.box and build_box_key(frame, planned_shape.box) not in track.replaced_geometry
        else None
    )
    mask = (
        planned_shape.mask
        if planned_shape.mask and build_mask_key(frame, planned_shape.mask.rle) not in track.replaced_geometry
        else None
    )
    return replace(planned_shape, box=box, mask=mask)


def _remove_equal_parts(
    session: Session, sequence: Sequence, planned_shape: PlannedShape, shape: Shape
) -> PlannedShape:
    box, mask = planned_shape.box, planned_shape.mask
    # A box that equals its mask's bounding box adds no information.
    if box and (build_box_key(0, box) == build_box_key(0, shape.box) or (mask and box == Box(*mask.bounds()))):
        box = None
    if mask and _has_same_pixels(session, sequence, shape, mask):
        confirms_proposal = (
            shape.origin == "proposal" and not shape.approved and planned_shape.provenance != "unreviewed"
        )
        mask = mask if confirms_proposal else None
    return replace(planned_shape, box=box, mask=mask)


def _has_same_pixels(session: Session, sequence: Sequence, shape: Shape, mask: Mask) -> bool:
    """Return whether `mask` equals the mask of `shape`, either whole or without the pixels that others occlude."""
    if shape.rle is None or shape.rle == mask.rle:
        return shape.rle is not None
    return (mask - sequence.decode_mask(shape.rle)).is_empty and mask == compute_visible_mask(session, sequence, shape)


def _find_conflict(incoming_shape: PlannedShape, shape: Shape | None, track: ExistingTrack) -> str | None:
    if track.is_identity_edited:
        return "was split, swapped or merged, so it may not be the file's object"
    if shape is None:
        return None
    if incoming_shape.mask and shape.protected:
        return "has a different manual or approved mask"
    if incoming_shape.box and shape.box_origin in ("drawn", "imported"):
        return "has a different box"
    smaller_area = min(incoming_shape.bounds.area, shape.box.area)
    return (
        "lies elsewhere"
        if incoming_shape.bounds.intersect(shape.box).area < _MIN_OVERLAP_FRACTION * smaller_area
        else None
    )
