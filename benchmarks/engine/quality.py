"""Mask quality with two manual masks per track, for the engine, its ablations and the baselines."""

import math
from collections.abc import Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from statistics import fmean
from typing import Any
from unittest.mock import patch

from sqlalchemy import update

from benchmarks.engine.baselines import Sam2Baselines, clip_to_boxes
from benchmarks.engine.data import GroundTruthTrack
from benchmarks.engine.project_harness import BenchmarkProject, create_benchmark_project
from maskloop.masks.mask import Mask
from maskloop.progress import ignore_progress
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.hub import resolve_model_directory
from maskloop_models.segmentation.interface import HeadTrainingResult
from maskloop_server.core.settings import Settings
from maskloop_server.db.models.masks import Shape
from maskloop_workers.loaders.engines import get_sam2_engine

GOOD_IOU = 0.75
_CONFIG_OVERRIDES: dict[str, dict[str, Any]] = {
    "without memory": {"memory_count": 0},
    "without crop size by object": {"crop_sizes": ((math.inf, 384),)},
    "without the lean": {"logit_bias": 0.0},
    "without the anchor": {"use_reference_frame": False},
    "without the closer look": {"use_refinement_pass": False},
    "without the second opinion": {"use_box_only_fusion": False},
    "without cutting to the box": {"clip_to_box": False},
}
_DISABLED_METHODS = {"without the shared head": "train_shared_head", "without tuning per object": "fine_tune_head"}
_BOX_ONLY_ROW_NAMES = {
    "with the suggested frames": "no manual mask",
    "without the lean": "no manual mask, without the lean",
}
VARIANTS = ("Maskloop", *_CONFIG_OVERRIDES, *_DISABLED_METHODS, "with the suggested frames", "fcn")

# Propagation is slow, and its result is the same for tight and loose boxes.
_propagation_cache: dict[Hashable, dict[int, Mask]] = {}


def summarize_ious(ious: Iterable[float]) -> dict[str, float]:
    values = list(ious)
    return {"masks": len(values), "iou": fmean(values), "poor": fmean(iou < GOOD_IOU for iou in values)}


def measure_variant(tracks: list[GroundTruthTrack], variant: str) -> dict[str, Any]:
    results = {}
    with _apply_ablation(variant), create_benchmark_project(tracks, "fcn" if variant == "fcn" else "sam2") as project:
        if variant in _BOX_ONLY_ROW_NAMES:
            project.generate_masks()
            results[_BOX_ONLY_ROW_NAMES[variant]] = summarize_ious(project.compute_generated_ious().values())
        if variant == "with the suggested frames":
            project.draw_masks(
                (track, frame)
                for track, item in project.get_recommendations().items()
                for frame in item.suggested_frames
            )
        else:
            project.draw_quartile_masks()
        project.generate_masks()
        results[variant] = summarize_ious(project.compute_generated_ious().values())
        if variant == "Maskloop":
            results[variant] |= _compute_queue_statistics(project)
            with project.app_context.begin_transaction() as session:
                session.execute(update(Shape).values(score_map=None, score=-Shape.model_uncertainty))
            results["without score maps"] = summarize_ious(project.compute_generated_ious().values())
    return results


def measure_baselines(tracks: list[GroundTruthTrack]) -> dict[str, Any]:
    settings = Settings()
    baselines = Sam2Baselines(
        resolve_model_directory(settings.model, ignore_progress), InferenceExecutor(settings.device)
    )
    engine_inputs = [track.build_engine_input(track.quartile_frames) for track in tracks]
    propagated_masks = []
    for track, engine_input in zip(tracks, engine_inputs, strict=True):
        if (key := (track.directory, track.number, *engine_input.frames)) not in _propagation_cache:
            _propagation_cache[key] = baselines.propagate_masks(engine_input)
        propagated_masks.append(_propagation_cache[key])
    results = {
        "SAM 2.1, box prompts": baselines.predict_from_boxes(engine_inputs),
        "SAM 2.1 video": propagated_masks,
        "SAM 2.1 video, cut to the boxes": list(map(clip_to_boxes, engine_inputs, propagated_masks)),
    }
    return {
        name: summarize_ious(
            mask.iou(track.true_masks[frame])
            for track, track_masks in zip(tracks, masks, strict=True)
            for frame, mask in track_masks.items()
        )
        for name, masks in results.items()
    }


def _compute_queue_statistics(project: BenchmarkProject) -> dict[str, float]:
    ious, queue = project.compute_generated_ious(), project.list_queue()
    confident_tracks = {track for track, item in project.get_recommendations().items() if item.trustworthy}
    return {
        "found_early": sum(ious[mask_key] < GOOD_IOU for mask_key in queue[: len(queue) // 5]),
        "trusted_tracks": len(confident_tracks),
        "trusted_masks": sum(track in confident_tracks for track, _ in ious),
        "trusted_poor": sum(track in confident_tracks and iou < GOOD_IOU for (track, _), iou in ious.items()),
    }


@contextmanager
def _apply_ablation(variant: str) -> Iterator[None]:
    with ExitStack() as stack:
        if variant in _CONFIG_OVERRIDES:
            predictor = get_sam2_engine(Settings(), ignore_progress).predictor
            stack.enter_context(
                patch.object(predictor, "config", replace(predictor.config, **_CONFIG_OVERRIDES[variant]))
            )
        if variant in _DISABLED_METHODS:
            engine = get_sam2_engine(Settings(), ignore_progress)
            stack.enter_context(patch.object(engine, _DISABLED_METHODS[variant], return_value=HeadTrainingResult(None)))
        yield
