"""The evaluation step of tracker training: compares a trained tracker with the pre-labeler's default one."""

from maskloop.metrics import MetricAccumulator, combine
from maskloop.progress import prefix_progress_status
from maskloop_models.tracking.evaluation import ColorMotionTracker, evaluate_tracker
from maskloop_models.tracking.interface import Tracker
from maskloop_server.annotations.coverage import list_labeled_frames
from maskloop_workers.loaders.detections import load_verified_tracks
from maskloop_workers.loaders.tracker_training_data import TrainingSequence
from maskloop_workers.runtime.job_context import JobContext


def evaluate_against_baseline(
    job_context: JobContext, tracker: Tracker, training_sequences: list[TrainingSequence]
) -> tuple[float | None, float | None]:
    """Return the IDF1 of `tracker` and of the pre-labeler's default tracker on verified tracks.

    Both are None if no sequence has at least two verified tracks.
    """
    accumulators: list[dict[str, MetricAccumulator]] = []
    for sequence, frame_source, all_detections in training_sequences:
        with job_context.app_context.begin_transaction() as session:
            labeled_frames = set(list_labeled_frames(session, sequence))
            detections = {
                frame: frame_detections for frame, frame_detections in all_detections.items() if frame in labeled_frames
            }
            ground_truth = load_verified_tracks(session, sequence, list(detections))
        if len(ground_truth) > 1:
            for name, candidate in (("trained", tracker), ("motion", ColorMotionTracker())):
                class_accumulators = evaluate_tracker(
                    candidate,
                    detections,
                    ground_truth,
                    frame_source,
                    prefix_progress_status(job_context.report_progress, sequence.name),
                )
                accumulators += [{name: accumulator} for accumulator in class_accumulators]
    idf1 = {name: accumulator.scores()["IDF1"] for name, accumulator in combine(accumulators).items()}
    return idf1.get("trained"), idf1.get("motion")
