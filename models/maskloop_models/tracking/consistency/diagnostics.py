"""Label-free diagnostics that detect a collapsed training."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from maskloop_models.tracking.consistency.losses import compute_spatial_transitions, compute_visual_transitions
from maskloop_models.tracking.consistency.network import ConsistencyNetwork
from maskloop_models.tracking.consistency.window_sampler import WindowSampler

_BATCH_COUNT = 8


class MatcherStatistics(NamedTuple):
    """A matcher's decisions on objects whose box overlaps one in the next frame, as fractions of those objects."""

    matched_fraction: float  # Matched to such a box with a probability above 2/3.
    absent_fraction: float


class TrainingDiagnostics(NamedTuple):
    visual: MatcherStatistics
    spatial: MatcherStatistics
    # Of the tracks that either matcher recovers after an occlusion, the fraction that both assign to the same
    # detection.
    agreement: float
    # The fraction of pairs that the reachability mask allows after an occlusion. Near 0 or 1, the mask gives no
    # training signal.
    reachable_fraction: float

    @property
    def collapse_reason(self) -> str | None:
        """A message for the user if either matcher collapsed, otherwise None."""
        if self.spatial.matched_fraction > 0.5 < self.visual.matched_fraction:
            return None
        name, statistics = ("spatial", self.spatial) if self.visual.matched_fraction > 0.5 else ("visual", self.visual)
        symptom = "calls most objects absent" if statistics.absent_fraction > 0.5 else "cannot tell the objects apart"
        cause = (
            "The objects may move too far between frames"
            if name == "spatial" or self.reachable_fraction < 0.02
            else "The objects may look too much alike, or the detections may not fit the frames"
        )
        return (
            f"Training collapsed: the {name} matcher {symptom}, and follows only {statistics.matched_fraction:.0%} "
            f"of them from one frame to the next. {cause}. The sort tracker needs no training."
        )


@torch.no_grad()
def compute_diagnostics(
    matchers: ConsistencyNetwork, embeddings: Tensor, sampler: WindowSampler
) -> TrainingDiagnostics:
    """Evaluate `matchers` on windows from `sampler`.

    `embeddings` is the visual matcher's (detections, channels) output.
    """
    generator = torch.Generator().manual_seed(0)  # Every training on this video gets the same windows.
    visual_rows, spatial_rows, agreements, reachable_flags = [], [], [], []
    for _ in range(_BATCH_COUNT):
        adjacent_windows = sampler.sample_adjacent_frames(generator)
        strided_windows = sampler.sample_strided_windows(generator)
        reachable = adjacent_windows.reachability_mask & (adjacent_windows.later_detections >= 0)[..., None, :]
        query_mask = adjacent_windows.row_mask & reachable.any(-1)
        visual_rows.append(
            _classify_rows(compute_visual_transitions(matchers, embeddings, adjacent_windows), reachable)[query_mask]
        )
        spatial_rows.append(
            _classify_rows(compute_spatial_transitions(matchers, sampler.boxes, adjacent_windows)[0], reachable)[
                query_mask
            ]
        )
        visual_transitions = compute_visual_transitions(matchers, embeddings, strided_windows)
        spatial_transitions = compute_spatial_transitions(matchers, sampler.boxes, strided_windows)[0]
        visual_choices, spatial_choices = visual_transitions[-1].argmax(-1), spatial_transitions[-1].argmax(-1)
        agreements.append(
            (visual_choices == spatial_choices)[
                strided_windows.row_mask[-1]
                & (torch.minimum(visual_choices, spatial_choices) < strided_windows.later_detections.shape[-1])
            ]
        )
        reachable_flags.append(
            strided_windows.reachability_mask[-1][
                strided_windows.row_mask[-1, ..., None] & (strided_windows.later_detections[-1, :, None] >= 0)
            ]
        )
    return TrainingDiagnostics(
        MatcherStatistics(*_compute_mean(visual_rows)),
        MatcherStatistics(*_compute_mean(spatial_rows)),
        _compute_mean(agreements),
        _compute_mean(reachable_flags),
    )


def _compute_mean(batches: list[Tensor]) -> Any:
    return torch.cat(batches).float().mean(0).nan_to_num().tolist()


def _classify_rows(matrices: Tensor, reachable: Tensor) -> Tensor:
    """Return (..., tracks, 2) bool flags for each row of `matrices`: confidently matched, and absent."""
    match_probabilities = matrices[..., :-1]
    return torch.stack([(match_probabilities * reachable).amax(-1) > 2 / 3, match_probabilities.sum(-1) < 0.25], -1)
