"""Finds the tracks whose logged edits have a net effect, as opposed to edits that have been undone."""

import json
from collections import Counter
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop_server.db.models.edits import Change
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import build_in_clause
from maskloop_server.edits.snapshots import select_user_fields

_BATCH_SIZE = 2000


def find_edited_track_ids(session: Session, track_ids: Iterable[int]) -> set[int]:
    """Return those of `track_ids` whose logged changes do not cancel out. Fields that jobs write are ignored."""
    # Each change leaves one state and enters another, so an edit and its undo sum to zero in every state.
    balances = Counter[tuple[int, int | None, int]]()
    query = (
        select(Track.id, Change.frame, Change.before, Change.after)
        .join(Change)
        .where(build_in_clause(Track.id, track_ids))
    )
    for track_id, frame, before, after in session.execute(query.execution_options(yield_per=_BATCH_SIZE)):
        for sign, snapshot in ((-1, before), (1, after)):
            balances[track_id, frame, hash(json.dumps(select_user_fields(snapshot), sort_keys=True))] += sign
    return {track_id for (track_id, _, _), balance in balances.items() if balance}
