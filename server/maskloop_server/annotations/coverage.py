"""Determines which frames of a sequence are labelled, so that a frame without shapes is a true negative.

`Frame.labeled` holds what an import or a lead has stated. A frame of which neither has stated anything is labelled if
a pre-label run has finished it or a track spans it, so undoing the run or deleting the track makes it unlabelled again.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.annotations.sequences import begin_revision
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.prelabels import PrelabelProgress
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.queries import build_in_clause


def load_coverage(session: Session, sequence: Sequence) -> dict[int, bool]:
    """Return, for each frame number in order, whether the frame is labelled."""
    query = select(Frame.number, Frame.labeled).filter_by(sequence_id=sequence.id).order_by(Frame.number)
    explicit_flags: dict[int, bool | None] = dict(session.execute(query).all())
    if None not in explicit_flags.values():
        return {frame: bool(labeled) for frame, labeled in explicit_flags.items()}
    frames = list(explicit_flags)
    track_spans_query = select(func.min(Shape.frame), func.max(Shape.frame)).filter_by(sequence_id=sequence.id)
    inferred_flags = _mark_ranges(frames, session.execute(track_spans_query.group_by(Shape.track_id)).all())
    if any(labeled is not None for labeled in explicit_flags.values()):
        inferred_flags &= ~_mark_ranges(frames, _find_unlabeled_gaps(session, sequence, explicit_flags))
    prelabeled_count_query = select(func.max(PrelabelProgress.completed_frame_count)).filter_by(sequence_id=sequence.id)
    inferred_flags[: session.scalar(prelabeled_count_query) or 0] = True
    return {
        frame: is_inferred if labeled is None else labeled
        for (frame, labeled), is_inferred in zip(explicit_flags.items(), inferred_flags.tolist(), strict=True)
    }


def list_labeled_frames(session: Session, sequence: Sequence) -> list[int]:
    return [frame for frame, labeled in load_coverage(session, sequence).items() if labeled]


def list_labeled_ranges(session: Session, sequence: Sequence) -> list[tuple[int, int]]:
    """Return the first and last frame number of each run of labelled frames."""
    coverage = load_coverage(session, sequence)
    runs = (list(frames) for labeled, frames in groupby(coverage, coverage.__getitem__) if labeled)
    return [(run[0], run[-1]) for run in runs]


def record_imported_frames(session: Session, sequence: Sequence, frames: Collection[int]) -> None:
    """Mark the frames that a label file covers. A frame that a lead has marked as unlabelled stays so."""
    conditions = [build_in_clause(Frame.number, frames)] if len(frames) < sequence.frame_count else []
    _update_frames(session, sequence, True, Frame.labeled.is_(None), *conditions)


def set_range_labeled(session: Session, sequence: Sequence, first_frame: int, last_frame: int, labeled: bool) -> None:
    """Mark the frames from `first_frame` to `last_frame` inclusive as `labeled`, as a lead has requested.

    Frames that are unlabelled already get no explicit flag, so that later edits can still make them labelled.
    """
    begin_revision(session, sequence)
    coverage = {
        frame: value for frame, value in load_coverage(session, sequence).items() if first_frame <= frame <= last_frame
    }
    if not coverage:
        raise InputError(f"Sequence {sequence.name} has no frame from {first_frame} to {last_frame}")
    frames = [frame for frame, is_labeled in coverage.items() if labeled or is_labeled]
    _update_frames(session, sequence, labeled, build_in_clause(Frame.number, frames))


def _update_frames(session: Session, sequence: Sequence, labeled: bool, *conditions: ColumnElement[bool]) -> None:
    session.execute(update(Frame).filter_by(sequence_id=sequence.id).where(*conditions).values(labeled=labeled))


def _find_unlabeled_gaps(
    session: Session, sequence: Sequence, explicit_flags: dict[int, bool | None]
) -> Iterable[tuple[int, int]]:
    """Return the ranges between two shapes of a track that lie on frames with a stated value.

    A file that labels every nth frame leaves such gaps. The object is there without a label, so no track's span may
    cover them.
    """
    previous_frame = func.lag(Shape.frame).over(partition_by=Shape.track_id, order_by=Shape.frame).label("previous")
    was_outside = (
        func.lag(Shape.is_last_before_outside).over(partition_by=Shape.track_id, order_by=Shape.frame).label("exited")
    )
    pairs = select(previous_frame, Shape.frame, was_outside).filter_by(sequence_id=sequence.id).subquery()
    is_gap = (pairs.c.frame > pairs.c.previous + 1) & pairs.c.exited.is_(False)
    gaps = select(pairs.c.previous, pairs.c.frame).where(is_gap)
    gap_rows = session.execute(gaps.distinct())
    return [(start + 1, end - 1) for start, end in gap_rows if None not in (explicit_flags[start], explicit_flags[end])]


def _mark_ranges(frames: list[int], ranges: Iterable[tuple[int, int]]) -> NDArray[np.bool_]:
    """Return bool flags of shape (len(frames),) for the frames inside any of the inclusive `ranges`."""
    flags = np.zeros(len(frames), bool)
    for first_frame, last_frame in ranges:
        flags[bisect_left(frames, first_frame) : bisect_right(frames, last_frame)] = True
    return flags
