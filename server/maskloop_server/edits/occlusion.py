"""Orders a new drawing among its neighbours, so that it takes only the pixels that its author saw and drew over."""

from sqlalchemy import select

from maskloop.masks import Mask, iou_matrix
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.conflicts import get_unseen_manual_pixels, is_unseen_version
from maskloop_server.errors import Conflict
from maskloop_server.masks.tables import Shape, is_protected
from maskloop_server.masks.visible import visible_mask, visible_masks


def get_covered_pixels(changes: Changeset, shape: Shape) -> Mask:
    """Return the pixels of a manual mask that neighbours cover. Any other mask has no such pixels to keep."""
    sequence = changes.sequence
    if shape.origin != "manual" or shape.rle is None:
        return Mask.empty(sequence.height, sequence.width)
    return sequence.mask(shape.rle) - visible_mask(changes.session, sequence, shape)


def order_drawing(changes: Changeset, shape: Shape, drawn: Mask, covered: Mask, retained: Mask | None = None) -> None:
    """Put `shape`, whose mask is `drawn | covered`, behind the neighbours that must keep their pixels.

    Those are the neighbours over `covered`, and manual masks that the author had not seen. A seen neighbour that
    thereby stays in front loses the pixels of `drawn` from its stored mask, since no order can give them to `shape`.
    `retained` is the part of `drawn` that was manual and visible already. It raises `Conflict` if an unseen mask
    would have to be both in front of `shape` and behind those pixels.
    """
    if changes.client.seen_revision is None and not covered.area:
        return
    sequence = changes.sequence
    retained = Mask.empty(drawn.height, drawn.width) if retained is None else retained
    in_frame = select(Shape).filter_by(sequence_id=sequence.id, frame=shape.frame)
    protected = in_frame.where(Shape.track_id != shape.track_id, is_protected(Shape.origin, Shape.approved))
    masks = {other: sequence.mask(other.rle) for other in changes.session.scalars(protected) if other.rle}
    covered -= drawn
    drawn_overlaps, covered_overlaps = iou_matrix([drawn, covered], list(masks.values()))
    drawn_over = [
        other for other, overlap in zip(masks, drawn_overlaps, strict=True) if overlap and other.depth <= shape.depth
    ]
    unseen = _select_unseen_masks(changes, {other: masks[other] & drawn for other in drawn_over}, shape.frame)
    over_covered = [other for other, overlap in zip(masks, covered_overlaps, strict=True) if overlap]
    visible, _ = visible_masks(sequence, over_covered)
    in_front = [other for other in unseen if (masks[other] & (drawn - retained)).area]
    in_front += [
        other for other in over_covered if other.depth <= shape.depth and (visible[other.track_id] & covered).area
    ]
    if not in_front:
        return
    shape.depth, shape.drawn_version = min((other.depth, other.drawn_version - 1) for other in in_front)
    for other in drawn_over:
        if (other.depth, other.drawn_version) < (shape.depth, shape.drawn_version):
            continue
        if other not in unseen:
            changes.shape(other.track_id, other.frame)
            other.rle, other.polygons = (masks[other] - drawn).rle, None
            if other.approved:
                changes.withdraw_approval(other)
        elif (masks[other] & retained).area:
            raise Conflict(f"An overlapping mask in frame {shape.frame} has changed, which you had not seen")


def _select_unseen_masks(changes: Changeset, overlaps: dict[Shape, Mask], frame: int) -> list[Shape]:
    """Return the manual masks that the client had not seen as they are in `overlaps`, their pixels under a drawing."""
    manual = [other for other in overlaps if other.origin == "manual"]
    if not manual:
        return []
    # `drawn_version` stays old for a mask that was restored or drawn behind a neighbour, and an import logs no pixels.
    unseen_pixels = get_unseen_manual_pixels(changes, frame)
    return [
        other
        for other in manual
        if is_unseen_version(changes, other.drawn_version) or (overlaps[other] & unseen_pixels).area
    ]
