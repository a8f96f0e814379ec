"""The revision history of one mask."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.edits.schemas import MaskRevision
from maskloop_server.edits.snapshots import get_protected_state, is_approval_withdrawal


def list_mask_revisions(session: Session, track_id: int, frame: int) -> list[MaskRevision]:
    """Return each edit of the mask and each generated or imported mask that an edit replaced, newest first."""
    query = select(Change, Edit).join(Edit).where(Change.track_id == track_id, Change.frame == frame)
    history: list[MaskRevision] = []
    for change, edit in session.execute(query.order_by(Edit.revision)):
        before, after = change.before, change.after
        if get_protected_state(before) == get_protected_state(after):
            continue
        if before and before["rle"] and not (history and history[-1].rle == before["rle"]):
            # Only an import stores a manual or approved mask without logging it.
            source = "import" if get_protected_state(before) else before["origin"]
            history.append(MaskRevision(rle=before["rle"], action=source, author=None, created_at=None))
        if after and after["rle"]:
            action = "reopen" if edit.action != "revert" and _is_reopened_by_neighbor(change) else edit.action
            history.append(
                MaskRevision(rle=after["rle"], action=action, author=edit.author, created_at=edit.created_at)
            )
    return history[::-1]


def _is_reopened_by_neighbor(change: Change) -> bool:
    """Return whether `change` withdraws an approval without a redraw, so that its author did not draw this mask."""
    before, after = change.before or {}, change.after or {}
    return is_approval_withdrawal(before, after) and before["drawn_version"] == after["drawn_version"]
