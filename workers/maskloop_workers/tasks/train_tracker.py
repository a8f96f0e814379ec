"""The `train_tracker` job: trains the consistency tracker on a project's boxes, without reading their track IDs."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from maskloop.config.tracker import PAPER_CNN_ENCODER, TrackerTrainingConfig
from maskloop.progress import prefix_progress_status
from maskloop_models.tracking.consistency.feature_extraction import FeatureExtractor
from maskloop_models.tracking.consistency.tracker import ConsistencyTracker
from maskloop_models.tracking.consistency.training import TrackerTrainingResult, train_matchers
from maskloop_models.tracking.consistency.window_sampler import TrackerTrainingError
from maskloop_models.tracking.preprocessing import filter_low_scores
from maskloop_server.annotations.sequences import list_active_sequences
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.model_registry.service import begin_training
from maskloop_workers.loaders.model_files import save_trained_model
from maskloop_workers.loaders.tracker_training_data import TrainingSequence, load_training_sequences
from maskloop_workers.loaders.trackers import get_feature_extractor
from maskloop_workers.runtime.job_context import JobContext
from maskloop_workers.tasks.tracker_evaluation import evaluate_against_baseline


def train_tracker(job_context: JobContext) -> dict[str, Any]:
    with job_context.app_context.begin_transaction() as session:
        sequences = list_active_sequences(session, job_context.job.project_id)
    return {"model_id": train_and_save_tracker(job_context, TrackerTrainingConfig(**job_context.job.params), sequences)}


def train_and_save_tracker(job_context: JobContext, config: TrackerTrainingConfig, sequences: list[Sequence]) -> int:
    """Train a tracker on `sequences` and return its model ID.

    A collapse raises `TrackerTrainingError` and stores no model.
    """
    feature_extractor = get_feature_extractor(
        job_context.app_context.settings, config.encoder, job_context.report_progress
    )
    training_sequences = list(load_training_sequences(job_context, sequences))
    matchers, diagnostics, curves = _train_on_sequences(job_context, feature_extractor, training_sequences, config)
    score, baseline = evaluate_against_baseline(
        job_context, ConsistencyTracker(matchers, feature_extractor), training_sequences
    )
    trained_on = {
        "sequences": sorted(training_sequence.sequence.name for training_sequence in training_sequences),
        "frames": sum(len(training_sequence.detections) for training_sequence in training_sequences),
        "detections": sum(
            len(frame_detections)
            for training_sequence in training_sequences
            for frame_detections in filter_low_scores(training_sequence.detections).values()
        ),
    }
    with job_context.open_write_transaction() as session:
        initial_weights = "random weights" if config.encoder == PAPER_CNN_ENCODER else config.encoder
        model = begin_training(session, job_context.job, "tracker", initial_weights, trained_on)
        model.curves = curves
    scores = {
        "agreement": 100 * diagnostics.agreement,
        "followed by looks": 100 * diagnostics.visual.matched_fraction,
        "followed by motion": 100 * diagnostics.spatial.matched_fraction,
        "reachable pairs": 100 * diagnostics.reachable_fraction,
    }
    save_trained_model(
        job_context,
        model.id,
        matchers.state_dict(),
        asdict(config),
        score,
        "IDF1",
        {"without labels": scores},
        baseline,
    )
    return model.id


def train_sequence_tracker(
    job_context: JobContext, model: TrainedModel, tracker: ConsistencyTracker, sequence: Sequence
) -> ConsistencyTracker:
    """Return an unsaved tracker trained on `sequence` alone, or `tracker` if that is redundant, slow or fails.

    A per-sequence tracker is more accurate than one shared by several sequences, and trains in seconds.
    """
    config = TrackerTrainingConfig(**model.config)
    if (
        model.trained_on["sequences"] == [sequence.name]
        or config.encoder == PAPER_CNN_ENCODER
        or config.coordinates == "absolute"
    ):
        return tracker
    with suppress(TrackerTrainingError):
        result = _train_on_sequences(
            job_context, tracker.feature_extractor, list(load_training_sequences(job_context, [sequence])), config
        )
        return ConsistencyTracker(result.matchers, tracker.feature_extractor)
    return tracker


def _train_on_sequences(
    job_context: JobContext,
    feature_extractor: FeatureExtractor,
    training_sequences: list[TrainingSequence],
    config: TrackerTrainingConfig,
) -> TrackerTrainingResult:
    clips = [
        clip
        for sequence, frame_source, detections in training_sequences
        for clip, _ in feature_extractor.extract_features(
            filter_low_scores(detections),
            frame_source,
            prefix_progress_status(job_context.report_progress, sequence.name),
        )
    ]
    result = train_matchers(clips, config, job_context.report_progress)
    if result.diagnostics.collapse_reason:
        raise TrackerTrainingError(result.diagnostics.collapse_reason)
    return result
