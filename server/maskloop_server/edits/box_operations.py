"""Edit operations on boxes. Every box that is not interpolated is a keyframe."""

from typing import Literal

from sqlalchemy import select

from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop_server.annotations.sequences import list_frame_numbers
from maskloop_server.annotations.tracks import list_track_frames
from maskloop_server.core.errors import ConflictError
from maskloop_server.core.schemas import RequestSchema
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.masks import Shape
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.conflicts import check_track_conflicts
from maskloop_server.edits.operation import VersionedOperation
from maskloop_server.edits.shape_moves import is_box_change
from maskloop_server.edits.snapshots import DEFAULT_SHAPE_SNAPSHOT

BoxCorners = tuple[float, float, float, float]


def parse_box(changeset: Changeset, corners: BoxCorners) -> Box:
    """Return `corners` (x0, y0, x1, y1, in pixels) as a box. Raise `InputError` if it is unusable in the sequence."""
    box, sequence = Box(*corners), changeset.sequence
    if not box.clip(sequence.height, sequence.width).area > 0:
        raise InputError(f"The box {corners} has no area inside the image ({sequence.width}x{sequence.height})")
    if max(map(abs, box)) > 10 * max(sequence.height, sequence.width):
        raise InputError(f"The box {corners} reaches too far outside the image ({sequence.width}x{sequence.height})")
    return box


class SetBox(VersionedOperation):
    """Make a keyframe, and move the interpolated boxes on both sides of it.

    In a frame where the track has no box, it also fills the gap back to the track's last box, unless
    the object was marked outside there. Before the track's first box, it fills the gap up to that box.
    """

    type: Literal["set_box"]
    track_id: NonNegativeInt32
    box: BoxCorners

    def apply_operation(self, changeset: Changeset) -> None:
        box = parse_box(changeset, self.box)
        track_id, shape, unseen_changes, _ = self.locate_shape(changeset, self.track_id)
        has_unseen_box = any(is_box_change(change) for change in unseen_changes)
        if shape is None:
            shape = changeset.add_shape(track_id, self.frame, box, "drawn")
            _fill_gap(changeset, shape)
        elif has_unseen_box and shape.box_origin == "drawn" and shape.box != box:
            raise ConflictError(f"Somebody has changed this box in frame {self.frame} since you opened it")
        shape.box, shape.box_origin = box, "drawn"
        for direction in (-1, 1):
            if keyframe := _find_next_keyframe(changeset, shape, direction):
                _interpolate_boxes(changeset, *sorted((shape, keyframe), key=lambda endpoint: endpoint.frame))


class MarkOutside(RequestSchema):
    """Remove the track from this frame up to its next keyframe, or to its end."""

    type: Literal["mark_outside"]
    track_id: NonNegativeInt32
    frame: NonNegativeInt32
    until: Literal["keyframe", "end"]

    def apply_operation(self, changeset: Changeset) -> None:
        shape = changeset.open_shape(self.track_id, self.frame)
        if shape is None:
            raise ConflictError(f"This track is already outside frame {self.frame}")
        frames = list_track_frames(changeset.session, self.track_id)
        earlier_frames, later_frames = frames[: frames.index(self.frame)], frames[frames.index(self.frame) :]
        removed_frames = []
        for frame, candidate in changeset.open_shapes(self.track_id, later_frames).items():
            is_keyframe = candidate.box_origin != "interpolated" or candidate.origin == "manual"
            if self.until == "keyframe" and is_keyframe and candidate is not shape:
                break
            removed_frames.append(frame)
        check_track_conflicts(changeset, self.track_id, removed_frames)
        for frame in removed_frames:
            changeset.set_shape(self.track_id, frame, None)
        for last_shape in changeset.open_shapes(self.track_id, earlier_frames[-1:]).values():
            last_shape.is_last_before_outside = True
            if last_shape.box_origin == "interpolated":
                last_shape.box_origin = "drawn"
        changeset.open_track(self.track_id).removed = not list_track_frames(changeset.session, self.track_id)


def _find_next_keyframe(changeset: Changeset, shape: Shape, direction: int) -> Shape | None:
    """Return the track's nearest keyframe after `shape` if `direction` is 1, or before it if `direction` is -1."""
    keyframes = select(Shape).where(Shape.track_id == shape.track_id, Shape.box_origin != "interpolated")
    if direction > 0:
        return changeset.session.scalar(keyframes.where(Shape.frame > shape.frame).order_by(Shape.frame).limit(1))
    return changeset.session.scalar(keyframes.where(Shape.frame < shape.frame).order_by(Shape.frame.desc()).limit(1))


def _fill_gap(changeset: Changeset, shape: Shape) -> None:
    """Add interpolated shapes between the new keyframe `shape` and the previous keyframe, or else the next one."""
    previous_keyframe = _find_next_keyframe(changeset, shape, -1)
    keyframe = previous_keyframe or _find_next_keyframe(changeset, shape, 1)
    if keyframe is None or (previous_keyframe and previous_keyframe.is_last_before_outside):
        return
    first_frame, last_frame = sorted((shape.frame, keyframe.frame))
    gap_frames = [
        frame for frame in list_frame_numbers(changeset.session, changeset.sequence) if first_frame < frame < last_frame
    ]
    for frame in sorted(set(gap_frames) - changeset.open_shapes(shape.track_id, gap_frames).keys()):
        changeset.set_shape(shape.track_id, frame, DEFAULT_SHAPE_SNAPSHOT | {"box_origin": "interpolated"})


def _interpolate_boxes(changeset: Changeset, first_keyframe: Shape, last_keyframe: Shape) -> None:
    interpolated_frames = [
        frame
        for frame in list_track_frames(changeset.session, first_keyframe.track_id)
        if first_keyframe.frame < frame < last_keyframe.frame
    ]
    for frame, shape in changeset.open_shapes(first_keyframe.track_id, interpolated_frames).items():
        fraction = (frame - first_keyframe.frame) / (last_keyframe.frame - first_keyframe.frame)
        shape.box = Box(
            *(
                start + fraction * (end - start)
                for start, end in zip(first_keyframe.box, last_keyframe.box, strict=True)
            )
        )
