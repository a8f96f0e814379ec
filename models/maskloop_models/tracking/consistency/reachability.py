"""Reachability: two detections can be one object only if a chain of overlapping boxes connects them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from maskloop_models.tracking.consistency.detection_sequence import DetectionSequence
from maskloop_models.tracking.matching import compute_box_iou

_MAX_LINK_FRAMES = 9  # Frames that one link of a chain may span.
_PADDING = np.array([-10, -10, 10, 10])
_MIN_IOU = 0.1


class ReachabilityIndex:
    """The paper's flood fill, precomputed for all windows of up to `horizon` frames.

    Detections are indexed across all clips. Bit k of row i is set if detection i is reachable from detection i - k.
    """

    def __init__(self, clips: Sequence[DetectionSequence], horizon: int) -> None:
        ancestors = [bits for clip in clips for bits in _compute_ancestor_bitsets(clip, horizon)]
        # The last byte is zero, and larger distances are clamped to it.
        width = max(ancestors).bit_length() // 8 + 2
        packed = bytearray().join(bits.to_bytes(width, "little") for bits in ancestors)
        self._bits = torch.frombuffer(packed, dtype=torch.uint8).view(-1, width)

    def get_reachability_mask(self, rows: Tensor, columns: Tensor) -> Tensor:
        """Return a (..., rows, columns) bool mask for the detection indexes `rows` and `columns`, in either order."""
        row_indexes, column_indexes = rows[..., :, None], columns[..., None, :]
        index_distances = (row_indexes - column_indexes).abs()
        byte = self._bits[
            torch.maximum(row_indexes, column_indexes), (index_distances // 8).clamp(max=self._bits.shape[1] - 1)
        ]
        return (byte >> index_distances % 8 & 1).bool()


def _compute_ancestor_bitsets(clip: DetectionSequence, horizon: int) -> list[int]:
    boxes, frame_offsets = clip.stabilized_boxes.numpy() + _PADDING, clip.frame_offsets
    ancestors: list[int] = []
    for frame_index in range(clip.frame_count):
        recent_start = frame_offsets[max(frame_index - _MAX_LINK_FRAMES, 0)]
        horizon_start = frame_offsets[max(frame_index - horizon, 0)]
        frame_start = frame_offsets[frame_index]
        overlaps = (
            compute_box_iou(boxes[frame_start : frame_offsets[frame_index + 1]], boxes[recent_start:frame_start])
            >= _MIN_IOU
        )
        for index, parents in enumerate(overlaps, frame_start):
            bits = 1
            for parent in (recent_start + np.flatnonzero(parents)).tolist():
                bits |= ancestors[parent] << index - parent
            ancestors.append(bits & (2 << index - horizon_start) - 1)
    return ancestors
