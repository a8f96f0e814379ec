"""Label maps: images in which each pixel is the id of its object, and 0 is background."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskloop.errors import InputError, format_name_list
from maskloop.masks.mask import Mask
from maskloop.masks.rle_batch import Int64Array, RunIntervals

LabelMap = NDArray[np.unsignedinteger[Any]]


def split_label_map(label_map: LabelMap, row_starts: NDArray[np.intp], height: int) -> dict[int, Mask]:
    """Return the mask of each nonzero id in `label_map`, shape (R, width), in one pass over its pixels.

    Row `i` represents the image rows from `row_starts[i]` up to the next start, or up to `height` for the last row.
    """
    width, native_map = (
        label_map.shape[1],
        label_map.view(label_map.dtype.newbyteorder("=")),
    )  # Equality tests need no byte swap.
    y, x = np.divmod(np.flatnonzero(native_map[1:] != native_map[:-1]), width)
    changed_columns = np.flatnonzero(native_map[0, 1:] != native_map[-1, :-1]) + 1
    x, y = np.divmod(
        np.sort(np.concatenate([[0], x * len(label_map) + y + 1, changed_columns * len(label_map)])), len(label_map)
    )
    starts, values = x * height + row_starts[y], label_map[y, x].astype(native_map.dtype)
    order = np.argsort(values, kind="stable")
    edges = np.stack([starts, np.append(starts[1:], height * width)], axis=1)[order]
    object_ids, first_indices = np.unique(values[order], return_index=True)
    return {
        object_id: Mask.from_edges(height, width, object_edges.ravel())
        for object_id, object_edges in zip(object_ids.tolist(), np.split(edges, first_indices[1:]), strict=True)
        if object_id
    }


def encode_label_map_runs(masks: Mapping[int, Mask], pixel_count: int) -> tuple[Int64Array, Int64Array]:
    """Return the column-major start offset and the id, both int64 of shape (N,), of each run in the label map.

    `masks` maps object ids to disjoint masks of `pixel_count` pixels each. Background runs have the id 0.
    """
    intervals = RunIntervals.from_masks(list(masks.values()), np.zeros(len(masks), np.int64))
    if not intervals.are_disjoint():
        raise InputError(
            f"Two masks of one frame share pixels; the frame has the ids {format_name_list(list(map(str, masks)))}"
        )
    starts, ids = np.zeros((2, 2 * len(intervals.starts) + 1), np.int64)
    starts[1::2], starts[2::2], ids[1::2] = (
        intervals.starts,
        intervals.ends,
        np.array(list(masks), np.int64)[intervals.mask_indices],
    )
    is_nonempty = starts < np.append(starts[1:], pixel_count)
    return starts[is_nonempty], ids[is_nonempty]
