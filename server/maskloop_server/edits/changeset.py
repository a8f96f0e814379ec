"""The unit of work through which every edit changes a sequence."""

from collections.abc import Collection
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.boxes import Box
from maskloop_server.accounts.principal import Principal
from maskloop_server.annotations.sequences import begin_revision, get_frame, mark_frames_changed
from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.masks import BoxOrigin, Shape
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.edits.approvals import find_occluded_approvals
from maskloop_server.edits.attribution import finish_attribution
from maskloop_server.edits.client_state import ClientState
from maskloop_server.edits.comment_reassignment import reassign_comments
from maskloop_server.edits.edit_log import build_edit, log_changes
from maskloop_server.edits.edit_statistics import record_edit_statistics
from maskloop_server.edits.snapshots import (
    EditableRow,
    RowKey,
    Snapshot,
    restore_snapshot,
    take_snapshot,
)
from maskloop_server.edits.versions import mark_tracks_changed, update_row_versions
from maskloop_server.generation.service import request_masks


class Changeset:
    """Tracks the rows of one edit. Open a row here before changing it, and call `record_edit` at the end.

    Creating a changeset starts a revision, which locks the sequence until the transaction ends.
    """

    def __init__(self, session: Session, sequence: Sequence, client_state: ClientState | None = None) -> None:
        self.session = session
        self.client_state = client_state or ClientState()
        self.sequence = sequence
        if sequence.archived or session.scalar(select(Project.archived).filter_by(id=sequence.project_id)):
            raise ConflictError(f"Sequence {sequence.name} is archived. A lead can restore it")
        self.revision = begin_revision(session, sequence)
        self.logged_changes: list[Change] = []  # Set by `record_edit`.
        self._edits_by_key: dict[str, Edit | None] = {}
        self._initial_snapshots: dict[RowKey, Snapshot] = {}
        self._rows: dict[RowKey, EditableRow | None] = {}

    @cached_property
    def client_revisions(self) -> set[int]:
        """The revisions of the client's own edits after its `seen_revision`."""
        query = select(Edit).filter_by(sequence_id=self.sequence.id, user_id=self.client_state.user_id)
        edits = self.session.scalars(query.where(Edit.revision > (self.client_state.seen_revision or 0)))
        return {edit.revision for edit in edits if self.client_state.is_client_edit(edit)}

    def open_track(self, track_id: int) -> Track:
        track = self.session.get(Track, track_id)
        if track is None or track.sequence_id != self.sequence.id:
            raise NotFoundError(f"Sequence {self.sequence.name} has no track {track_id}")
        self._open_row((track_id, None), track)
        return track

    def add_track(self, class_id: int, number: int) -> Track:
        # The track is inserted as removed, so that undoing this edit removes it again.
        track = Track(sequence_id=self.sequence.id, class_id=class_id, number=number, removed=True)
        self.session.add(track)
        self.session.flush()
        self.open_track(track.id).removed = False
        return track

    def open_active_track(self, track_id: int) -> Track:
        track = self.open_track(track_id)
        if track.removed:
            raise ConflictError("This track has been deleted, or merged into another")
        return track

    def open_frame(self, number: int) -> Frame:
        frame = get_frame(self.session, self.sequence, number)
        self._open_row((None, number), frame)
        return frame

    def open_shape(self, track_id: int, frame: int) -> Shape | None:
        if (track_id, frame) not in self._rows:
            self.open_track(track_id)
            self._open_row((track_id, frame), self.session.get(Shape, (track_id, frame)))
        shape = self._rows[track_id, frame]
        return shape if isinstance(shape, Shape) else None

    def add_shape(self, track_id: int, frame: int, box: Box, box_origin: BoxOrigin) -> Shape:
        self.open_frame(frame)
        self.set_shape(track_id, frame, None)
        shape = Shape(sequence_id=self.sequence.id, track_id=track_id, frame=frame, box=box, box_origin=box_origin)
        self.session.add(shape)
        self.session.flush()
        self._rows[track_id, frame] = shape
        return shape

    def open_shapes(self, track_id: int, frames: Collection[int]) -> dict[int, Shape]:
        """Open the shapes of `track_id` in `frames` with one query, and return the existing ones by frame."""
        self.open_track(track_id)
        in_range = Shape.frame.between(min(frames, default=0), max(frames, default=-1))
        shapes_by_frame = {
            shape.frame: shape
            for shape in self.session.scalars(select(Shape).filter_by(track_id=track_id).where(in_range))
        }
        for frame in frames:
            self._open_row((track_id, frame), shapes_by_frame.get(frame))
        return {frame: shapes_by_frame[frame] for frame in frames if frame in shapes_by_frame}

    def set_shape(self, track_id: int, frame: int, snapshot: Snapshot) -> Shape | None:
        """Set the track's shape in `frame` to `snapshot`, or delete it for None. An open shape needs no query."""
        shape = self.open_shape(track_id, frame)
        if snapshot is not None:
            shape = shape or Shape(sequence_id=self.sequence.id, track_id=track_id, frame=frame)
            if shape.rle != snapshot["rle"]:  # Both columns describe the replaced pixels.
                shape.previous_mask_distance, shape.score_map = 0.0, None
            restore_snapshot(shape, snapshot)
            self.session.add(shape)
        elif shape is not None:
            self.session.delete(shape)
            shape = None
        self._rows[track_id, frame] = shape
        return shape

    def find_edit(self, key: str) -> Edit | None:
        if key not in self._edits_by_key:
            self._edits_by_key[key] = self.session.scalar(select(Edit).filter_by(sequence_id=self.sequence.id, key=key))
        return self._edits_by_key[key]

    def record_edit(self, key: str, author: Principal | str, action: str, *, focus_frame: int | None) -> Edit:
        """Log the changes to the opened rows as the edit `key`, and update everything that is derived from them.

        A job that stores its results in several transactions passes the same `key` each time, so that one undo
        reverts them all. `focus_frame` is the frame that a user is waiting at, if any.
        """
        session, sequence = self.session, self.sequence
        shape_frames = {frame for track_id, frame in self._compute_diffs() if track_id and frame is not None}
        self.withdraw_occluded_approvals(shape_frames)
        edit = self._store_edit(key, author, action)
        finish_attribution(session, sequence, edit, self._list_opened_shapes())
        changes = self.logged_changes = log_changes(session, edit, self._compute_diffs())
        track_ids = {change.track_id for change in changes if change.track_id is not None}
        frames = {change.frame for change in changes if change.frame is not None}

        update_row_versions(changes, self._rows, self.revision)
        record_edit_statistics(session, edit, changes)
        reassign_comments(session, changes)
        mark_tracks_changed(session, edit, track_ids, is_user_edit=not isinstance(author, str))
        mark_frames_changed(session, sequence, frames, self.revision)
        request_masks(session, sequence, track_ids, focus_frame)
        return edit

    def withdraw_occluded_approvals(self, frames: set[int]) -> None:
        """Withdraw the approval of each mask in `frames` that a neighbour now occludes."""
        for shape in find_occluded_approvals(self.session, self.sequence, frames):
            self.withdraw_approval(shape)

    def withdraw_approval(self, shape: Shape) -> None:
        """Return an approved mask that has lost pixels to a neighbour to the head of the queue."""
        self.open_shape(shape.track_id, shape.frame)
        shape.approved, shape.uncertainty, shape.reason = False, 1.0, "a neighbour's edit took pixels from it"

    def _store_edit(self, key: str, author: Principal | str, action: str) -> Edit:
        """Insert the edit `key` at the current revision, or move it there if it exists."""
        edit = self._edits_by_key[key] = self.find_edit(key) or build_edit(self.sequence.id, key, author, action)
        edit.revision = self.revision
        self.session.add(edit)
        self.session.flush()
        return edit

    def _open_row(self, key: RowKey, row: EditableRow | None) -> None:
        if key not in self._rows:
            self._rows[key], self._initial_snapshots[key] = row, take_snapshot(row)

    def _list_opened_shapes(self) -> list[tuple[Shape, Snapshot]]:
        """Return each opened shape with its initial snapshot."""
        return [(row, self._initial_snapshots[key]) for key, row in self._rows.items() if isinstance(row, Shape)]

    def _compute_diffs(self) -> dict[RowKey, tuple[Snapshot, Snapshot]]:
        """Return the initial and the current snapshot of each opened row that has changed."""
        pairs = {key: (self._initial_snapshots[key], take_snapshot(row)) for key, row in self._rows.items()}
        return {key: (before, after) for key, (before, after) in pairs.items() if before != after}
