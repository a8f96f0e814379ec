"""Selects the detections that a tracker is trained on, running the detector where a sequence has no boxes."""

from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import NamedTuple

import numpy as np

from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, prefix_progress_status
from maskloop_models.detection.detector import ObjectDetector
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame
from maskloop_models.tracking.preprocessing import group_by_frame
from maskloop_server.annotations.sequences import begin_revision, list_frame_numbers
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import get_row
from maskloop_server.linking.service import has_boxes
from maskloop_workers.loaders.detections import insert_detections, load_detection_tracks, load_detections
from maskloop_workers.loaders.engine_inputs import load_frame_source
from maskloop_workers.runtime.job_context import JobContext

# Limits for one training, divided among its sequences. More data takes longer and gains little.
_MAX_FRAMES = 3000
_MAX_DETECTIONS = 60_000
_MAX_SEQUENCES = 20


class TrainingSequence(NamedTuple):
    sequence: Sequence
    frame_source: FrameSource
    detections: DetectionsByFrame


def load_training_sequences(job_context: JobContext, sequences: list[Sequence]) -> Iterator[TrainingSequence]:
    """Yield each sequence's boxes from the first available source: stored detections, its tracks, or the detector."""
    with job_context.app_context.begin_transaction() as session:
        project = get_row(session, Project, job_context.job.project_id)
        class_ids = {object_class.name: object_class.id for object_class in project.classes}
        # Sequences with boxes come first, because detection takes far longer than training. Ties go to the newest.
        sequences = sorted(sequences, key=lambda sequence: (not has_boxes(session, sequence), -sequence.id))
    sequences, settings = sequences[:_MAX_SEQUENCES], job_context.app_context.settings
    get_detector = cache(
        lambda: ObjectDetector(
            settings.detector, list(class_ids), InferenceExecutor(settings.device), job_context.report_progress
        )
    )
    for sequence in sequences:
        with job_context.app_context.begin_transaction() as session:
            frame_source = load_frame_source(job_context.app_context, session, sequence)
            frames = list_frame_numbers(session, sequence)
            detections = load_detections(session, sequence.id).detections or [
                detection
                for track in load_detection_tracks(session, sequence.id).values()
                for detection in track
                if not detection.is_interpolated
            ]
        if not detections:
            leading_frames = frames[: _MAX_FRAMES // len(sequences)]
            detections = _run_detector(
                get_detector(),
                frame_source,
                leading_frames,
                prefix_progress_status(job_context.report_progress, sequence.name),
            )
            if leading_frames == frames:
                _store_detections(job_context, sequence, detections, class_ids)
        if selected_detections := _select_densest_range(group_by_frame(detections, frames), len(sequences)):
            yield TrainingSequence(sequence, frame_source, selected_detections)


def _run_detector(
    detector: ObjectDetector, frame_source: FrameSource, frames: list[int], progress: ProgressCallback
) -> list[DetectedObject]:
    detections = []
    with closing(detector.detect_objects(frame_source, frames)) as detection_stream:
        for completed, frame_detections in enumerate(detection_stream):
            progress("Detecting", completed, len(frames))
            detections += frame_detections
    return detections


def _store_detections(
    job_context: JobContext, sequence: Sequence, detections: list[DetectedObject], class_ids: dict[str, int]
) -> None:
    """Store `detections` for later linking, unless `sequence` has gained boxes in the meantime."""
    with job_context.open_write_transaction() as session:
        begin_revision(session, sequence)
        if detections and not has_boxes(session, sequence):
            insert_detections(session, sequence.id, detections, class_ids)


def _select_densest_range(detections: DetectionsByFrame, sequence_count: int) -> DetectionsByFrame:
    """Return the frame range with the most detections that fits in 1 / `sequence_count` of the training limits."""
    frames = list(detections)
    cumulative_counts = np.cumsum([0, *map(len, detections.values())])
    starts = np.arange(len(frames))
    detection_limit_ends = (
        np.searchsorted(cumulative_counts, cumulative_counts[:-1] + _MAX_DETECTIONS // sequence_count, "right") - 1
    )
    ends = np.minimum(starts + _MAX_FRAMES // sequence_count, detection_limit_ends)
    best_start = int(np.argmax(cumulative_counts[ends] - cumulative_counts[starts]))
    nonempty_indexes = [
        frame_index for frame_index in range(best_start, ends[best_start]) if detections[frames[frame_index]]
    ]
    return (
        {frame: detections[frame] for frame in frames[nonempty_indexes[0] : nonempty_indexes[-1] + 1]}
        if nonempty_indexes
        else {}
    )
