"""Decodes many masks at once into foreground intervals, which avoids a call and a decoding for each pair."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskloop.masks.mask import MAX_GROUPS_PER_RUN, MAX_PIXELS, Mask

Int64Array = NDArray[np.int64]

# With these, `bytes.translate` extracts each run's last group as a signed byte, faster than NumPy does.
_SIGN_EXTENSION_TABLE, _CONTINUATION_GROUPS = (
    bytes((group ^ 16) - 16 & 255 for group in range(256)),
    bytes(range(32, 256)),
)


class RunIntervals(NamedTuple):
    """The foreground intervals of many masks, as int64 arrays of shape (N,) that are sorted by `starts`.

    The offset of the pixel (x, y) in a frame is `(frame * width + x) * height + y`.
    """

    starts: Int64Array
    ends: Int64Array
    mask_indices: Int64Array  # The index of each interval's mask.

    @classmethod
    def from_masks(cls, masks: Sequence[Mask], frames: Int64Array) -> "RunIntervals":
        """Decode `masks`, which must have the same size. `frames`, shape (len(masks),), holds their frame numbers."""
        if not masks:
            return cls(*np.zeros((3, 0), np.int64))
        runs, first_run_indices = _decode_batch(*_concatenate_groups(masks))
        run_counts = np.diff(first_run_indices, append=len(runs))
        pixel_count, interval_counts = masks[0].height * masks[0].width, run_counts // 2
        mask_indices = np.arange(len(masks)).repeat(interval_counts)
        # The runs at odd indices of each mask are its foreground.
        run_indices = (
            2 * np.arange(len(mask_indices))
            + (first_run_indices + 1 - 2 * (interval_counts.cumsum() - interval_counts))[mask_indices]
        )
        ends = runs.cumsum()[run_indices] + ((frames - np.arange(len(masks))) * pixel_count)[mask_indices]
        starts = ends - runs[run_indices]
        order = starts.argsort(kind="stable")
        return cls(starts[order], ends[order], mask_indices[order])

    def are_disjoint(self) -> bool:
        return bool((self.starts[1:] >= self.ends[:-1]).all())

    def compute_areas(self, mask_count: int) -> NDArray[np.float64]:
        """Return the area of each mask in pixels, float64 of shape (mask_count,)."""
        return np.bincount(self.mask_indices, self.ends - self.starts, mask_count).astype(float)

    def compute_intersections(self, other: "RunIntervals") -> tuple[Int64Array, Int64Array, NDArray[np.float64]]:
        """Return the mask index in `self`, the mask index in `other` and the shared area of each overlapping pair.

        The three arrays have shape (P,), and areas are in pixels. The intervals of each operand must be disjoint.
        """
        first_indices = self.ends.searchsorted(other.starts, "right")
        overlap_counts = self.starts.searchsorted(other.ends) - first_indices
        other_indices = np.arange(len(overlap_counts)).repeat(overlap_counts)
        indices = (
            np.arange(len(other_indices)) + (first_indices - overlap_counts.cumsum() + overlap_counts)[other_indices]
        )
        lengths = np.minimum(self.ends[indices], other.ends[other_indices]) - np.maximum(
            self.starts[indices], other.starts[other_indices]
        )
        pair_keys = self.mask_indices[indices] << 32 | other.mask_indices[other_indices]
        change_indices = np.flatnonzero(
            np.diff(pair_keys, prepend=-1)
        )  # Skipping consecutive repeats shortens the sort.
        unique_keys, pair_indices = np.unique(pair_keys[change_indices], return_inverse=True)
        return (
            unique_keys >> 32,
            unique_keys & 0xFFFFFFFF,
            np.bincount(pair_indices, np.add.reduceat(lengths, change_indices)).astype(float),
        )


def deduplicate_sorted(sorted_values: Int64Array) -> Int64Array:
    """Return `np.unique(sorted_values)` for non-negative integers, shape (N,), without sorting them again."""
    return sorted_values[np.diff(sorted_values, prepend=-1) > 0]


def are_canonical(masks: Sequence[Mask]) -> bool:
    """Return whether `Mask.parse` would return each of `masks` unchanged."""
    groups, ends = _concatenate_groups(masks)
    if (
        len(groups) != ends[-1]
        or not np.diff(ends, prepend=0).all()
        or groups.max() > 63
        or groups[ends - 1].max() > 31
    ):
        return False
    if bytes([1]) * MAX_GROUPS_PER_RUN in (groups > 31).tobytes():
        return False
    runs, first_run_indices = _decode_batch(groups, ends)
    pixel_counts = [mask.height * mask.width for mask in masks]
    are_sizes_valid = (
        min(pixel_counts) > 0
        and max(pixel_counts) <= MAX_PIXELS
        and (np.add.reduceat(runs, first_run_indices) == pixel_counts).all()
    )
    runs[first_run_indices] += 1  # Only the first run may be empty.
    return bool(are_sizes_valid and runs.min() > 0)


def _concatenate_groups(masks: Sequence[Mask]) -> tuple[NDArray[np.uint8], Int64Array]:
    """Return the 6-bit groups of all strings, uint8 of shape (G,), and their end offsets, shape (len(masks),)."""
    strings = [mask.rle for mask in masks]
    groups = np.frombuffer("".join(strings).encode("ascii", "backslashreplace"), np.uint8) - np.uint8(48)
    return groups, np.cumsum(list(map(len, strings)))


def _decode_batch(groups: NDArray[np.uint8], ends: Int64Array) -> tuple[Int64Array, Int64Array]:
    """Return the concatenated run lengths, int64 of shape (R,), and each mask's first index into them, (M,)."""
    is_continuation = groups > 31
    runs = np.frombuffer(groups.tobytes().translate(_SIGN_EXTENSION_TABLE, _CONTINUATION_GROUPS), np.int8).astype(
        np.int64
    )
    # Few runs have several groups. Their lower groups are shifted in here, most significant first.
    lower_group_indices = np.flatnonzero(is_continuation)
    run_indices, pending = (
        lower_group_indices - np.arange(len(lower_group_indices)),
        np.flatnonzero(~is_continuation[lower_group_indices + 1]),
    )
    while len(pending):
        runs[run_indices[pending]] = runs[run_indices[pending]] << 5 | groups[lower_group_indices[pending]] & 31
        pending = pending[(pending > 0) & (run_indices[pending - 1] == run_indices[pending])] - 1
    first_run_indices = np.append(0, ends[:-1] - lower_group_indices.searchsorted(ends[:-1]))
    first_runs, runs[first_run_indices] = runs[first_run_indices], 0
    for parity in (0, 1):  # From the fourth run on, a string stores `runs[i] - runs[i - 2]`.
        differences = runs[parity::2]
        starts = deduplicate_sorted((first_run_indices + 1 - parity) // 2)
        if len(starts := starts[starts < len(differences)]):
            differences[starts[1:]] -= np.add.reduceat(differences, starts)[:-1]
            np.cumsum(differences, out=differences)
    runs[first_run_indices] = first_runs
    return runs, first_run_indices
