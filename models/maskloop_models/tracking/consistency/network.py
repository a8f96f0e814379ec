"""The trainable part of the consistency tracker."""

import torch
from torch import nn

from maskloop.config.tracker import PAPER_CNN_ENCODER, TrackerTrainingConfig
from maskloop_models.tracking.consistency.spatial import AbsoluteMatcher, RelativeMatcher
from maskloop_models.tracking.consistency.visual import CnnMatcher, FeatureMatcher


class ConsistencyNetwork(nn.Module):
    """A visual and a spatial matcher. Their inputs are disjoint, so they can agree only on the true association."""

    def __init__(self, config: TrackerTrainingConfig, feature_size: int, generator: torch.Generator) -> None:
        super().__init__()
        self.visual = (
            CnnMatcher(generator) if config.encoder == PAPER_CNN_ENCODER else FeatureMatcher(feature_size, generator)
        )
        self.spatial = RelativeMatcher(generator) if config.coordinates == "relative" else AbsoluteMatcher(generator)
        self.absent = nn.Parameter(torch.tensor(0.0))  # The "no match" logit of both matchers.
