"""Base classes of the edit operations that use optimistic concurrency control."""

from typing import Annotated, NamedTuple

from pydantic import Field

from maskloop_server.core.errors import ConflictError
from maskloop_server.core.schemas import RequestSchema
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.edits import Change
from maskloop_server.db.models.masks import Shape
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.lineage import LineageStep, trace_lineage
from maskloop_server.edits.shape_moves import is_unmodified_move

EditKey = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{8,64}$")]


class LocatedShape(NamedTuple):
    track_id: int
    shape: Shape | None  # None where the operation may create it.
    unseen_changes: list[Change]  # The changes after the operation's base version.
    has_unlogged_mask: bool  # An import has replaced the mask after the operation's base version.


class VersionedOperation(RequestSchema):
    """An operation that names its base version, so that it never overwrites a change that its author has not seen."""

    frame: NonNegativeInt32
    base_version: NonNegativeInt32  # The version that the author saw, or 0 if the row did not exist.
    # The key of the author's last edit of the same row, if the client had not yet received the resulting version.
    base_edit: EditKey | None = None

    def has_seen_version(self, changeset: Changeset, version: int) -> bool:
        base_edit = changeset.find_edit(self.base_edit) if self.base_edit else None
        return version <= max(self.base_version, base_edit.revision if base_edit else 0)

    def locate_shape(self, changeset: Changeset, track_id: int) -> LocatedShape:
        """Open the shape of the object that the author saw as `track_id`.

        It follows the client's own splits, swaps and merges, which an offline editor does not display. It raises
        `ConflictError` if another client has moved the object to another track or removed it.
        """
        shape = changeset.open_shape(track_id, self.frame)
        start_revision = self._get_start_revision(changeset, shape)
        if shape.version <= start_revision if shape else start_revision == 0:
            changeset.open_active_track(track_id)
            return LocatedShape(track_id, shape, [], has_unlogged_mask=False)
        current_track_id, steps = trace_lineage(changeset.session, track_id, self.frame, start_revision)
        unseen_steps = [step for step in steps if not _is_step_seen(changeset, step)]
        if current_track_id is None or (
            current_track_id != track_id and any(step.destination for step in unseen_steps)
        ):
            changeset.open_active_track(track_id)
            raise ConflictError(f"This track does not hold the same object in frame {self.frame} any more")
        changeset.open_active_track(current_track_id)
        shape = changeset.open_shape(current_track_id, self.frame)
        if shape is None and not (steps and steps[-1].change.after is None and not unseen_steps):
            raise ConflictError(f"This track has no box in frame {self.frame} any more")
        logged_revisions = {changeset.revision, *(step.edit.revision for step in steps)}
        return LocatedShape(
            current_track_id,
            shape,
            [step.change for step in unseen_steps if step.destination is None],
            shape is not None
            and shape.edited_version > start_revision
            and shape.edited_version not in logged_revisions,
        )

    def _get_start_revision(self, changeset: Changeset, shape: Shape | None) -> int:
        """Return the revision after which the log must be read. The client's own edits are recognised in the log."""
        base_edit = changeset.find_edit(self.base_edit) if self.base_edit else None
        if base_edit is None or (changeset.client_state.is_client_edit(base_edit) and (self.base_version or shape)):
            return self.base_version
        return max(self.base_version, base_edit.revision)


class PixelOperation(VersionedOperation):
    rle: str


def _is_step_seen(changeset: Changeset, step: LineageStep) -> bool:
    """Return whether the client knew the result of `step`. It cannot know that of a merge that joins two shapes."""
    is_plain_move = step.destination is not None and is_unmodified_move(step.change, step.destination)
    return changeset.client_state.is_client_edit(step.edit) and (step.edit.action != "merge_tracks" or is_plain_move)
