"""Loads trained consistency trackers and their feature extractors."""

from functools import lru_cache
from pathlib import Path

import torch
from pydantic import TypeAdapter, ValidationError

from maskloop.config.tracker import PAPER_CNN_ENCODER, TrackerTrainingConfig
from maskloop.errors import InputError
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.hub import resolve_model_directory
from maskloop_models.tracking.consistency.encoders import load_encoder
from maskloop_models.tracking.consistency.feature_extraction import FeatureExtractor
from maskloop_models.tracking.consistency.network import ConsistencyNetwork
from maskloop_models.tracking.consistency.tracker import ConsistencyTracker
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_workers.loaders.model_files import read_model


def get_feature_extractor(settings: Settings, encoder: str, progress: ProgressCallback) -> FeatureExtractor:
    """Return the extractor for `encoder`. The process caches the most recent one, including its features."""
    if encoder != PAPER_CNN_ENCODER:
        resolve_model_directory(encoder, progress)
    return _load_feature_extractor(encoder, settings.device)


def load_tracker(app_context: AppContext, model: TrainedModel, progress: ProgressCallback) -> ConsistencyTracker:
    stored_config, tensors = read_model(app_context, model)
    damaged_error = InputError(f"{model.name} is damaged, or its encoder has changed since it was trained")
    try:
        config = TypeAdapter(TrackerTrainingConfig).validate_python(stored_config)
    except ValidationError as error:
        raise damaged_error from error
    if (
        model.uploaded
        and config.encoder != app_context.settings.tracker_encoder
        and Path(config.encoder).expanduser().exists()
    ):
        raise InputError(
            f"{model.name} names a folder as its encoder, {config.encoder}. "
            "To allow it, set MASKLOOP_TRACKER_ENCODER to it."
        )
    feature_extractor = get_feature_extractor(app_context.settings, config.encoder, progress)
    matchers = ConsistencyNetwork(config, feature_extractor.feature_size, torch.Generator())
    try:
        matchers.load_state_dict(tensors)
    except RuntimeError as error:
        raise damaged_error from error
    if not all(tensor.isfinite().all() for tensor in matchers.state_dict().values()):
        raise damaged_error
    return ConsistencyTracker(matchers.eval(), feature_extractor)


@lru_cache(1)
def _load_feature_extractor(encoder: str, device: str | None) -> FeatureExtractor:
    executor = InferenceExecutor(device)
    return FeatureExtractor(load_encoder(encoder, executor, ignore_progress), executor)
