"""CLEAR, HOTA and identity metrics of tracked masks or boxes against ground truth."""

from maskloop.metrics.accumulator import (
    MatchingRule,
    MetricAccumulator,
    MetricScores,
    TrackingError,
    TrackingErrorKind,
    accumulate_metrics,
    combine,
)
from maskloop.metrics.frame_selection import FrameSelection
from maskloop.metrics.pairing import score_labels

__all__ = [
    "FrameSelection",
    "MatchingRule",
    "MetricAccumulator",
    "MetricScores",
    "TrackingError",
    "TrackingErrorKind",
    "accumulate_metrics",
    "combine",
    "score_labels",
]
