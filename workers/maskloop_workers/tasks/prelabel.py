"""The `prelabel` job: detects, tracks and segments sequences without tracks, and commits each chunk as it completes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from maskloop_models.prelabeling.chunking import (
    CHUNK_FRAME_COUNT,
    ChunkTracklet,
    match_previous_tracks,
    prelabel_chunks,
)
from maskloop_models.prelabeling.error_detection import find_track_errors
from maskloop_models.prelabeling.interface import MaskProposal, Prelabeler
from maskloop_models.tracking.interface import Tracker
from maskloop_models.tracking.trackers.motion import MotionTracker
from maskloop_server.annotations.sequences import begin_revision, list_frame_numbers
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.db.models.prelabels import PrelabelRun
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import get_row
from maskloop_server.prelabels.runs import count_completed_frames, describe_run, get_resume_frame_index
from maskloop_server.prelabels.schemas import PrelabelParams
from maskloop_server.prelabels.service import ProposedShape, ProposedTrack, begin_run, record_run_progress, store_tracks
from maskloop_server.prelabels.suggestions import add_suggestion
from maskloop_workers.loaders.detections import load_proposed_boxes
from maskloop_workers.loaders.engine_inputs import load_frame_source
from maskloop_workers.loaders.prelabelers import load_trackrcnn_prelabeler, load_zero_shot_prelabeler
from maskloop_workers.loaders.trackers import load_tracker
from maskloop_workers.runtime.job_context import JobContext


def prelabel_sequences(job_context: JobContext) -> dict[str, Any]:
    params = PrelabelParams(**job_context.job.params)
    prelabeler, source = _load_prelabeler(job_context, params)
    with job_context.open_write_transaction() as session:
        run = begin_run(session, job_context.job, source)
    for index, sequence_id in enumerate(params.sequence_ids):
        _prelabel_sequence(
            job_context,
            prelabeler,
            run,
            sequence_id,
            partial(_report_sequence_progress, job_context, index, len(params.sequence_ids)),
        )
    with job_context.app_context.begin_transaction() as session:
        return describe_run(session, run).model_dump(mode="json")


def _load_prelabeler(job_context: JobContext, params: PrelabelParams) -> tuple[Prelabeler, str]:
    """Return the pre-labeler that `params` selects, and its description for the run's `source`."""
    with job_context.app_context.begin_transaction() as session:
        project = get_row(session, Project, job_context.job.project_id)
        model, tracker_model = (
            model_id and get_row(session, TrainedModel, model_id) for model_id in (params.model_id, params.tracker_id)
        )
    tracker: Tracker | None = MotionTracker() if params.motion else None
    if tracker_model:
        tracker = load_tracker(job_context.app_context, tracker_model, job_context.report_progress)
    tracker_suffix = f", linked by {tracker_model.name}" if tracker_model else ""
    if model:
        return load_trackrcnn_prelabeler(job_context.app_context, project, model, tracker), model.name + tracker_suffix
    assert params.detector is not None
    prelabeler = load_zero_shot_prelabeler(
        job_context.app_context, project, params.detector, params.labels, tracker, job_context.report_progress
    )
    return prelabeler, params.detector + tracker_suffix


def _prelabel_sequence(
    job_context: JobContext, prelabeler: Prelabeler, run: PrelabelRun, sequence_id: int, progress: Callable[..., None]
) -> None:
    with job_context.app_context.begin_transaction() as session:
        sequence = session.get(Sequence, sequence_id)
        if sequence is None or sequence.archived:
            return
        frame_source = load_frame_source(job_context.app_context, session, sequence)
        frames = list_frame_numbers(session, sequence)
        completed_frames = get_resume_frame_index(session, sequence, run)
    previous_proposals: dict[int, list[MaskProposal]] = {}
    for chunk in prelabel_chunks(prelabeler, frame_source, frames, completed_frames, partial(progress, sequence.name)):
        with job_context.open_write_transaction() as session:
            begin_revision(session, sequence)
            if (
                count_completed_frames(session, sequence, run) > completed_frames
                or get_row(session, Sequence, sequence_id).archived
            ):
                return  # Another run has advanced further, or the sequence was archived.
            previous_boxes = load_proposed_boxes(session, sequence.id, chunk.context_frames[0], chunk.frames[0])
            matched_ids = match_previous_tracks(chunk.tracklets, previous_boxes)
            track_ids = store_tracks(session, run, sequence, map(_build_proposed_track, chunk.tracklets, matched_ids))
            completed_frames += len(chunk.frames)
            record_run_progress(session, run, sequence, completed_frames)
            latest_proposals = {
                track_id: tracklet.proposals for track_id, tracklet in zip(track_ids, chunk.tracklets, strict=True)
            }
            recent_proposals = previous_proposals | {
                track_id: previous_proposals.get(track_id, []) + proposals
                for track_id, proposals in latest_proposals.items()
            }
            for candidate in find_track_errors(
                recent_proposals,
                frames[max(0, completed_frames - 2 * CHUNK_FRAME_COUNT) : completed_frames],
                set(track_ids) - set(matched_ids),
            ):
                add_suggestion(
                    session,
                    sequence,
                    candidate.kind,
                    candidate.track_id,
                    candidate.frame,
                    candidate.probability,
                    candidate.reason,
                    candidate.other_track_id,
                )
        previous_proposals = latest_proposals


def _build_proposed_track(tracklet: ChunkTracklet, track_id: int | None) -> ProposedTrack:
    shapes = [
        ProposedShape(detection.frame, detection.box, detection.is_interpolated, mask, uncertainty, score, score_map)
        for detection, mask, uncertainty, score, score_map in tracklet.proposals
    ]
    return ProposedTrack(tracklet.track[0].class_name, shapes, track_id)


def _report_sequence_progress(
    job_context: JobContext,
    sequence_index: int,
    sequence_count: int,
    sequence_name: str,
    status: str,
    completed: int,
    total: int,
) -> None:
    job_context.report_progress(
        f"{sequence_name}: {status.lower()}", sequence_index * total + completed, sequence_count * total
    )
