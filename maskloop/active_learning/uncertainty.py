"""Estimates of the probability that a generated mask needs a correction, each with its reason."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

UNCERTAINTY_THRESHOLD = 0.1
_MIN_REASON_LOG_ODDS = 1.0  # A penalty of at least these log odds replaces the estimate's reason.


class UncertaintyEstimate(NamedTuple):
    probability: float
    reason: str

    @classmethod
    def from_log_odds(cls, log_odds: float, reason: str) -> Self:
        return cls(1 / (1 + math.exp(-log_odds)), reason)

    @property
    def is_uncertain(self) -> bool:
        return self.probability >= UNCERTAINTY_THRESHOLD

    def add_log_odds(self, log_odds: float, reason: str) -> "UncertaintyEstimate":
        """Return the estimate raised by `log_odds`, with `reason` if the increase is large or crosses the threshold."""
        odds = self.probability * math.exp(log_odds)
        probability = odds / (odds + 1 - self.probability)
        crosses_threshold = probability >= UNCERTAINTY_THRESHOLD and not self.is_uncertain
        return UncertaintyEstimate(
            probability, reason if crosses_threshold or log_odds >= _MIN_REASON_LOG_ODDS else self.reason
        )


# A reference frame's mask is rarely wrong, but an error in it spreads to dozens of masks, so it is ranked first.
REFERENCE_FRAME_UNCERTAINTY = UncertaintyEstimate(0.999, "guides its track")


def apply_area_change_penalty(
    estimate: UncertaintyEstimate, fill_fraction: float, neighbor_fill_fractions: Sequence[float]
) -> UncertaintyEstimate:
    """Raise `estimate` if `fill_fraction` differs by more than 20% from each of `neighbor_fill_fractions`.

    A fill fraction is a mask's area divided by the area of its box.
    """
    if not fill_fraction or not neighbor_fill_fractions:
        return estimate
    relative_change = min(
        abs(fill_fraction - neighbor_fraction) / max(fill_fraction, neighbor_fraction)
        for neighbor_fraction in neighbor_fill_fractions
    )
    return estimate.add_log_odds(4 * max(0, relative_change - 0.2), "area jumps")


def apply_overlap_penalty(
    estimate: UncertaintyEstimate, occluded_fraction: float, overlapping_track_number: int
) -> UncertaintyEstimate:
    """Raise `estimate` for a mask that loses `occluded_fraction` (0 to 1) of its pixels to another track's mask."""
    return estimate.add_log_odds(
        0.7 * math.log1p(occluded_fraction / 0.03), format_overlap_reason(overlapping_track_number)
    )


def format_overlap_reason(overlapping_track_number: int) -> str:
    return f"contested with track {overlapping_track_number}"
