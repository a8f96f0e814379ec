"""Run-length encoded masks, whose operations take time proportional to the object's size and not the frame's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco

from maskloop.boxes import Box, PixelRect
from maskloop.errors import InputError

MaskPixels = NDArray[np.bool_]
RunLengths = NDArray[np.int64]

# pycocotools shifts 32-bit integers, so it misreads a run of more than six 5-bit groups.
MAX_GROUPS_PER_RUN = 6
MAX_PIXELS = 8192 * 8192
_RUN_PATTERN = re.compile("[P-o]*[0-O]")


@dataclass(frozen=True, slots=True)
class Mask:
    """A binary mask of a whole frame, stored as COCO's compressed run-length string.

    Runs are in column-major order and start with background, so the rows 011 and 010 are `Mask(2, 3, "231")`.
    """

    height: int
    width: int
    rle: str

    @classmethod
    def parse(cls, height: int, width: int, rle: str) -> "Mask":
        """Validate the untrusted string `rle`, and return its mask in the canonical encoding."""
        runs = _validate_runs(_decode_runs(rle), height, width)
        return cls(height, width, rle) if runs[1:].all() else cls.from_edges(height, width, np.cumsum(runs)[:-1])

    @classmethod
    def from_runs(cls, height: int, width: int, runs: Sequence[int]) -> "Mask":
        """Validate the untrusted run lengths `runs`, and return their mask in the canonical encoding."""
        validate_frame_size(height, width)
        clipped = np.array([min(max(run, -1), height * width + 1) for run in runs], np.int64)
        return cls.from_edges(height, width, np.cumsum(_validate_runs(clipped, height, width))[:-1])

    @classmethod
    def create_empty(cls, height: int, width: int) -> "Mask":
        return cls.from_edges(height, width, np.empty(0, np.int64))

    @classmethod
    def from_pixels(cls, pixels: MaskPixels) -> "Mask":
        """Encode `pixels`, a bool array of shape (height, width)."""
        height, width = pixels.shape
        return cls.from_crop(pixels, PixelRect(0, 0, width, height), height, width)

    @classmethod
    def from_crop(cls, pixels: MaskPixels, window: PixelRect, height: int, width: int) -> "Mask":
        """Encode `pixels`, bool of shape (window.height, window.width), at `window`, clipped to the frame."""
        clipped_window = window.intersect(PixelRect(0, 0, width, height))
        if not clipped_window.width or not clipped_window.height:
            return cls.create_empty(height, width)
        columns = np.zeros((clipped_window.width, clipped_window.height + 2), bool)
        columns[:, 1:-1] = pixels[clipped_window.get_slices_in(window)].T
        x, y = np.divmod(np.flatnonzero(columns[:, 1:] != columns[:, :-1]), clipped_window.height + 1)
        return cls.from_edges(height, width, (x + clipped_window.x0) * height + y + clipped_window.y0)

    @classmethod
    def from_box(cls, box: Box, height: int, width: int) -> "Mask":
        window = PixelRect(*map(round, box.clip(height, width)))
        return cls.from_crop(np.ones((window.height, window.width), bool), window, height, width)

    @classmethod
    def from_edges(cls, height: int, width: int, edges: RunLengths) -> "Mask":
        """Encode `edges`, shape (N,), the column-major offsets at which the value toggles. Equal offsets cancel."""
        if (edges[1:] <= edges[:-1]).any():
            positions, toggle_counts = np.unique(edges, return_counts=True)
            edges = positions[toggle_counts % 2 == 1]
        runs = _compute_differences(np.append(edges[edges < height * width], height * width), 0)
        return cls(height, width, _encode_runs(runs.tolist()))

    def to_coco(self) -> dict[str, Any]:
        return {"size": [self.height, self.width], "counts": self.rle}

    def decode_runs(self) -> RunLengths:
        """Return the alternating background and foreground run lengths in pixels, int64 of shape (N,)."""
        return _decode_runs(self.rle)

    @property
    def is_empty(self) -> bool:
        """Whether the mask has no foreground pixels, in which case its canonical string has a single run."""
        return len(self.rle) <= MAX_GROUPS_PER_RUN and len(self.decode_runs()) == 1

    @property
    def area(self) -> int:
        return int(coco.area(self.to_coco()))

    def bounds(self) -> PixelRect:
        """Return the bounding rectangle of the foreground, which has zero size if the mask is empty."""
        x, y, width, height = map(int, coco.toBbox(self.to_coco()))
        return PixelRect(x, y, x + width, y + height)

    def pixels(self) -> MaskPixels:
        """Return the mask as a bool array of shape (height, width)."""
        return self.crop(PixelRect(0, 0, self.width, self.height))

    def crop(self, window: PixelRect) -> MaskPixels:
        """Return the pixels in `window`, bool of shape (window.height, window.width), False outside the frame."""
        result = np.zeros((window.height, window.width), bool)
        clipped_window = window.intersect(PixelRect(0, 0, self.width, self.height))
        if clipped_window.width and clipped_window.height:
            ends = np.cumsum(_decode_runs(self.rle)).clip(
                clipped_window.x0 * self.height, clipped_window.x1 * self.height
            )
            column_pixels = np.repeat(
                np.arange(len(ends)) % 2 == 1, _compute_differences(ends, clipped_window.x0 * self.height)
            )
            result[clipped_window.get_slices_in(window)] = column_pixels.reshape(-1, self.height)[
                :, clipped_window.y0 : clipped_window.y1
            ].T
        return result

    def __invert__(self) -> "Mask":
        """Re-encode only the first four runs. Later runs are stored as differences, which inversion does not change."""
        leading_runs = [run[0] for run in islice(_RUN_PATTERN.finditer(self.rle), 4)]
        runs = list(map(_decode_run_value, leading_runs))
        runs[3:] = [difference + runs[1] for difference in runs[3:]]
        rle = _encode_runs([0, *runs] if runs[0] else runs[1:]) + self.rle[sum(map(len, leading_runs)) :]
        return Mask(self.height, self.width, rle)

    def __and__(self, other: "Mask") -> "Mask":
        return _merge_masks([self, other], intersect=True)

    def __or__(self, other: "Mask") -> "Mask":
        return compute_union([self, other])

    def __sub__(self, other: "Mask") -> "Mask":
        return self & ~other

    def iou(self, other: "Mask") -> float:
        """Return the intersection over union, which is 1 for two empty masks."""
        union_area = (self | other).area
        return (self & other).area / union_area if union_area else 1.0


def compute_union(masks: Sequence[Mask]) -> Mask:
    return masks[0] if len(masks) == 1 else _merge_masks(masks, intersect=False)


def are_disjoint(masks: Sequence[Mask]) -> bool:
    return len(masks) < 2 or not np.triu(compute_iou_matrix(masks, masks), 1).any()


def compute_iou_matrix(
    rows: Sequence[Mask], columns: Sequence[Mask], *, normalize_by_row_area: bool = False
) -> NDArray[np.float64]:
    """Return the IoU of every pair of masks, float64 of shape (len(rows), len(columns)).

    With `normalize_by_row_area`, each intersection is divided by the area of the row's mask instead of the union.
    """
    if not rows or not columns:
        return np.zeros((len(rows), len(columns)))
    return np.asarray(
        coco.iou(
            [mask.to_coco() for mask in rows],
            [mask.to_coco() for mask in columns],
            [normalize_by_row_area] * len(columns),
        )
    )


def validate_frame_size(height: int, width: int) -> None:
    if height < 1 or width < 1 or height * width > MAX_PIXELS:
        raise InputError(f"the size is {width}x{height}, but a frame has 1 to {MAX_PIXELS:,} pixels")


def _validate_runs(runs: RunLengths, height: int, width: int) -> RunLengths:
    validate_frame_size(height, width)
    if (runs < 0).any() or runs.sum() != height * width:
        raise InputError(f"the mask's runs do not add up to {width}x{height} pixels")
    return runs


def _merge_masks(masks: Sequence[Mask], *, intersect: bool) -> Mask:
    merged = coco.merge([mask.to_coco() for mask in masks], intersect=intersect)
    return Mask(masks[0].height, masks[0].width, merged["counts"].decode())


def _compute_differences(ends: RunLengths, start: int) -> RunLengths:
    """Return `np.diff(ends, prepend=start)`, which is itself several times slower on short arrays."""
    differences = ends.copy()
    differences[1:] -= ends[:-1]
    differences[0] -= start
    return differences


def _encode_runs(runs: list[int]) -> str:
    return str(coco.frPyObjects({"size": [1, 1], "counts": runs}, 1, 1)["counts"], "ascii")


def _decode_run_value(groups: str) -> int:
    """Decode the 5-bit `groups` of one stored value, which is a run length or a signed difference."""
    value = sum((ord(group) - 48 & 31) << 5 * index for index, group in enumerate(groups))
    return value - (ord(groups[-1]) - 48 >> 4 << 5 * len(groups))


def _decode_runs(rle: str) -> RunLengths:
    """Validate `rle`, and return its run lengths, int64 of shape (N,).

    pycocotools decodes only to whole frames, and does not validate its input.
    """
    groups = np.frombuffer(rle.encode(errors="replace"), np.uint8).astype(np.int64) - 48
    if not len(groups) or groups.min() < 0 or groups.max() > 63 or groups[-1] & 32:
        raise InputError("the mask is not a run-length string")
    last_indices = np.flatnonzero(groups < 32)
    group_counts = _compute_differences(last_indices, -1)
    if group_counts.max() > MAX_GROUPS_PER_RUN:
        raise InputError("the mask holds a run that is longer than any frame")
    first_indices = last_indices - group_counts + 1
    runs: RunLengths = np.add.reduceat(
        (groups & 31) << 5 * (np.arange(len(groups)) - np.repeat(first_indices, group_counts)), first_indices
    )
    runs -= (groups[last_indices] >> 4) << 5 * group_counts
    # From the fourth run on, the string stores `runs[i] - runs[i - 2]`.
    runs[1::2] = np.cumsum(runs[1::2])
    runs[2::2] = np.cumsum(runs[2::2])
    return runs
