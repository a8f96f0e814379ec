"""Restores what an edit deleted. Unlike a revert, it succeeds after later edits, and overwrites none of them."""

from collections import defaultdict
from collections.abc import Sequence as ReadOnlySequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.accounts.principal import Principal
from maskloop_server.annotations.tracks import list_track_frames
from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.masks import Shape, is_protected
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import get_row
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.deletions import format_restore_key, get_deletion_states
from maskloop_server.edits.edit_log import list_changes
from maskloop_server.edits.schemas import RestoreResult
from maskloop_server.edits.shape_moves import find_shape_moves, trace_track_ids
from maskloop_server.edits.snapshots import BOX_FIELDS, get_protected_state, select_user_fields, take_snapshot
from maskloop_server.edits.track_operations import SetClass

ShapeKey = tuple[int, int]  # Track id and frame.


def restore_deletion(session: Session, edit: Edit, author: Principal) -> RestoreResult:
    """Restore the tracks, shapes and ignore regions that `edit` deleted. A repeated call changes nothing."""
    changeset = Changeset(session, get_row(session, Sequence, edit.sequence_id))
    state = get_deletion_states(session, edit.sequence_id, [edit.id]).get(edit.id)
    if state is None:
        raise InputError(f"Edit {edit.id} deleted nothing, so there is nothing to restore")
    if state != "deleted":
        return RestoreResult(restored_shape_count=0, skipped_shape_count=0)
    changes = list_changes(session, edit)
    result = _restore_shapes(changeset, edit, changes)
    _restore_ignore_regions(changeset, changes)
    changeset.record_edit(format_restore_key(edit.id), author, "restore", focus_frame=None)
    return result


def _restore_shapes(changeset: Changeset, edit: Edit, changes: ReadOnlySequence[Change]) -> RestoreResult:
    shape_changes = {
        (change.track_id, change.frame): change
        for change in changes
        if change.track_id is not None and change.frame is not None
    }
    current_keys = _open_current_shapes(changeset, edit, list(shape_changes))
    snapshots = {key: change.before for key, change in shape_changes.items() if change.before and not change.after}
    deleted_frames = {frame for _, frame in snapshots}

    # A shape that a merge moved is moved back in its current state, so that it keeps later corrections.
    vacated_keys, live_keys = set(), set()
    for frame, source_id, target_id in find_shape_moves(changes):
        if (source_id, frame) not in snapshots or shape_changes[target_id, frame].before is not None:
            continue
        if moved_snapshot := take_snapshot(changeset.open_shape(*current_keys[target_id, frame])):
            snapshots[source_id, frame] = moved_snapshot
            changeset.set_shape(*current_keys[target_id, frame], None)
            vacated_keys.add(current_keys[target_id, frame])
            live_keys.add((source_id, frame))
    for key, change in shape_changes.items():
        _revert_side_effect(changeset, current_keys[key], change, is_merged=key[1] in deleted_frames)

    restored_shapes = []
    newer_masks = _load_newer_masks(changeset, edit)
    for key, snapshot in snapshots.items():
        if shape := _set_shape_unless_edited(changeset, current_keys[key], snapshot):
            restored_shapes.append(shape)
            if key not in live_keys:
                _move_shape_behind(changeset, shape, newer_masks[shape.frame])
    for track_id in sorted({shape.track_id for shape in restored_shapes} | {key[0] for key in vacated_keys}):
        _update_track_removal(changeset, track_id)
    return RestoreResult(
        restored_shape_count=len(restored_shapes), skipped_shape_count=len(snapshots) - len(restored_shapes)
    )


def _open_current_shapes(changeset: Changeset, edit: Edit, keys: list[ShapeKey]) -> dict[ShapeKey, ShapeKey]:
    """Map the `keys` that `edit` logged to the keys of the same objects now, and open those shapes in bulk."""
    current_keys = {
        (track_id, frame): (current_id, frame)
        for track_id, frames in _group_frames_by_track(keys).items()
        for frame, current_id in trace_track_ids(changeset.session, edit, track_id, frames).items()
    }
    for track_id, frames in _group_frames_by_track(list(current_keys.values())).items():
        changeset.open_shapes(track_id, frames)
    return current_keys


def _group_frames_by_track(keys: list[ShapeKey]) -> dict[int, list[int]]:
    frames_by_track = defaultdict(list)
    for track_id, frame in keys:
        frames_by_track[track_id].append(frame)
    return frames_by_track


def _revert_side_effect(changeset: Changeset, key: ShapeKey, change: Change, *, is_merged: bool) -> None:
    """Revert what a deletion did to a surviving shape: a merge's union, if it is unedited, and the `exits` flag."""
    shape = changeset.open_shape(*key)
    if shape is None or change.before is None or change.after is None:
        return
    if is_merged and select_user_fields(take_snapshot(shape)) == select_user_fields(change.after):
        changeset.set_shape(*key, change.before)
    elif change.after["exits"] and not change.before["exits"]:
        shape.is_last_before_outside = False


def _set_shape_unless_edited(changeset: Changeset, key: ShapeKey, snapshot: dict[str, Any]) -> Shape | None:
    """Store `snapshot` at `key`, keeping a newer drawn box. Return None if `key` has a manual or approved mask."""
    current_snapshot = take_snapshot(changeset.open_shape(*key))
    if get_protected_state(current_snapshot):
        return None
    if current_snapshot and current_snapshot["box_origin"] in ("drawn", "imported"):
        snapshot = snapshot | {name: current_snapshot[name] for name in (*BOX_FIELDS, "box_origin", "exits")}
    return changeset.set_shape(*key, snapshot)


def _load_newer_masks(changeset: Changeset, edit: Edit) -> dict[int, list[Shape]]:
    """Return, by frame, the manual and approved masks that were edited after `edit`, in the frames that it changed."""
    query = select(Shape).where(
        Shape.sequence_id == edit.sequence_id,
        Shape.frame.in_(select(Change.frame).filter_by(edit_id=edit.id)),
        Shape.edited_version > edit.revision,
        is_protected(Shape.origin, Shape.approved),
    )
    shapes_by_frame = defaultdict(list)
    for shape in changeset.session.scalars(query):
        shapes_by_frame[shape.frame].append(shape)
    return shapes_by_frame


def _move_shape_behind(changeset: Changeset, shape: Shape, neighbors: list[Shape]) -> None:
    """Lower the depth of `shape` until it takes no pixels from `neighbors`."""
    decode_mask = changeset.sequence.decode_mask
    for neighbor in neighbors:
        if shape.protected and shape.rle and neighbor.rle and (decode_mask(shape.rle) & decode_mask(neighbor.rle)).area:
            shape.depth = min(shape.depth, neighbor.depth - 1)


def _update_track_removal(changeset: Changeset, track_id: int) -> None:
    """Remove the track if it has no shapes. Otherwise reactivate it, and renumber it if its number is in use."""
    track = changeset.open_track(track_id)
    track.removed = not list_track_frames(changeset.session, track_id)
    if not track.removed:
        SetClass(type="set_class", track_id=track_id, class_id=track.class_id).apply_operation(changeset)


def _restore_ignore_regions(changeset: Changeset, changes: ReadOnlySequence[Change]) -> None:
    decode_mask = changeset.sequence.decode_mask
    for change in changes:
        if change.track_id is None and change.frame is not None and change.before and change.before["ignore_rle"]:
            frame, region = changeset.open_frame(change.frame), decode_mask(change.before["ignore_rle"])
            frame.ignore_rle = (region | decode_mask(frame.ignore_rle) if frame.ignore_rle else region).rle
