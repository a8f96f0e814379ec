"""Applies a client's edit to a sequence."""

from typing import Annotated

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.accounts.principal import Principal
from maskloop_server.core.errors import ConflictError, OperationConflictError, UnauthenticatedError
from maskloop_server.core.schemas import RequestSchema
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.edits import Change
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.edits.box_operations import MarkOutside, SetBox
from maskloop_server.edits.changeset import Changeset
from maskloop_server.edits.client_state import ClientState
from maskloop_server.edits.mask_operations import ApproveMask, SetDepth, SetIgnoreRegion, SetMask
from maskloop_server.edits.operation import EditKey
from maskloop_server.edits.revert import RevertEdit
from maskloop_server.edits.schemas import EditResult
from maskloop_server.edits.track_operations import AddTrack, DeleteTrack, MergeTracks, SetClass, SplitTrack, SwapTracks

MaskOperations = SetMask | ApproveMask | SetIgnoreRegion | SetDepth
TrackOperations = AddTrack | DeleteTrack | SetClass | SplitTrack | MergeTracks | SwapTracks
Operation = Annotated[MaskOperations | SetBox | MarkOutside | TrackOperations | RevertEdit, Field(discriminator="type")]


class NewEdit(RequestSchema):
    key: EditKey
    author_id: NonNegativeInt32 | None = None  # Must equal the signed-in user's id, since a browser may be shared.
    # The sequence's revision that the author had seen. Operations on whole tracks are refused if they would affect
    # a user's later changes, and a drawing goes behind later manual masks. None skips both checks.
    seen_revision: NonNegativeInt32 | None = None
    # The author's edits whose keys start with this came from the same editor, so they never conflict with this one.
    own_key_prefix: Annotated[str, Field(max_length=64)] | None = None
    operations: Annotated[list[Operation], Field(min_length=1, max_length=20_000)]


def apply_edit(session: Session, sequence: Sequence, request: NewEdit, author: Principal) -> EditResult:
    """Apply the operations of `request` atomically. A repeated `request.key` returns the first result unchanged."""
    if request.author_id not in (None, author.id):
        raise UnauthenticatedError("This edit was made by somebody else. It is saved when they sign in again")
    changeset = Changeset(session, sequence, ClientState(author.id, request.seen_revision, request.own_key_prefix))
    edit = changeset.find_edit(request.key)
    if edit is None:
        _apply_operations(changeset, request.operations)
        first_operation = request.operations[0]
        edit = changeset.record_edit(
            request.key, author, first_operation.type, focus_frame=getattr(first_operation, "frame", 0)
        )
    logged_changes = changeset.logged_changes or session.scalars(select(Change).filter_by(edit_id=edit.id)).all()
    return EditResult(
        revision=edit.revision,
        frames=sorted({change.frame for change in logged_changes if change.frame is not None}),
        track_ids=sorted({change.track_id for change in logged_changes if change.track_id is not None}),
        added_track_id=next(
            (
                change.track_id
                for change in logged_changes
                if change.frame is None and change.before and change.before["removed"]
            ),
            None,
        ),
    )


def _apply_operations(changeset: Changeset, operations: list[Operation]) -> None:
    """Raise `OperationConflictError` with every conflict, so that a client can send the other operations again."""
    reasons: dict[int, str] = {}
    for index, operation in enumerate(operations):
        try:
            operation.apply_operation(changeset)
        except ConflictError as conflict:
            reasons[index] = str(conflict)
    if reasons:
        raise OperationConflictError(reasons)
