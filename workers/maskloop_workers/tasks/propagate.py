"""The `follow` job, which propagates a track's mask through frames that have no box."""

import time
from itertools import takewhile
from typing import Any

from sqlalchemy import select

from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.masks.mask import Mask
from maskloop_models.runtime.executor import set_thread_count
from maskloop_models.segmentation import propagation
from maskloop_models.segmentation.sam2_engine import Sam2Engine
from maskloop_server.annotations.sequences import list_frame_numbers
from maskloop_server.db.models.edits import Change, Edit
from maskloop_server.db.models.masks import Shape
from maskloop_server.edits.changeset import Changeset
from maskloop_server.interactive.schemas import PropagationRequest
from maskloop_workers.loaders.engine_inputs import LoadedTrack, load_track
from maskloop_workers.loaders.engines import get_sam2_engine
from maskloop_workers.runtime.job_context import JobContext

_STORE_INTERVAL_SECONDS = 0.5


def propagate_track(job_context: JobContext) -> dict[str, Any]:
    """Extend the job's track in the requested direction until its next box, and return the added frame count."""
    assert job_context.job.track_id is not None
    request = PropagationRequest(**job_context.job.params)
    sign = 1 if request.direction == "forward" else -1
    with job_context.app_context.begin_transaction() as session:
        track = load_track(job_context.app_context, session, job_context.job.track_id)
        added_frames_query = (
            select(Change.frame).join(Edit).where(Edit.sequence_id == track.sequence.id, Edit.key == request.key)
        )
        added_frames = [frame for frame in session.scalars(added_frames_query) if frame is not None]
        # After preemption or a crash, resume from the last frame that this request added.
        start_frame = max([request.frame, *added_frames], key=lambda frame: sign * frame)
        shape = session.get(Shape, (track.row.id, start_frame))
        following_frames = [
            frame for frame in list_frame_numbers(session, track.sequence)[::sign] if sign * (frame - start_frame) > 0
        ]
    if shape is None:
        raise InputError(f"The track has no box in frame {start_frame} any more")
    engine = get_sam2_engine(job_context.app_context.settings, job_context.report_progress)
    set_thread_count()
    frames = list(takewhile(lambda frame: frame not in track.engine_input.boxes, following_frames))
    pending_masks: dict[int, Mask] = {}
    last_store_time = time.monotonic()
    predictions = propagation.propagate_mask(
        engine.predictor, track.engine_input, start_frame, _get_initial_mask(engine, track, shape), frames
    )
    for completed, (frame, mask) in enumerate(predictions, start=1):
        if mask.area:
            pending_masks[frame] = mask
            added_frames.append(frame)
        if pending_masks and time.monotonic() - last_store_time > _STORE_INTERVAL_SECONDS:
            _store_propagated_masks(job_context, track, request, pending_masks)
            pending_masks, last_store_time = {}, time.monotonic()
            job_context.raise_if_preempted()
        job_context.report_progress(f"Following {request.direction}", completed, len(frames))
    _store_propagated_masks(job_context, track, request, pending_masks)
    return {"frames": len(added_frames)}


def _get_initial_mask(engine: Sam2Engine, track: LoadedTrack, shape: Shape) -> Mask:
    """Return the stored mask of `shape`, or predict one from its box. Raise `InputError` if the mask is empty."""
    mask = (
        track.sequence.decode_mask(shape.rle)
        if shape.rle
        else next(engine.predict_masks(track.engine_input, [shape.frame], None)).mask
    )
    if not mask.area:
        raise InputError(f"Nothing of the object shows in frame {shape.frame}; follow it from another frame")
    return mask


def _store_propagated_masks(
    job_context: JobContext, track: LoadedTrack, request: PropagationRequest, masks: dict[int, Mask]
) -> None:
    """Add a shape for each of `masks`, keyed by frame number, unless the track already has one there.

    The masks are stored as stale, so that the engine regenerates them from the new boxes with an uncertainty.
    """
    with job_context.open_write_transaction() as session:
        changeset = Changeset(session, track.sequence)
        changeset.open_active_track(track.row.id)
        for frame, mask in masks.items():
            if changeset.open_shape(track.row.id, frame) is None:
                shape = changeset.add_shape(track.row.id, frame, Box(*mask.bounds()), "tracked")
                shape.origin, shape.rle = "generated", mask.rle
        changeset.record_edit(request.key, "tracker", "follow", focus_frame=None)
