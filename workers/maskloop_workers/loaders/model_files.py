"""Reads and writes the safetensors files of trained models."""

from collections.abc import Mapping
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor

from maskloop_server.context import AppContext, reserve_storage_key
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.db.queries import get_row
from maskloop_server.model_registry.cards import ModelCard
from maskloop_workers.runtime.job_context import JobContext


def save_trained_model(
    job_context: JobContext,
    model_id: int,
    tensors: Mapping[str, Tensor],
    config: dict[str, Any],
    score: float | None,
    score_name: str | None,
    scores: dict[str, Any],
    baseline: float | None = None,
) -> None:
    """Store `tensors` and the model card as the final file of `model_id`, and delete its checkpoint."""
    results = {"config": config, "score": score, "score_name": score_name, "scores": scores, "baseline": baseline}
    with job_context.app_context.begin_transaction() as session:
        initial_card = ModelCard.model_validate(get_row(session, TrainedModel, model_id))
    card = ModelCard.model_validate(initial_card.model_dump() | results)
    _store_tensors(job_context, model_id, tensors, card.to_metadata(), "file", checkpoint=None, **results)


def save_checkpoint(job_context: JobContext, model_id: int, tensors: Mapping[str, Tensor]) -> None:
    _store_tensors(job_context, model_id, tensors, None, "checkpoint")


def read_model(app_context: AppContext, model: TrainedModel) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return the configuration and the weights of the finished `model`."""
    assert model.file is not None
    return model.config, load_file(app_context.fetch_file(model.file))


def _store_tensors(
    job_context: JobContext,
    model_id: int,
    tensors: Mapping[str, Tensor],
    metadata: dict[str, str] | None,
    column: str,
    **values: Any,
) -> None:
    """Write `tensors` to a new file, store its key in `column`, and delete files the row no longer references."""
    app_context = job_context.app_context
    with reserve_storage_key(app_context, "models", ".safetensors") as key:
        cpu_tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        save_file(cpu_tensors, app_context.get_local_path(key), metadata)
        app_context.publish_key(key)
        with job_context.open_write_transaction() as session:
            model = get_row(session, TrainedModel, model_id)
            previous_keys = {model.file, model.checkpoint}
            for name, value in {column: key, **values}.items():
                setattr(model, name, value)
    for unused_key in filter(None, previous_keys - {model.file, model.checkpoint}):
        app_context.remove_key(unused_key)
