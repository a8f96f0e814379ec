"""Scores associations in one `DetectionSequence`. A tracklet is a list of indexes into its detections."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from maskloop_models.tracking.consistency.detection_sequence import DetectionSequence
from maskloop_models.tracking.consistency.network import ConsistencyNetwork

Tracklet = list[int]
AssociationCues = Literal["both", "visual", "spatial"]


@dataclass(frozen=True)
class AssociationScorer:
    """Computes log odds of a match against "absent": above 0, a match is more likely. A disabled cue scores 0."""

    matchers: ConsistencyNetwork
    sequence: DetectionSequence  # Its `embeddings` are the visual matcher's output.
    cues: AssociationCues = "both"

    def score_appearance(self, rows: Tensor, columns: Tensor) -> Tensor:
        """Return (..., rows, columns) log odds for (..., rows, channels) and (..., columns, channels) embeddings."""
        return (self.matchers.visual.score_pairs(rows, columns) - self.matchers.absent) * (self.cues != "spatial")

    def score_motion(self, states: Tensor, gaps: Tensor, boxes: Tensor) -> Tensor:
        """Return (..., tracks, detections) log odds, for arguments as in `SpatialMatcher.score_pairs`."""
        logits = self.matchers.spatial.score_pairs(states, gaps, boxes).logits
        return (logits - self.matchers.absent) * (self.cues != "visual")


def get_history_indexes(tracklets: Sequence[Tracklet], offsets: Sequence[int]) -> Tensor:
    """Return (offsets, tracklets) int64 indexes: `tracklet[-offset]`, or the first detection of a shorter tracklet."""
    return torch.tensor(
        [[tracklet[-min(offset, len(tracklet))] for tracklet in tracklets] for offset in offsets], dtype=torch.long
    )
