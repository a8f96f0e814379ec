"""Requests the inference jobs whose results a user is waiting for."""

import time

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.masks.mask import Mask
from maskloop_server.annotations.sequences import get_frame
from maskloop_server.annotations.visibility import compute_visible_mask
from maskloop_server.context import AppContext
from maskloop_server.core.errors import ServiceUnavailableError
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import get_row
from maskloop_server.interactive.schemas import PropagationRequest, SegmentPrompt, SegmentResult
from maskloop_server.jobs.service import request_job

_SEGMENT_TIMEOUT_SECONDS = 60


def run_segmentation(app_context: AppContext, sequence: Sequence, frame: int, prompt: SegmentPrompt) -> SegmentResult:
    """Queue a segmentation job for `prompt` in `frame`, poll for its result, and delete the job."""
    with app_context.begin_transaction() as session:
        _validate_prompt(session, sequence, frame, prompt)
        prompt = prompt.model_copy(update={"rle": _get_initial_mask(session, sequence, frame, prompt).rle})
        params = {"frame": frame, "prompt": prompt.model_dump(mode="json")}
        job = request_job(session, "segment", sequence.project_id, sequence_id=sequence.id, params=params, urgent=True)
    start_time = time.monotonic()
    try:
        with app_context.begin_transaction() as session:
            while (elapsed_seconds := time.monotonic() - start_time) < _SEGMENT_TIMEOUT_SECONDS:
                time.sleep(max(0.004, elapsed_seconds / 30))
                result, error = session.execute(select(Job.result, Job.error).filter_by(id=job.id)).one()
                session.commit()
                if error:
                    raise ServiceUnavailableError(error)
                if result:
                    return SegmentResult(**result)
        raise ServiceUnavailableError("No worker answered. Is one running?")
    finally:
        with app_context.begin_transaction() as session:
            session.execute(delete(Job).filter_by(id=job.id))


def request_propagation(session: Session, track_id: int, request: PropagationRequest) -> Job:
    sequence = get_row(session, Sequence, get_row(session, Track, track_id).sequence_id)
    if session.get(Shape, (track_id, request.frame)) is None:
        raise InputError(f"The track has no box or mask in frame {request.frame} to follow from")
    return request_job(
        session,
        "follow",
        sequence.project_id,
        sequence_id=sequence.id,
        track_id=track_id,
        key=f"follow {request.key}",
        params=request.model_dump(),
        urgent=True,
    )


def _validate_prompt(session: Session, sequence: Sequence, frame: int, prompt: SegmentPrompt) -> None:
    get_frame(session, sequence, frame)
    if prompt.track_id is not None and get_row(session, Track, prompt.track_id).sequence_id != sequence.id:
        raise InputError(f"Track {prompt.track_id} belongs to another sequence")
    if any(not (0 <= click.x <= sequence.width and 0 <= click.y <= sequence.height) for click in prompt.clicks):
        raise InputError(f"A click lies outside the image ({sequence.width}x{sequence.height})")
    if prompt.box and not Box(*prompt.box).clip(sequence.height, sequence.width).area > 0:
        raise InputError(f"The box {prompt.box} has no area inside the image ({sequence.width}x{sequence.height})")


def _get_initial_mask(session: Session, sequence: Sequence, frame: int, prompt: SegmentPrompt) -> Mask:
    """Return the mask that `prompt` refines. Raise `InputError` if it is empty and the prompt cannot add to it."""
    shape = None if prompt.track_id is None else session.get(Shape, (prompt.track_id, frame))
    if prompt.rle is not None:
        mask = Mask.parse(sequence.height, sequence.width, prompt.rle)
    elif shape is not None and shape.rle is not None:
        mask = compute_visible_mask(session, sequence, shape)
    else:
        mask = Mask.create_empty(sequence.height, sequence.width)
    uses_track_box = shape is not None and not prompt.clicks
    if not (mask.area or prompt.box or uses_track_box or any(click.positive for click in prompt.clicks)):
        raise InputError("Click on the object, or draw a box around it")
    return mask
