"""The `segment` job, which segments one object from click and box prompts."""

from typing import Any

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop_models.runtime.executor import set_thread_count
from maskloop_models.runtime.preemption import interactive_priority_lock
from maskloop_models.segmentation import interactive
from maskloop_models.segmentation.click_refinement import refine_mask
from maskloop_models.segmentation.interface import TrackInput
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import get_row
from maskloop_server.interactive.schemas import SegmentPrompt
from maskloop_workers.loaders.engine_inputs import load_frame_source, load_track
from maskloop_workers.loaders.engines import get_sam2_engine
from maskloop_workers.runtime.job_context import JobContext


def segment_object(job_context: JobContext) -> dict[str, Any]:
    """Return the run-length encoded mask for the job's prompt, refining the prompt's mask if it has one."""
    assert job_context.job.sequence_id is not None
    frame, prompt = job_context.job.params["frame"], SegmentPrompt(**job_context.job.params["prompt"])
    with job_context.app_context.begin_transaction() as session:
        if prompt.track_id is None:
            sequence = get_row(session, Sequence, job_context.job.sequence_id)
            track = TrackInput(load_frame_source(job_context.app_context, session, sequence, frame), {}, {})
        else:
            track = load_track(job_context.app_context, session, prompt.track_id).engine_input
    predictor = get_sam2_engine(job_context.app_context.settings, job_context.report_progress).predictor
    set_thread_count()
    points = [interactive.PointPrompt(click.x, click.y, click.positive) for click in prompt.clicks]
    box = Box(*prompt.box) if prompt.box else None
    mask = Mask(track.frame_source.height, track.frame_source.width, prompt.rle) if prompt.rle else None
    with interactive_priority_lock:
        if mask is not None and mask.area:
            return {"rle": refine_mask(predictor, track, frame, mask, points, box).rle}
        return {"rle": interactive.segment_from_prompts(predictor, track, frame, points, box).rle}
