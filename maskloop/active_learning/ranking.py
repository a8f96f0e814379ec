"""Ranks generated masks for review, and recommends frames to annotate."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

_CORRECTION_RADIUS = 10  # The distance in frames within which one correction is likely to improve other masks.
_MIN_WEIGHT = 0.4
_NEAR_DUPLICATE_RADIUS = 3  # Masks of one track within this many frames are near duplicates.
_LOOKAHEAD_COUNT = 50
_BASE_FRAME_WEIGHT = 0.3  # The weight of a frame whose uncertainty is 0.


def rank_review_queue(track_ids: ArrayLike, frames: ArrayLike, uncertainties: ArrayLike) -> Iterator[int]:
    """Yield mask indices by descending priority. `track_ids`, `frames` and `uncertainties` have shape (N,).

    A mask's priority is its uncertainty, discounted by its proximity to a more uncertain mask of the same track.
    """
    # Map (track, frame) to one axis, on which different tracks are far apart.
    positions = (np.asarray(track_ids, np.int64) << 32) + np.asarray(frames, np.int64)
    position_order = np.argsort(positions)
    positions, uncertainty = positions[position_order], np.asarray(uncertainties, float)[position_order]
    distance = np.full(len(positions), _CORRECTION_RADIUS)
    for offset in range(1, min(_CORRECTION_RADIUS, len(positions))):
        gap, is_later_more_uncertain = (
            positions[offset:] - positions[:-offset],
            uncertainty[offset:] > uncertainty[:-offset],
        )
        distance[:-offset] = np.minimum(distance[:-offset], np.where(is_later_more_uncertain, gap, _CORRECTION_RADIUS))
        distance[offset:] = np.minimum(distance[offset:], np.where(is_later_more_uncertain, _CORRECTION_RADIUS, gap))
    priority = uncertainty * (_MIN_WEIGHT + (1 - _MIN_WEIGHT) * distance / _CORRECTION_RADIUS)
    priority_order = np.argsort(-priority, kind="stable")
    pending = deque(zip(positions[priority_order].tolist(), position_order[priority_order].tolist(), strict=True))
    previous_position = -_CORRECTION_RADIUS
    while pending:
        distant_indices = (
            index
            for index in range(min(_LOOKAHEAD_COUNT, len(pending)))
            if abs(pending[index][0] - previous_position) > _NEAR_DUPLICATE_RADIUS
        )
        queue_index = next(distant_indices, 0)
        previous_position, mask_index = pending[queue_index]
        del pending[queue_index]
        yield mask_index


def compute_candidate_count(item_count: int) -> int:
    """Return how many of the most uncertain masks must be ranked to obtain the first `item_count` queue items.

    The bound holds because a mask lowers the priority only of masks within `_CORRECTION_RADIUS` frames.
    """
    return (2 * _CORRECTION_RADIUS + 1) * (item_count + _LOOKAHEAD_COUNT)


def recommend_keyframes(frames: list[int], uncertainties: list[float]) -> list[int]:
    """Return up to two of a new track's `frames`: the first and third quartiles, weighted by `uncertainties`."""
    cumulative_weights = np.cumsum(np.asarray(uncertainties) + _BASE_FRAME_WEIGHT)
    return sorted(
        {
            frames[index]
            for index in np.searchsorted(
                cumulative_weights, [cumulative_weights[-1] / 4, 3 * cumulative_weights[-1] / 4]
            )
        }
    )
