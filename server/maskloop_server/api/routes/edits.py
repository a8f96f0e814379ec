"""The routes for applying, listing and restoring edits."""

from typing import Annotated

from fastapi import APIRouter, Query

from maskloop_server.api.access import MemberSequenceDep, MemberTrackDep, require_row_access
from maskloop_server.api.dependencies import CurrentUser, SessionDep
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.edits import Edit
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.edits.history import list_mask_revisions
from maskloop_server.edits.lineage import get_lineage_view
from maskloop_server.edits.restoration import restore_deletion
from maskloop_server.edits.schemas import EditResult, EditSummary, LineageView, MaskRevision, RestoreResult
from maskloop_server.edits.service import NewEdit, apply_edit
from maskloop_server.edits.summaries import list_recent_edits

router = APIRouter(tags=["edits"])


@router.post("/sequences/{sequence_id}/edits")
def post_edit(session: SessionDep, current_user: CurrentUser, sequence: MemberSequenceDep, body: NewEdit) -> EditResult:
    return apply_edit(session, sequence, body, current_user)


@router.get("/tracks/{track_id}/frames/{frame}/lineage")
def get_lineage(
    session: SessionDep, track: MemberTrackDep, frame: NonNegativeInt32, since: NonNegativeInt32 = 0
) -> LineageView:
    """What people have done to the track's object in this frame after version `since`, and where it is now."""
    return get_lineage_view(session, track, frame, since)


@router.get("/sequences/{sequence_id}/edits")
def list_edits(
    session: SessionDep,
    sequence: Annotated[Sequence, require_row_access(Sequence, "reviewer")],
    deletions_only: bool = False,
    before_id: NonNegativeInt32 | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> list[EditSummary]:
    """Newest first. For the next page, pass the last edit's id as `before_id`."""
    return list_recent_edits(session, sequence.id, deletions_only=deletions_only, before_id=before_id, limit=limit)


@router.post("/edits/{edit_id}/restore")
def restore_edit(
    session: SessionDep, current_user: CurrentUser, edit: Annotated[Edit, require_row_access(Edit, "reviewer")]
) -> RestoreResult:
    """Restore what the edit deleted, keeping all later work. A repeated request changes nothing."""
    return restore_deletion(session, edit, current_user)


@router.get("/tracks/{track_id}/frames/{frame}/history")
def get_history(session: SessionDep, track: MemberTrackDep, frame: NonNegativeInt32) -> list[MaskRevision]:
    return list_mask_revisions(session, track.id, frame)
