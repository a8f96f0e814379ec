"""Transitions of a track's review state. Edits also change it; see `edits.versions.mark_tracks_changed`."""

from uuid import uuid4

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.accounts.principal import Principal, find_principal
from maskloop_server.annotations.visibility import compute_visible_mask
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import Track, TrackState
from maskloop_server.db.models.workflow import Comment, TrackStateTransition
from maskloop_server.db.queries import get_row
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.edit_log import list_changes
from maskloop_server.edits.mask_operations import approve_mask
from maskloop_server.edits.snapshots import get_protected_state, take_snapshot
from maskloop_server.workflow.comments import add_comment
from maskloop_server.workflow.schemas import TrackStateChange

_APPROVAL_FIELDS = ("approved", "rle", "polygons", "doubt")  # The snapshot keys that `approve_mask` changes.


def transition_track_state(session: Session, track: Track, caller: Principal, request: TrackStateChange) -> None:
    sequence = get_row(session, Sequence, track.sequence_id)
    changeset = Changeset(session, sequence)
    session.refresh(track)
    changeset.open_active_track(track.id)
    undoes_approval = request.undo and _is_latest_transition_caller_approval(session, track, caller)
    if (
        undoes_approval
        or {request.state, track.state} & {"approved"}
        or (request.state == "sent_back" and not request.undo)
    ):
        caller.require_role(sequence.project_id, "reviewer")
    # An edit returns an approved track to review, so the undo of an approval may name the current state.
    if request.state == track.state and not (undoes_approval and request.state == "in_review"):  # A repeated request.
        return
    if request.undo:
        _delete_latest_transition(session, track, caller, request, "approved" if undoes_approval else track.state)
        if undoes_approval:
            _revert_mask_approvals(changeset, track, caller)
        track.state, track.revision = request.state, changeset.revision
        return
    if request.state == "approved":
        _approve_masks(changeset, track, caller, request.revision)
        session.execute(update(Comment).filter_by(track_id=track.id).values(resolved=True))
    track.revision = changeset.revision
    if request.comment:
        add_comment(session, track, caller, request.comment)
    unresolved_comment_query = select(Comment.id).filter_by(track_id=track.id, resolved=False).limit(1)
    if request.state == "sent_back" and session.scalar(unresolved_comment_query) is None:
        raise InputError("Say what is wrong: pin a comment to the place before you send the track back")
    annotator_id = caller.id if request.state == "in_review" else _find_annotator_id(session, track, caller)
    session.add(
        TrackStateTransition(track_id=track.id, state=request.state, user_id=caller.id, annotator_id=annotator_id)
    )
    track.state = request.state
    if request.state == "sent_back" and track.assignee_id is None and sequence.assignee_id is None:
        # A track whose author has left the project stays unassigned, which lists it for every member.
        annotator = find_principal(session, annotator_id)
        track.assignee_id = annotator.id if annotator and annotator.get_role(sequence.project_id) else None


def _is_latest_transition_caller_approval(session: Session, track: Track, caller: Principal) -> bool:
    latest_transition = session.scalar(
        select(TrackStateTransition).filter_by(track_id=track.id).order_by(TrackStateTransition.id.desc()).limit(1)
    )
    return latest_transition is not None and (latest_transition.user_id, latest_transition.state) == (
        caller.id,
        "approved",
    )


def _delete_latest_transition(
    session: Session, track: Track, caller: Principal, request: TrackStateChange, expected_state: TrackState
) -> None:
    """Delete the latest transition of `track`, which `caller` must have made to `expected_state`."""
    transitions = session.scalars(
        select(TrackStateTransition).filter_by(track_id=track.id).order_by(TrackStateTransition.id.desc()).limit(2)
    )
    latest_transition, previous_transition = next(transitions, None), next(transitions, None)
    if latest_transition is None or (latest_transition.user_id, latest_transition.state) != (caller.id, expected_state):
        raise ConflictError("Somebody has moved the track on since")
    if request.state == "approved":
        raise ConflictError("To approve the track again, look at its masks again")
    if request.state == "sent_back" and (previous_transition is None or previous_transition.state != "sent_back"):
        raise ConflictError("The track had not been sent back")
    session.delete(latest_transition)


def _find_annotator_id(session: Session, track: Track, reviewer: Principal) -> int | None:
    """Return the id of the user who last submitted `track` for review, or else of its last editor but `reviewer`."""
    submitter_query = (
        select(TrackStateTransition.user_id)
        .filter_by(track_id=track.id, state="in_review")
        .order_by(TrackStateTransition.id.desc())
    )
    editor_query = select(Edit.user_id).join(Change).where(Change.track_id == track.id, Edit.user_id != reviewer.id)
    return session.scalar(submitter_query.limit(1)) or session.scalar(editor_query.order_by(Edit.id.desc()).limit(1))


def _approve_masks(changeset: Changeset, track: Track, caller: Principal, seen_revision: int | None) -> None:
    """Approve the visible pixels of each mask of `track`.

    Raise `ConflictError` if the track or one of those frames has changed after `seen_revision`, because the reviewer
    may then have seen other pixels.
    """
    if seen_revision is None:
        raise InputError("An approval needs the `revision` at which the track was looked at")
    if track.revision > seen_revision:
        raise ConflictError("The track has changed since you opened it. Look at it again")
    in_frame = (Frame.sequence_id == Shape.sequence_id) & (Frame.number == Shape.frame)
    query = select(Shape.frame, Frame.revision).join(Frame, in_frame).where(Shape.track_id == track.id, ~Shape.approved)
    revisions = dict(changeset.session.execute(query).all())
    for frame, shape in sorted(changeset.open_shapes(track.id, revisions).items()):
        if shape.rle is None:
            raise ConflictError(f"The track has no mask yet in frame {frame}")
        if revisions[frame] > seen_revision:
            raise ConflictError(f"Frame {frame} has changed since you opened the track. Look at it again")
        approve_mask(shape, compute_visible_mask(changeset.session, changeset.sequence, shape))
    changeset.record_edit(
        f"{_format_approval_key_prefix(track)}{changeset.revision}", caller, "approve", focus_frame=None
    )


def _format_approval_key_prefix(track: Track) -> str:
    """Return the prefix of the keys of the edits that approve `track`. A client's key cannot contain a colon."""
    return f"approval:{track.id}:"


def _revert_mask_approvals(changeset: Changeset, track: Track, caller: Principal) -> None:
    """Revert what the latest approval of `track` did to each mask that is still as that approval left it."""
    is_approval = (Edit.sequence_id == track.sequence_id) & Edit.key.startswith(_format_approval_key_prefix(track))
    approval = changeset.session.scalar(select(Edit).where(is_approval).order_by(Edit.revision.desc()).limit(1))
    if approval is None:  # An approval of 0.1.0 has a random key.
        return
    snapshots = {
        change.frame: (change.before, change.after)
        for change in list_changes(changeset.session, approval)
        if change.track_id == track.id and change.frame is not None and change.before and change.after
    }
    for frame, shape in changeset.open_shapes(track.id, snapshots).items():
        (before, after), current_snapshot = snapshots[frame], take_snapshot(shape)
        is_same_review = shape.reviewed_version == after["reviewed_version"]
        if current_snapshot and is_same_review and get_protected_state(current_snapshot) == get_protected_state(after):
            changeset.set_shape(track.id, frame, current_snapshot | {name: before[name] for name in _APPROVAL_FIELDS})
    changeset.record_edit(uuid4().hex, caller, "revert", focus_frame=None)
