"""Counts each track's masks by origin and review state.

Counting a million shapes takes a second, so each process caches the counts, and recounts only the tracks whose revision
has increased.
"""

import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from maskloop_server.context import AppContext
from maskloop_server.db.engine import DATABASE_UNAVAILABLE_ERRORS
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track, TrackState
from maskloop_server.statistics.schemas import AnnotationCounts


class TrackCounts(NamedTuple):
    track_id: int
    class_id: int
    state: TrackState
    assignee_id: int | None
    boxes: int
    manual: int
    approved: int
    unreviewed: int
    missing: int
    stale: int


class _SequenceCounts(NamedTuple):
    revision: int
    tracks: dict[int, TrackCounts]


_EMPTY_COUNTS = _SequenceCounts(-1, {})
_count_cache: LRUCache[str, _SequenceCounts] = LRUCache(1_000_000, getsizeof=lambda entry: 1 + len(entry.tracks))
_cache_lock = threading.Lock()


def get_track_counts(session: Session, sequences: Iterable[Sequence]) -> dict[int, list[TrackCounts]]:
    """Return the counts of each track that has a box, by sequence id."""
    with _cache_lock:  # The lock also prevents concurrent requests from counting the same tracks.
        return {
            sequence.id: list(_refresh_sequence_counts(session, sequence).tracks.values()) for sequence in sequences
        }


def warm_count_cache(app_context: AppContext) -> None:
    """Count all active sequences, so that the first request does not have to."""
    with suppress(*DATABASE_UNAVAILABLE_ERRORS), app_context.begin_transaction() as session:
        for sequence in session.scalars(select(Sequence).filter_by(archived=False)).all():
            get_track_counts(session, [sequence])


def sum_counts(track_counts: list[TrackCounts]) -> AnnotationCounts:
    sums = {name: sum(getattr(counts, name) for counts in track_counts) for name in TrackCounts._fields[4:]}
    return AnnotationCounts(tracks=len(track_counts), states=Counter(counts.state for counts in track_counts), **sums)


def _refresh_sequence_counts(session: Session, sequence: Sequence) -> _SequenceCounts:
    cached = _count_cache.get(sequence.frames_directory, _EMPTY_COUNTS)
    if cached.revision < sequence.revision:
        count = func.count(Shape.frame)
        query = select(
            *(Track.id, Track.class_id, Track.state, Track.assignee_id, count),
            count.filter(Shape.origin == "manual"),
            count.filter(Shape.approved & (Shape.origin != "manual")),
            count.filter(Shape.is_unreviewed()),
            count.filter(Shape.origin.is_(None)),
            count.filter(Shape.origin.is_not(None) & Shape.needs_mask()),
        )
        changed_tracks_query = query.outerjoin(Shape).where(
            Track.sequence_id == sequence.id, Track.revision > cached.revision
        )
        tracks = cached.tracks | {
            row.id: TrackCounts._make(row) for row in session.execute(changed_tracks_query.group_by(Track.id))
        }
        cached = _SequenceCounts(
            sequence.revision, {track_id: counts for track_id, counts in tracks.items() if counts.boxes}
        )
        _count_cache[sequence.frames_directory] = cached
    return cached
