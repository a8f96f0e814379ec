"""An index of a sequence's stored tracks, with their current shapes and those that users changed or removed."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track

_IDENTITY_ACTIONS = {"split_track", "swap_tracks", "merge_tracks"}
_BATCH_SIZE = 2000

GeometryKey = tuple[int, int]  # The key is a frame number and the hash of a box or mask in that frame.


class TrackKey(NamedTuple):
    class_id: int
    number: int


def build_box_key(frame: int, box: Box) -> GeometryKey:
    """Return the key of `box` in `frame`, rounded to 0.01 pixels because formats print few decimals."""
    return frame, hash(tuple(round(100 * edge) for edge in box))


def build_mask_key(frame: int, rle: str) -> GeometryKey:
    return frame, hash(rle)


@dataclass
class ExistingTrack:
    row: Track
    keys: set[TrackKey]  # These are its current key and its key before each edit.
    current_geometry: set[GeometryKey] = field(default_factory=set)
    # These are the boxes and masks that a user has changed or removed.
    replaced_geometry: set[GeometryKey] = field(default_factory=set)
    # These are the boxes of the shapes that a user removed, by frame.
    removed_boxes: dict[int, Box] = field(default_factory=dict)
    has_manual_class: bool = False
    is_identity_edited: bool = False  # After a split, swap or merge, its number may identify another object.


@dataclass
class ExistingTrackIndex:
    by_id: dict[int, ExistingTrack]
    ids_by_geometry: dict[GeometryKey, list[int]] = field(default_factory=lambda: defaultdict(list))
    # These are the ignore regions that a user replaced, by frame.
    replaced_ignore_regions: dict[int, list[Mask]] = field(default_factory=lambda: defaultdict(list))


def load_existing_tracks(session: Session, sequence: Sequence) -> ExistingTrackIndex:
    """Index the tracks of `sequence`. The edit log supplies every imported label that a user has since replaced."""
    rows = session.scalars(select(Track).filter_by(sequence_id=sequence.id))
    track_index = ExistingTrackIndex({row.id: ExistingTrack(row, {TrackKey(row.class_id, row.number)}) for row in rows})
    columns = Shape.track_id, Shape.frame, Shape.rle, Shape.x0, Shape.y0, Shape.x1, Shape.y1
    shapes = select(*columns).filter_by(sequence_id=sequence.id).execution_options(yield_per=_BATCH_SIZE)
    for shape_track_id, shape_frame, rle, *corners in session.execute(shapes):
        track_index.by_id[shape_track_id].current_geometry.update(_build_geometry_keys(shape_frame, Box(*corners), rle))
    changes = (
        select(Edit.action, Change.track_id, Change.frame, Change.before, Change.after.is_(None))
        .join_from(Change, Edit)
        .where(Edit.sequence_id == sequence.id, Edit.user_id.is_not(None))
        .execution_options(yield_per=_BATCH_SIZE)
    )
    for action, track_id, frame, before, is_removal in session.execute(changes):
        if track_id is not None:
            _record_change(track_index.by_id[track_id], action, frame, before, is_removal)
        elif frame is not None and before and before["ignore_rle"]:
            track_index.replaced_ignore_regions[frame].append(sequence.decode_mask(before["ignore_rle"]))
    for track_id, track in track_index.by_id.items():
        for key in track.current_geometry | track.replaced_geometry:
            track_index.ids_by_geometry[key].append(track_id)
    return track_index


def _record_change(
    track: ExistingTrack, action: str, frame: int | None, before: dict[str, Any] | None, is_removal: bool
) -> None:
    track.is_identity_edited |= action in _IDENTITY_ACTIONS
    if before is None:
        return
    if frame is None:
        track.keys.add(TrackKey(before["class_id"], before["number"]))
        track.has_manual_class |= action in ("add_track", "set_class")
        return
    box = Box(before["x0"], before["y0"], before["x1"], before["y1"])
    track.replaced_geometry.update(_build_geometry_keys(frame, box, before["rle"]))
    if is_removal:
        track.removed_boxes[frame] = box


def _build_geometry_keys(frame: int, box: Box, rle: str | None) -> list[GeometryKey]:
    return [build_box_key(frame, box), *([build_mask_key(frame, rle)] if rle else [])]
