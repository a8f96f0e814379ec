"""Determines from the edit log to which track a split, a merge or a swap has moved a shape."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.edits.edit_log import list_changes
from maskloop_server.edits.snapshots import get_box_corners

_MOVING_ACTIONS = ("split_track", "merge_tracks", "swap_tracks", "revert", "restore")


class ShapeMove(NamedTuple):
    frame: int
    source_track_id: int
    target_track_id: int


def group_shape_changes(changes: Iterable[Change]) -> dict[int, dict[int, Change]]:
    """Return the changes to shapes among one edit's `changes`, by frame and then by track id."""
    changes_by_frame: dict[int, dict[int, Change]] = defaultdict(dict)
    for change in changes:
        if change.track_id is not None and change.frame is not None:
            changes_by_frame[change.frame][change.track_id] = change
    return changes_by_frame


def is_unmodified_move(source: Change, target: Change) -> bool:
    """Return whether `target` stores exactly the shape that `source` replaced."""
    return source.before is not None and source.before == target.after


def is_box_change(change: Change) -> bool:
    """Return whether `change` adds a shape, removes one, or alters its box."""
    return get_box_corners(change.before) != get_box_corners(change.after)


def _has_source_box(source: Change, target: Change) -> bool:
    """Return whether `target` stores the box that `source` replaced."""
    return source.before is not None and get_box_corners(source.before) == get_box_corners(target.after)


def find_shape_moves(changes: Iterable[Change]) -> list[ShapeMove]:
    """Return the shapes that one edit's `changes` transfer unmodified from one track to another."""
    return [
        ShapeMove(frame, source_id, target_id)
        for frame, frame_changes in group_shape_changes(changes).items()
        for source_id, source in frame_changes.items()
        for target_id, target in frame_changes.items()
        if is_unmodified_move(source, target)
    ]


def find_destination(source: Change, targets: Iterable[Change]) -> Change | None:
    """Return the first of `targets` that received the shape, or at least the box, that `source` replaced.

    `targets` are the same edit's changes to other tracks in the same frame.
    """
    for target in targets:
        if is_unmodified_move(source, target) or (_has_source_box(source, target) and is_box_change(target)):
            return target
    return None


def find_comment_track_id(frame_changes: Mapping[int, Change], track_id: int) -> int:
    """Return the id of the track that a comment on `track_id` belongs to after `frame_changes` (by track id).

    Unlike `find_destination`, it also follows a removed shape into a merged shape that has another box.
    """
    source = frame_changes.get(track_id)
    if source is None or source.before is None or not is_box_change(source):
        return track_id
    for target_id, target in reversed(list(frame_changes.items())):
        if target.after and (source.after is None or _has_source_box(source, target)):
            return target_id
    return track_id


def _find_removed_track_ids(changes: Iterable[Change]) -> set[int]:
    return {
        change.track_id
        for change in changes
        if change.track_id is not None and change.frame is None and change.after and change.after["removed"]
    }


def trace_track_ids(session: Session, edit: Edit, track_id: int, frames: Iterable[int]) -> dict[int, int]:
    """Return, for each of `frames`, the id of the track that now represents the object `track_id` had after `edit`.

    The track need not have had a shape in these frames: they move as their neighbouring shapes did.
    """
    track_ids = dict.fromkeys(frames, track_id)
    moved_frames: dict[tuple[int, int], list[int]] = {}  # By source and target track id, until the move is reversed.
    while later_edit := _find_next_moving_edit(session, edit, set(track_ids.values())):
        edit, changes = later_edit, list_changes(session, later_edit)
        moves = find_shape_moves(changes)
        track_pairs = {(move.source_track_id, move.target_track_id) for move in moves}
        if not _find_removed_track_ids(changes):  # A swap exchanges both tracks, even if only one has shapes.
            track_pairs |= {(target_id, source_id) for source_id, target_id in track_pairs}
        earlier_ids, earlier_moved_frames = dict(track_ids), dict(moved_frames)
        for source_id, target_id in track_pairs:
            candidate_frames = [frame for frame, earlier_id in earlier_ids.items() if earlier_id == source_id]
            if edit.action in ("revert", "restore") and (target_id, source_id) in earlier_moved_frames:
                selected_frames = list(set(candidate_frames) & set(moved_frames.pop((target_id, source_id))))
            else:
                first_frame, last_frame = _get_moved_range(edit, changes, moves, source_id)
                selected_frames = [frame for frame in candidate_frames if first_frame <= frame <= last_frame]
                moved_frames[source_id, target_id] = selected_frames
            track_ids.update(dict.fromkeys(selected_frames, target_id))
    return track_ids


def _get_moved_range(
    edit: Edit, changes: Sequence[Change], moves: list[ShapeMove], source_track_id: int
) -> tuple[float, float]:
    """Return the inclusive range of frames in which `edit` gave the object of `source_track_id` to another track."""
    if source_track_id in _find_removed_track_ids(changes):
        return -inf, inf
    revives_track = any(change.before and change.before.get("removed") for change in changes)
    is_reversed_merge = revives_track and edit.action != "split_track"
    return min(moves).frame, max(moves).frame if is_reversed_merge else inf


def _find_next_moving_edit(session: Session, edit: Edit, track_ids: set[int]) -> Edit | None:
    return session.scalar(
        select(Edit)
        .where(Edit.sequence_id == edit.sequence_id, Edit.revision > edit.revision, Edit.action.in_(_MOVING_ACTIONS))
        .where(Edit.id.in_(select(Change.edit_id).where(Change.track_id.in_(track_ids))))
        .order_by(Edit.revision)
        .limit(1)
    )
