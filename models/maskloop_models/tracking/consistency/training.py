"""Trains the consistency tracker's matchers."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from maskloop.config.tracker import TrackerTrainingConfig
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.tracking.consistency.detection_sequence import DetectionSequence
from maskloop_models.tracking.consistency.diagnostics import TrainingDiagnostics, compute_diagnostics
from maskloop_models.tracking.consistency.losses import compute_joint_loss, compute_spatial_loss, compute_visual_loss
from maskloop_models.tracking.consistency.network import ConsistencyNetwork
from maskloop_models.tracking.consistency.spatial import SpatialMatcher
from maskloop_models.tracking.consistency.visual import VisualMatcher
from maskloop_models.tracking.consistency.window_sampler import WindowSampler

LossCurves = dict[str, list[tuple[int, float]]]

_DETECTIONS_PER_STEP = 30
_CURVE_POINT_COUNT = 30


class TrackerTrainingResult(NamedTuple):
    matchers: ConsistencyNetwork
    diagnostics: TrainingDiagnostics
    loss_curves: LossCurves


def train_matchers(
    clips: Sequence[DetectionSequence], config: TrackerTrainingConfig, progress: ProgressCallback = ignore_progress
) -> TrackerTrainingResult:
    """Train new matchers on `clips`.

    This runs on the CPU: they are so small that GPU launch overhead would dominate.
    """
    sampler = WindowSampler(clips)
    features, boxes = sampler.embeddings, sampler.boxes
    generator = torch.Generator().manual_seed(config.seed)
    matchers = ConsistencyNetwork(config, features.shape[-1], generator)
    matchers.visual.fit_normalization(features)
    visual, spatial = matchers.visual, matchers.spatial
    curves: LossCurves = {}

    def run_stage(name: str, modules: list[VisualMatcher | SpatialMatcher], compute_loss: Callable[[], Tensor]) -> None:
        default_steps = max(len(features) // _DETECTIONS_PER_STEP, *(module.min_steps for module in modules))
        steps = default_steps if config.steps is None else config.steps
        groups = [{"params": list(module.parameters()), "lr": module.learning_rate} for module in modules]
        if visual in modules:
            groups.append({"params": [matchers.absent], "lr": visual.learning_rate})
        optimizer = torch.optim.Adam(groups, fused=True)
        scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        losses = []
        for step in range(steps):
            progress(f"Learning {name}", step, steps)
            optimizer.zero_grad()
            (loss := compute_loss()).backward()
            torch.nn.utils.clip_grad_norm_(matchers.parameters(), 5)
            optimizer.step()
            scheduler.step()
            losses.append(loss.item())
        optimizer.zero_grad()
        window = max(steps // _CURVE_POINT_COUNT, 1)
        curves[name] = [(end, fmean(losses[end - window : end])) for end in range(window, steps + 1, window)]

    @torch.no_grad()
    def compute_final_embeddings() -> Tensor:
        return torch.cat([visual.eval().compute_embeddings(batch) for batch in features.split(256)])

    if config.schedule == "joint":
        run_stage(
            "looks and motion",
            [visual, spatial],
            lambda: compute_joint_loss(matchers, features, boxes, sampler.sample_strided_windows(generator)),
        )
        embeddings = compute_final_embeddings()
    else:
        run_stage(
            "looks", [visual], lambda: compute_visual_loss(matchers, features, sampler.sample_frame_pairs(generator))
        )
        embeddings = compute_final_embeddings()
        run_stage(
            "motion",
            [spatial],
            lambda: compute_spatial_loss(matchers, embeddings, boxes, sampler.sample_strided_windows(generator)),
        )
    return TrackerTrainingResult(matchers.eval(), compute_diagnostics(matchers, embeddings, sampler), curves)
