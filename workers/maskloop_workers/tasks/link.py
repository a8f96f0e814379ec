"""The `link` job: associates each sequence's untracked detections into tracks."""

from typing import Any

from maskloop.config.tracker import TrackerTrainingConfig
from maskloop.progress import prefix_progress_status
from maskloop_models.tracking.consistency.tracker import ConsistencyTracker
from maskloop_models.tracking.consistency.window_sampler import TrackerTrainingError
from maskloop_models.tracking.interface import Tracker
from maskloop_models.tracking.postprocessing import postprocess_tracks
from maskloop_models.tracking.preprocessing import group_by_frame, select_matched_detections
from maskloop_models.tracking.trackers.iou import IouTracker
from maskloop_models.tracking.trackers.sort import SortTracker
from maskloop_server.annotations.sequences import begin_revision, list_frame_numbers
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import get_row
from maskloop_server.linking.schemas import LinkedSequence, LinkingParams, LinkingResult
from maskloop_server.linking.service import (
    find_tracker_for_sequences,
    is_untracked,
    list_linkable_sequences,
    mark_detections_linked,
)
from maskloop_server.prelabels.service import ProposedShape, ProposedTrack, begin_run, store_tracks
from maskloop_workers.loaders.detections import load_detection_tracks, load_detections
from maskloop_workers.loaders.engine_inputs import load_frame_source
from maskloop_workers.loaders.trackers import load_tracker
from maskloop_workers.runtime.job_context import JobContext
from maskloop_workers.tasks.merge_suggestions import suggest_merges
from maskloop_workers.tasks.train_tracker import train_and_save_tracker, train_sequence_tracker


def link_detections(job_context: JobContext) -> dict[str, Any]:
    """Link the project's sequences. If no tracker was requested and training fails, fall back to SORT."""
    params = LinkingParams.model_validate(job_context.job.params)
    result = LinkingResult(tracker=params.tracker or "consistency")
    tracker: Tracker = IouTracker() if params.tracker == "iou" else SortTracker()
    with job_context.app_context.begin_transaction() as session:
        sequences = list_linkable_sequences(session, job_context.job.project_id, suggest_only=params.suggest_only)
    if sequences and result.tracker == "consistency":
        try:
            model = _get_or_train_model(job_context, params.model_id, sequences)
        except TrackerTrainingError as error:
            if params.tracker:
                raise
            result.tracker, result.note = "sort", str(error)
        else:
            tracker = load_tracker(job_context.app_context, model, job_context.report_progress)
            result.model = model.name
    for sequence in sequences:
        sequence_tracker = tracker
        if isinstance(tracker, ConsistencyTracker) and params.model_id is None:
            sequence_tracker = train_sequence_tracker(job_context, model, tracker, sequence)
        linked_sequence = (
            LinkedSequence(name=sequence.name)
            if params.suggest_only
            else _link_sequence(job_context, sequence, sequence_tracker, result)
        )
        if linked_sequence:
            if isinstance(sequence_tracker, ConsistencyTracker):
                linked_sequence.suggestions = suggest_merges(job_context, sequence, sequence_tracker)
            result.sequences.append(linked_sequence)
    return result.model_dump()


def _get_or_train_model(job_context: JobContext, model_id: int | None, sequences: list[Sequence]) -> TrainedModel:
    """Return the model `model_id`.

    If it is None, return a tracker that was trained on `sequences`, training one if necessary.
    """
    if model_id is None:
        with job_context.app_context.begin_transaction() as session:
            if existing_model := find_tracker_for_sequences(session, job_context.job.project_id, sequences):
                return existing_model
        model_id = train_and_save_tracker(
            job_context, TrackerTrainingConfig(job_context.app_context.settings.tracker_encoder), sequences
        )
    with job_context.app_context.begin_transaction() as session:
        return get_row(session, TrainedModel, model_id)


def _link_sequence(
    job_context: JobContext, sequence: Sequence, tracker: Tracker, result: LinkingResult
) -> LinkedSequence | None:
    """Store tracks for the detections of `sequence` that no track covers.

    Return None if it has no untracked detections.
    """
    with job_context.app_context.open_snapshot() as session:
        detections, last_id = load_detections(session, sequence.id, is_untracked())
        if not detections:
            return None
        frame_source = load_frame_source(job_context.app_context, session, sequence)
        frames = list_frame_numbers(session, sequence)
        tracked_by_frame = group_by_frame(
            (detection for track in load_detection_tracks(session, sequence.id).values() for detection in track), frames
        )
    already_tracked = {
        detection
        for frame, frame_detections in group_by_frame(detections, frames).items()
        for detection in select_matched_detections(frame_detections, tracked_by_frame[frame])
    }
    new_detections = group_by_frame((detection for detection in detections if detection not in already_tracked), frames)
    tracks = postprocess_tracks(
        tracker.associate_detections(
            new_detections, frame_source, prefix_progress_status(job_context.report_progress, sequence.name)
        ),
        frames,
    )
    tracks.sort(key=lambda track: (track[0].frame, track[0].box))
    proposed_tracks = [
        ProposedTrack(
            track[0].class_name,
            [ProposedShape(detection.frame, detection.box, detection.is_interpolated) for detection in track],
        )
        for track in tracks
    ]
    with job_context.open_write_transaction() as session:
        begin_revision(session, sequence)
        run = begin_run(session, job_context.job, result.model or f"{result.tracker} tracker")
        linked_count = mark_detections_linked(session, run, sequence, last_id)
        if linked_count != len(detections) or get_row(session, Sequence, sequence.id).archived:
            raise ConflictError(f"Sequence {sequence.name} changed while it was being linked. Link again.")
        store_tracks(session, run, sequence, proposed_tracks)
    result.run = run.id
    return LinkedSequence(
        name=sequence.name, detections=len(detections), tracks=len(tracks), boxes=sum(map(len, tracks))
    )
