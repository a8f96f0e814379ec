"""Keeps the dashboard's sums equal to a count of the stored masks.

Each edit subtracts what its `before` snapshots count for and adds what its `after` snapshots count for, by the
attribution that `edits.attribution` has recorded in them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.queries import build_in_clause
from maskloop_server.edits.snapshots import get_protected_state
from maskloop_server.statistics.counters import add_round_sums, record_activity


def record_edit_statistics(session: Session, edit: Edit, changes: Iterable[Change]) -> None:
    """Add the net effect of `changes`, which `edit` has logged, to the dashboard's sums."""
    counts_by_revision: dict[int, Counter[str]] = defaultdict(Counter)
    deltas_by_round: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(int))
    for change in changes:
        if change.track_id is None or change.frame is None:
            continue
        for sign, shape in ((-1, change.before), (1, change.after)):
            if shape is None or not get_protected_state(shape):
                continue
            counts_by_revision[shape["reviewed_version"]]["settled"] += sign
            if shape["origin"] != "manual":
                counts_by_revision[shape["reviewed_version"]]["accepted"] += sign
                continue
            counts_by_revision[shape["fixed_version"]]["fixes"] += sign
            if statistics := shape["fix_statistics"]:
                deltas_by_round[statistics["round"]]["fixes"] += sign
                for name in ("fix_change", "masks", "mask_change"):
                    deltas_by_round[statistics["round"]][name] += sign * statistics[name]

    revisions = {revision for revision, counts in counts_by_revision.items() if revision and any(counts.values())}
    edits = _load_user_edits(session, edit, revisions)
    record_activity(
        session, edit, [(source_edit, counts_by_revision[revision]) for revision, source_edit in edits.items()]
    )
    add_round_sums(session, edit.sequence_id, deltas_by_round)


def _load_user_edits(session: Session, current_edit: Edit, revisions: set[int]) -> dict[int, Edit]:
    """Return the edits at `revisions` in the sequence of `current_edit`, by revision, except imports and jobs."""
    edits = [current_edit]
    if earlier_revisions := revisions - {current_edit.revision}:
        edits += session.scalars(
            select(Edit)
            .filter_by(sequence_id=current_edit.sequence_id)
            .where(build_in_clause(Edit.revision, earlier_revisions))
        )
    return {edit.revision: edit for edit in edits if edit.user_id is not None}
