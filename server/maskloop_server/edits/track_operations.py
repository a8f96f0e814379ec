from typing import Literal

from sqlalchemy import func, select

from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.masks import Mask, union
from maskloop_server.database import MAX_INTEGER
from maskloop_server.dependencies import Whole
from maskloop_server.edits.box_operations import Corners, parse_box
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.conflicts import require_seen, require_seen_class
from maskloop_server.edits.mask_operations import Polygons, draw_mask, parse_mask
from maskloop_server.edits.occlusion import order_drawing
from maskloop_server.edits.snapshots import take_snapshot
from maskloop_server.errors import Conflict
from maskloop_server.masks.tables import Shape
from maskloop_server.masks.visible import visible_mask
from maskloop_server.projects.tables import ObjectClass
from maskloop_server.schemas import Command
from maskloop_server.tracks.service import number_is_taken, track_frames
from maskloop_server.tracks.tables import Track


class AddTrack(Command):
    """Start a track from a box or from a manual mask."""

    type: Literal["add_track"]
    class_id: Whole
    frame: Whole
    box: Corners | None = None
    rle: str | None = None
    polygons: Polygons | None = None

    def apply(self, changes: Changeset) -> None:
        _check_class(changes, self.class_id)
        mask = None if self.rle is None else parse_mask(changes, self.rle)
        corners = self.box or (mask.bounds() if mask and mask.area else None)
        if corners is None:
            raise InputError("A new track needs a box, or a mask with some pixels")
        track = changes.add_track(self.class_id, _unused_number(changes))
        shape = changes.add_shape(track.id, self.frame, parse_box(changes, corners), "drawn" if self.box else "derived")
        if mask:
            draw_mask(changes, shape, mask, self.polygons)
            order_drawing(changes, shape, mask, Mask.empty(mask.height, mask.width))


class DeleteTrack(Command):
    type: Literal["delete_track"]
    track_id: Whole

    def apply(self, changes: Changeset) -> None:
        track, frames = changes.live_track(self.track_id), track_frames(changes.session, self.track_id)
        require_seen(changes, self.track_id, frames)
        track.removed = True
        for frame in changes.shapes(self.track_id, frames):
            changes.put_shape(self.track_id, frame, None)


class SetClass(Command):
    """The track keeps its number, unless the new class has a track with it."""

    type: Literal["set_class"]
    track_id: Whole
    class_id: Whole

    def apply(self, changes: Changeset) -> None:
        _check_class(changes, self.class_id)
        track = changes.live_track(self.track_id)
        require_seen(changes, track.id)
        if track.class_id != self.class_id:
            require_seen_class(changes, track.id)
        track.class_id = self.class_id
        if number_is_taken(changes.session, track):
            track.number = _unused_number(changes)


class SplitTrack(Command):
    """From `frame` on, the track becomes a new one."""

    type: Literal["split_track"]
    track_id: Whole
    frame: Whole

    def apply(self, changes: Changeset) -> None:
        track = changes.live_track(self.track_id)
        require_seen(changes, track.id)
        frames = track_frames(changes.session, track.id)
        if not frames or not frames[0] < self.frame <= frames[-1]:
            raise InputError("To split a track, go to a frame after its first and no later than its last")
        _swap(changes, track, changes.add_track(track.class_id, _unused_number(changes)), self.frame)


class SwapTracks(Command):
    """From `frame` on, two tracks trade places."""

    type: Literal["swap_tracks"]
    track_id: Whole
    other_id: Whole
    frame: Whole

    def apply(self, changes: Changeset) -> None:
        tracks = _two_tracks(changes, self.track_id, self.other_id)
        for track in tracks:
            require_seen(changes, track.id)
        _swap(changes, *tracks, self.frame)
        for track in tracks:
            track.removed = not track_frames(changes.session, track.id)


class MergeTracks(Command):
    """The other track becomes part of this one. Where both are in a frame, no manual or approved pixel is lost."""

    type: Literal["merge_tracks"]
    track_id: Whole
    other_id: Whole

    def apply(self, changes: Changeset) -> None:
        track, other = _two_tracks(changes, self.track_id, self.other_id)
        frames = track_frames(changes.session, other.id)
        own = changes.shapes(track.id, frames)
        for each in track, other:
            require_seen(changes, each.id, own)
            if track.class_id != other.class_id:
                require_seen_class(changes, each.id)
        for frame, shape in changes.shapes(other.id, frames).items():
            if frame in own:
                _absorb(changes, own[frame], shape)
            else:
                changes.put_shape(track.id, frame, take_snapshot(shape))
            changes.put_shape(other.id, frame, None)
        other.removed = True


def _absorb(changes: Changeset, kept: Shape, other: Shape) -> None:
    a, b = kept.box, other.box
    if kept.protected and other.protected and kept.rle and other.rle:
        joined = changes.sequence.mask(kept.rle) | changes.sequence.mask(other.rle)
        visible = union([visible_mask(changes.session, changes.sequence, shape) for shape in (kept, other)])
        draw_mask(changes, kept, joined)
        kept.depth = max(kept.depth, other.depth)
        order_drawing(changes, kept, visible, joined - visible, retained=visible)
    elif other.protected:
        changes.put_shape(kept.track_id, kept.frame, take_snapshot(other))
    kept.box = Box(min(a.x0, b.x0), min(a.y0, b.y0), max(a.x1, b.x1), max(a.y1, b.y1))


def _swap(changes: Changeset, one: Track, other: Track, start: int) -> None:
    in_either = {*track_frames(changes.session, one.id), *track_frames(changes.session, other.id)}
    frames = sorted(frame for frame in in_either if frame >= start)
    ones, others = changes.shapes(one.id, frames), changes.shapes(other.id, frames)
    for frame in frames:
        moves = (one, take_snapshot(others.get(frame))), (other, take_snapshot(ones.get(frame)))
        for track, snapshot in moves:
            changes.put_shape(track.id, frame, snapshot)


def _two_tracks(changes: Changeset, track_id: int, other_id: int) -> tuple[Track, Track]:
    if track_id == other_id:
        raise InputError("Choose two different tracks")
    return changes.live_track(track_id), changes.live_track(other_id)


def _check_class(changes: Changeset, class_id: int) -> None:
    object_class = changes.session.get(ObjectClass, class_id)
    if object_class is None or object_class.project_id != changes.sequence.project_id:
        raise Conflict("The project does not have this class")


def _unused_number(changes: Changeset) -> int:
    """Removed tracks count, so that undoing a removal finds its number free."""
    highest = changes.session.scalar(select(func.max(Track.number)).where(Track.sequence_id == changes.sequence.id))
    if highest == MAX_INTEGER:
        raise InputError("The sequence has no track number left")
    return (highest or 0) + 1
