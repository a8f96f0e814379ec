"""Comparison of the edits that the server acknowledged with the contents of the database."""

from collections import Counter
from collections.abc import Mapping

from sqlalchemy import select

from harness.team.annotators import AcknowledgedEdit
from maskloop_server.context import AppContext
from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.masks import Shape


def count_stored_edit_keys(app_context: AppContext) -> Counter[str]:
    with app_context.begin_transaction() as session:
        return Counter(session.scalars(select(Edit.key)))


def count_discrepancies(app_context: AppContext, acknowledged_edits: Mapping[str, AcknowledgedEdit]) -> dict[str, int]:
    """Return the number of lost, duplicated, unacknowledged and overwritten edits.

    All counts are 0 if exactly `acknowledged_edits` are stored, once each, and every shape has its last correction.
    """
    key_counts = count_stored_edit_keys(app_context)
    with app_context.begin_transaction() as session:
        changes = session.execute(select(Edit.key, Change.track_id, Change.frame, Change.after).join(Change))
        logged_changes = {
            (key, track_id, frame, after["rle"]) for key, track_id, frame, after in changes if after and "rle" in after
        }
        manual_mask_query = select(Shape.track_id, Shape.frame, Shape.rle).where(Shape.origin == "manual")
        stored_masks = {(track_id, frame): rle for track_id, frame, rle in session.execute(manual_mask_query)}
    last_corrections = {
        (edit.track_id, edit.frame): edit.rle for edit in acknowledged_edits.values() if edit.is_correction
    }
    return {
        "lost": sum(
            (key, edit.track_id, edit.frame, edit.rle) not in logged_changes for key, edit in acknowledged_edits.items()
        ),
        "doubled": key_counts.total() - len(key_counts),
        "unacknowledged": len(key_counts.keys() - acknowledged_edits.keys()),
        "overwritten": sum(stored_masks.get(shape_key) != rle for shape_key, rle in last_corrections.items()),
    }
