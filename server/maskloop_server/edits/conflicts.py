"""Refuses operations that would remove or replace work which their author had not seen."""

from collections.abc import Collection

from sqlalchemy import select

from maskloop.masks import Mask
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.lineage import describe_edit
from maskloop_server.edits.snapshots import get_box_corners, is_approval_withdrawal, manual_pixels
from maskloop_server.edits.tables import Change, Edit
from maskloop_server.errors import Conflict
from maskloop_server.masks.tables import Shape, is_protected


def list_unseen_changes(changes: Changeset, track_id: int) -> list[tuple[Change, Edit]]:
    """Return people's changes to the track after the client's `seen_revision`, except the client's own."""
    client = changes.client
    if client.seen_revision is None:
        return []
    logged = select(Change, Edit).join(Edit).where(Change.track_id == track_id, Edit.user_id.is_not(None))
    rows = changes.session.execute(logged.where(Edit.revision > client.seen_revision).order_by(Edit.revision))
    return [
        (change, edit)
        for change, edit in rows
        if not client.is_own(edit) and not is_approval_withdrawal(change.before, change.after)
    ]


def get_unseen_manual_pixels(changes: Changeset, frame: int) -> Mask:
    """Return the pixels that others have added to manual masks in `frame` after the client's `seen_revision`."""
    sequence, client = changes.sequence, changes.client
    pixels = Mask.empty(sequence.height, sequence.width)
    if client.seen_revision is None:
        return pixels
    is_newer = (Edit.sequence_id == sequence.id) & (Edit.revision > client.seen_revision)
    logged = select(Change, Edit).join(Edit).where(is_newer, Change.frame == frame, Change.track_id.is_not(None))
    unseen = [change for change, edit in changes.session.execute(logged) if not client.is_own(edit)]
    earlier_masks = {(change.edit_id, manual_pixels(change.before)) for change in unseen}
    for change in unseen:
        before, after = manual_pixels(change.before), manual_pixels(change.after)
        if after and (change.edit_id, after) not in earlier_masks:  # A mask that only changed its track adds none.
            pixels |= sequence.mask(after) - sequence.mask(before) if before else sequence.mask(after)
    return pixels


def is_unseen_version(changes: Changeset, version: int) -> bool:
    """Return whether a row's `version` is newer than the client's `seen_revision` and not from an edit of its own."""
    client = changes.client
    if client.seen_revision is None or version <= client.seen_revision or version == changes.revision:
        return False
    return version not in changes.own_revisions


def require_seen(changes: Changeset, track_id: int, frames: Collection[int] = ()) -> None:
    """Raise `Conflict` for an unseen change of the track's identity, or of its shapes in `frames`."""
    if changes.client.seen_revision is None:
        return
    frames = set(frames)
    for change, edit in list_unseen_changes(changes, track_id):
        if _changes_identity(change, edit):
            raise Conflict(f"{describe_edit(edit)}, which you had not seen")
        if change.frame in frames:
            raise Conflict(f"{describe_edit(edit)} in frame {change.frame}, which you had not seen")
    # Imports write masks in bulk, without a `Change` for each.
    newer = select(Shape.frame, Shape.edited_version).where(
        Shape.track_id == track_id,
        Shape.edited_version > changes.client.seen_revision,
        is_protected(Shape.origin, Shape.approved),
    )
    for frame, version in changes.session.execute(newer.order_by(Shape.frame)).all():
        if frame in frames and is_unseen_version(changes, version):
            raise Conflict(f"The track has a newer mask in frame {frame}, which you had not seen")


def require_seen_class(changes: Changeset, track_id: int) -> None:
    """Raise `Conflict` if somebody has changed the track's class after the client's `seen_revision`."""
    for change, edit in list_unseen_changes(changes, track_id):
        before, after = change.before, change.after
        if change.frame is None and before and after and before["class_id"] != after["class_id"]:
            raise Conflict(f"{edit.author} changed the class, which you had not seen")


def _changes_identity(change: Change, edit: Edit) -> bool:
    """Return whether `change` may have moved an object to or from its track."""
    if edit.action == "revert":
        return change.frame is not None and get_box_corners(change.before) != get_box_corners(change.after)
    return edit.action in ("split_track", "swap_tracks", "merge_tracks")
