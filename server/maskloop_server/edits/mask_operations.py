from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import select

from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.masks import Mask
from maskloop_server.dependencies import Whole
from maskloop_server.edits.attribution import attribute_acceptance, attribute_drawing
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.conflicts import is_unseen_version, require_seen
from maskloop_server.edits.occlusion import get_covered_pixels, order_drawing
from maskloop_server.edits.operation import PixelOperation
from maskloop_server.edits.snapshots import is_approval_withdrawal, protected_state
from maskloop_server.errors import Conflict
from maskloop_server.masks.tables import Shape
from maskloop_server.masks.visible import visible_mask
from maskloop_server.schemas import Command

Ring = Annotated[list[tuple[float, float]], Field(max_length=100_000)]
Polygons = Annotated[list[Ring], Field(max_length=10_000)]


def parse_mask(changes: Changeset, rle: str) -> Mask:
    return Mask.parse(changes.sequence.height, changes.sequence.width, rle)


def draw_mask(changes: Changeset, shape: Shape, mask: Mask, polygons: Polygons | None = None) -> None:
    attribute_drawing(shape)
    shape.rle, shape.origin, shape.approved, shape.drawn_version = mask.rle, "manual", False, changes.revision
    shape.polygons = polygons and [[list(point) for point in ring] for ring in polygons]
    shape.doubt, shape.reason = 0.0, None
    if shape.box_origin == "derived" and mask.area:
        shape.box = Box(*mask.bounds())


def approve_mask(shape: Shape, shown: Mask) -> None:
    attribute_acceptance(shape)
    if shape.rle != shown.rle:
        shape.rle, shape.polygons = shown.rle, None
    shape.origin, shape.approved, shape.doubt = shape.origin or "generated", True, 0.0


class MaskOperation(PixelOperation):
    track_id: Whole

    def open(self, changes: Changeset) -> tuple[Shape, Mask]:
        mask = parse_mask(changes, self.rle)
        track_id, shape, unseen_changes, has_unlogged_mask = self.locate_shape(changes, self.track_id)
        if shape is None:
            if not mask.area:
                raise Conflict(f"This track has no box in frame {self.frame} any more")
            return changes.add_shape(track_id, self.frame, Box(*mask.bounds()), "derived"), mask
        # A mask that a job has made since is no conflict: the person's pixels win.
        has_unseen_mask = has_unlogged_mask or any(
            protected_state(change.before) != protected_state(change.after)
            and not is_approval_withdrawal(change.before, change.after)
            for change in unseen_changes
        )
        if has_unseen_mask and shape.rle != mask.rle:
            raise Conflict(f"Somebody has changed this mask in frame {self.frame} since you opened it")
        return shape, mask


class SetMask(MaskOperation):
    """Store a manual mask. An empty one says that nothing of the object is visible."""

    type: Literal["set_mask"]
    polygons: Polygons | None = None
    # `rle` is an edit of the visible pixels, so those of a manual mask that neighbours cover stay, behind them.
    keep_covered: bool = False
    # With `keep_covered`, the pixels that `rle` is an edit of. A manual mask also keeps those that are visible now
    # but were not then, because the neighbour that covered them has changed, or was never stored.
    shown_rle: str | None = None

    def apply(self, changes: Changeset) -> None:
        shape, drawn = self.open(changes)
        empty = Mask.empty(drawn.height, drawn.width)
        covered = get_covered_pixels(changes, shape)
        visible = changes.sequence.mask(shape.rle) - covered if shape.origin == "manual" and shape.rle else empty
        uncovered = empty
        if not self.keep_covered:
            covered = empty
        elif self.shown_rle is not None:
            uncovered = visible - parse_mask(changes, self.shown_rle) - drawn
        drawn |= uncovered
        draw_mask(changes, shape, drawn | covered, None if covered.area or uncovered.area else self.polygons)
        order_drawing(changes, shape, drawn, covered, retained=drawn & visible)


class Approve(MaskOperation):
    """Freeze the pixels as they were shown, even if a job has made others since."""

    type: Literal["approve"]

    def apply(self, changes: Changeset) -> None:
        shape, shown = self.open(changes)
        is_first_review = not shape.protected
        approve_mask(shape, shown)
        seen_revision = changes.client.seen_revision
        if is_first_review and seen_revision is not None and changes.frame(self.frame).revision > seen_revision:
            # An accept takes no pixels, so it goes behind the masks that have come to overlap it.
            order_drawing(changes, shape, Mask.empty(shown.height, shown.width), covered=shown)


class SetIgnore(PixelOperation):
    """Replace a frame's ignore region."""

    type: Literal["set_ignore"]

    def apply(self, changes: Changeset) -> None:
        mask, frame = parse_mask(changes, self.rle), changes.frame(self.frame)
        if not self.has_seen(changes, frame.ignore_version):
            raise Conflict(f"Somebody has changed the ignore region of frame {self.frame} since you opened it")
        frame.ignore_rle = mask.rle if mask.area else None


class SetDepth(Command):
    """Put a mask in front of the masks that it overlaps, or behind them.

    Only manual and approved masks have a depth, so a generated mask that is brought forward becomes manual.
    """

    type: Literal["set_depth"]
    track_id: Whole
    frame: Whole
    to: Literal["front", "back"]
    locked_track_ids: list[Whole] = Field(default_factory=list, max_length=100_000)  # These must lose no pixels.

    def apply(self, changes: Changeset) -> None:
        shape = changes.shape(self.track_id, self.frame)
        if shape is None or shape.rle is None:
            raise Conflict(f"This track has no mask in frame {self.frame}")
        mask = changes.sequence.mask(shape.rle)
        in_frame = changes.session.scalars(select(Shape).filter_by(sequence_id=shape.sequence_id, frame=self.frame))
        neighbours = [o for o in in_frame if o is not shape and o.rle and (changes.sequence.mask(o.rle) & mask).area]
        depths = [other.depth for other in neighbours if other.protected]
        if not neighbours:
            raise InputError("This mask overlaps no other, so its depth changes nothing")
        require_seen(changes, self.track_id, [self.frame])
        if any(other.protected and is_unseen_version(changes, other.edited_version) for other in neighbours):
            raise Conflict(f"An overlapping mask in frame {self.frame} has changed, which you had not seen")
        if self.to == "front":
            for other in neighbours:
                is_locked = other.track_id in self.locked_track_ids
                if is_locked and (visible_mask(changes.session, changes.sequence, other) & mask).area:
                    raise InputError(f"This would cover a locked or hidden mask in frame {self.frame}")
            if not shape.protected:
                if is_unseen_version(changes, shape.version):
                    raise Conflict(f"The mask in frame {self.frame} has been regenerated, which you had not seen")
                draw_mask(changes, shape, mask)
            shape.depth = max(depths, default=shape.depth) + 1
        elif shape.protected and depths:
            shape.depth = min(depths) - 1
        else:
            raise InputError("Generated masks have no depth. Select the neighbour and bring it to the front instead")
