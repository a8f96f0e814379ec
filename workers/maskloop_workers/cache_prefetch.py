"""Prefetching of image features for the first items of the review queue, while a worker is idle."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from maskloop.active_learning.uncertainty import UNCERTAINTY_THRESHOLD
from maskloop.errors import InputError
from maskloop_models.runtime.executor import set_thread_count
from maskloop_models.segmentation.interface import TrackInput
from maskloop_models.segmentation.sam2_engine import Sam2Engine
from maskloop_server.context import AppContext
from maskloop_server.db.engine import DATABASE_UNAVAILABLE_ERRORS
from maskloop_server.db.models.edits import Edit
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.review.service import list_review_queue
from maskloop_workers.loaders.engine_inputs import load_track
from maskloop_workers.loaders.engines import get_sam2_engine

_QUEUE_ITEM_COUNT = 8
_CACHE_FRACTION = 0.5  # The rest of the cache is reserved for the track that is being edited.
_POLL_INTERVAL_SECONDS = 2.0


class _PrefetchCandidate(NamedTuple):
    distance: int  # In frames, to the nearest review queue item of the same track.
    track: TrackInput
    frame: int
    is_uncertain: bool


def run_prefetch_loop(app_context: AppContext, is_idle: Callable[[], bool], stop_event: threading.Event) -> None:
    """Load SAM 2, and prefetch features whenever the review queue changes, until `stop_event` is set.

    Loading at start-up spares the first correction or click the delay. Prefetching stops once `is_idle()` is false.
    """
    set_thread_count(1)
    with suppress(InputError):  # The first job that needs the model reports the error.
        get_sam2_engine(app_context.settings, None)
    prefetched_revision = None
    while not stop_event.wait(_POLL_INTERVAL_SECONDS):
        # Errors are left for a job that needs the same model, rows or frames to report.
        with suppress(InputError, OSError, *DATABASE_UNAVAILABLE_ERRORS):
            if is_idle() and (revision := _get_total_revision(app_context)) != prefetched_revision:
                prefetched_revision = revision
                steps = prefetch_review_features(app_context, get_sam2_engine(app_context.settings, None))
                if not all(is_idle() and not stop_event.is_set() for _ in steps):
                    prefetched_revision = None


def prefetch_review_features(app_context: AppContext, engine: Sam2Engine) -> Iterator[None]:
    """Fill the feature cache of `engine`, yielding before each frame so that the caller can stop early."""
    remaining_bytes = _CACHE_FRACTION * engine.predictor.cache.capacity_bytes
    with app_context.begin_transaction() as session:
        candidates = _list_prefetch_candidates(app_context, session)
    for _, track, frame, is_uncertain in candidates:
        if remaining_bytes <= 0:
            return
        yield
        remaining_bytes -= engine.prefetch_features(track, frame, is_uncertain)


def _get_total_revision(app_context: AppContext) -> int | None:
    """Return the sum of all sequence revisions, which changes whenever the review queue may have changed."""
    with app_context.begin_transaction() as session:
        return session.scalar(select(func.sum(Sequence.revision)))


def _list_prefetch_candidates(app_context: AppContext, session: Session) -> list[_PrefetchCandidate]:
    """Return the frames of the first queued tracks in the most recently active project, in order of `distance`."""
    recently_edited_projects = select(Project).join(Sequence).join(Edit).order_by(Edit.id.desc())
    project = session.scalar(recently_edited_projects.limit(1)) or session.scalar(
        select(Project).join(Job).order_by(Job.id.desc()).limit(1)
    )
    if project is None or project.engine != "sam2":
        return []
    queued_frames_by_track = defaultdict(list)
    for item in list_review_queue(session, project, limit=_QUEUE_ITEM_COUNT):
        queued_frames_by_track[item.track_id].append(item.frame)
    candidates = []
    for track_id, queued_frames in queued_frames_by_track.items():
        track = load_track(app_context, session, track_id).engine_input
        uncertain_frames = set(
            session.scalars(
                select(Shape.frame).where(Shape.track_id == track_id, Shape.model_uncertainty >= UNCERTAINTY_THRESHOLD)
            )
        )
        candidates += [
            _PrefetchCandidate(
                min(abs(frame - queued_frame) for queued_frame in queued_frames),
                track,
                frame,
                frame in uncertain_frames,
            )
            for frame in track.boxes
        ]
    return sorted(candidates, key=lambda candidate: candidate.distance)
