"""The `train_trackrcnn` job: trains TrackR-CNN on accepted masks and compares it with the zero-shot pre-labeler."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import torch
from safetensors.torch import load_file
from sqlalchemy import update

from maskloop.errors import InputError
from maskloop.metrics import MetricScores
from maskloop_models.prelabeling.evaluation import compute_overall_smotsa, evaluate_prelabeler
from maskloop_models.prelabeling.labeled_clips import LabeledClip
from maskloop_models.runtime.executor import InferenceExecutor, set_thread_count
from maskloop_models.trackrcnn.config import TrackRcnnConfig
from maskloop_models.trackrcnn.evaluation import tune_thresholds_and_evaluate
from maskloop_models.trackrcnn.network import TrackRcnn
from maskloop_models.trackrcnn.prelabeler import TrackRcnnPrelabeler
from maskloop_models.trackrcnn.pretrained import (
    PretrainedWeights,
    apply_pretrained_weights,
    read_pretrained_weights,
    resolve_pretrained_weights,
)
from maskloop_models.trackrcnn.training import TrackRcnnTrainer
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.db.models.projects import Project
from maskloop_server.db.queries import get_row
from maskloop_server.model_registry.schemas import TrainingParams
from maskloop_server.model_registry.service import begin_training, find_model, find_model_by_job
from maskloop_server.model_registry.trackrcnn import list_validation_sequences
from maskloop_workers.loaders.model_files import save_checkpoint, save_trained_model
from maskloop_workers.loaders.prelabelers import load_zero_shot_prelabeler
from maskloop_workers.loaders.training_data import load_labeled_clips, select_validation_split, split_clips
from maskloop_workers.runtime.job_context import JobContext, JobPreempted

_CHECKPOINT_SECONDS = 60
_CURVE_POINTS = 100


def train_trackrcnn(job_context: JobContext) -> dict[str, Any]:
    params, app_context = TrainingParams(**job_context.job.params), job_context.app_context
    with app_context.open_snapshot() as session:
        project = get_row(session, Project, job_context.job.project_id)
        model = find_model_by_job(session, job_context.job)
        if model and model.file:
            return {"model_id": model.id}
        clips = load_labeled_clips(app_context, session, project, params.validation)
        validation_sequences = params.validation or list_validation_sequences(session, project)
    # A resumed training keeps its split, so that it is not evaluated on frames that it trained on.
    held_out_from = (
        model.trained_on["held_out_from"]
        if model
        else select_validation_split(clips, validation_sequences, params.hold_out)
    )
    training_clips, validation_clips = split_clips(clips, held_out_from)
    executor = InferenceExecutor(app_context.settings.device)
    set_thread_count()
    state = load_file(app_context.fetch_file(model.checkpoint)) if model and model.checkpoint else None
    if model and state:
        network = TrackRcnn(TrackRcnnConfig.model_validate(model.config))
        network.load_state_dict(state, strict=False)
    else:
        network, model = _initialize_training(
            job_context, project, params, executor, _describe_training_data(clips, training_clips, held_out_from)
        )
    if set(network.config.classes) != {object_class.name for object_class in project.classes}:
        raise InputError("The project's classes have changed since this training began. Delete it and train anew.")
    with job_context.app_context.create_scratch_directory() as cache_directory:
        trainer = TrackRcnnTrainer(
            network, training_clips, params.steps or network.config.preset.training_steps, executor, cache_directory
        )
        if state:
            trainer.restore_state(state)
        _run_training(job_context, model, trainer)
        scores = tune_thresholds_and_evaluate(
            TrackRcnnPrelabeler(network, executor, None, trainer.frozen_stages),
            training_clips,
            validation_clips,
            job_context.report_progress,
        )
    baseline_scores = _evaluate_zero_shot_baseline(job_context, project, validation_clips)
    save_trained_model(
        job_context,
        model.id,
        network.state_dict(),
        network.config.model_dump(mode="json") | {"steps": trainer.total_steps},
        compute_overall_smotsa(scores),
        "sMOTSA",
        {"model": scores, "detector": baseline_scores},
        compute_overall_smotsa(baseline_scores) if baseline_scores else None,
    )
    return {"model_id": model.id}


def _initialize_training(
    job_context: JobContext,
    project: Project,
    params: TrainingParams,
    executor: InferenceExecutor,
    trained_on: dict[str, Any],
) -> tuple[TrackRcnn, TrainedModel]:
    pretrained = _load_initial_weights(job_context, project, params)
    size = params.size or ("small" if executor.device.type == "cpu" else "full")
    config = TrackRcnnConfig(
        classes=tuple(object_class.name for object_class in project.classes),
        size=size,
        resnet=pretrained.resnet_shape,
        temporal=params.temporal,
        # Association embeddings need a long training to match the accuracy of mask IoU.
        mechanism=params.mechanism or ("mask-iou" if size == "small" else "association"),
    ).to_baseline(params.baseline)
    torch.manual_seed(0)
    network = TrackRcnn(config)
    weights_description = apply_pretrained_weights(network, pretrained)
    with job_context.open_write_transaction() as session:
        model = begin_training(session, job_context.job, "trackrcnn", weights_description, trained_on)
        model.config = config.model_dump(mode="json")
    return network, model


def _load_initial_weights(job_context: JobContext, project: Project, params: TrainingParams) -> PretrainedWeights:
    if params.start_model is None:
        return resolve_pretrained_weights(
            params.start or job_context.app_context.settings.trackrcnn_start, job_context.report_progress
        )
    with job_context.app_context.begin_transaction() as session:
        model = find_model(session, project, params.start_model, "trackrcnn")
    assert model.file is not None
    return read_pretrained_weights(job_context.app_context.fetch_file(model.file), model.name)


def _run_training(job_context: JobContext, model: TrainedModel, trainer: TrackRcnnTrainer) -> None:
    """Run the remaining steps of `trainer`, storing loss curves, and a checkpoint periodically and on preemption."""
    curves = {
        name: [point for point in curve if point[0] <= trainer.completed_steps] for name, curve in model.curves.items()
    }
    recent_losses, last_checkpoint_time = defaultdict(list), time.monotonic()
    while trainer.completed_steps < trainer.total_steps:
        for name, loss in trainer.run_step().items():
            recent_losses[name].append(loss)
        if trainer.completed_steps % max(1, trainer.total_steps // _CURVE_POINTS) == 0:
            for name in list(recent_losses):
                curves.setdefault(name, []).append([trainer.completed_steps, round(fmean(recent_losses.pop(name)), 5)])
            with job_context.open_write_transaction() as session:
                session.execute(update(TrainedModel).filter_by(id=model.id).values(curves=curves))
        if (
            trainer.completed_steps == trainer.total_steps
            or time.monotonic() - last_checkpoint_time > _CHECKPOINT_SECONDS
        ):
            save_checkpoint(job_context, model.id, trainer.get_state())
            last_checkpoint_time = time.monotonic()
        try:
            job_context.report_progress(
                f"Training {model.name} from {model.initial_weights}", trainer.completed_steps, trainer.total_steps
            )
        except JobPreempted:
            save_checkpoint(job_context, model.id, trainer.get_state())
            raise


def _evaluate_zero_shot_baseline(
    job_context: JobContext, project: Project, clips: Sequence[LabeledClip]
) -> dict[str, MetricScores] | None:
    """Return the zero-shot pre-labeler's scores on `clips`.

    Return None if its detector knows none of the classes or its weights are unavailable.
    """
    try:
        prelabeler = load_zero_shot_prelabeler(
            job_context.app_context,
            project,
            job_context.app_context.settings.detector,
            {},
            None,
            job_context.report_progress,
        )
    except InputError:
        return None
    return evaluate_prelabeler(
        prelabeler, clips, lambda _, *counts: job_context.report_progress("Scoring the detector to compare", *counts)
    )


def _describe_training_data(
    clips: Mapping[str, LabeledClip], training_clips: Sequence[LabeledClip], held_out_from: dict[str, int]
) -> dict[str, Any]:
    source_names = {clip.frame_source.name for clip in training_clips}
    return {
        "sequences": [name for name, clip in clips.items() if clip.frame_source.name in source_names],
        "frames": sum(len(clip.masks) for clip in training_clips),
        "masks": sum(len(masks) for clip in training_clips for masks in clip.masks.values()),
        "held_out_from": held_out_from,
    }
