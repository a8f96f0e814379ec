"""Removes the short tracklets that arise when a detector reports one object twice."""

from collections import Counter, defaultdict

import numpy as np

from maskloop_models.tracking.consistency.association_scorer import AssociationScorer, Tracklet
from maskloop_models.tracking.matching import FloatMatrix, compute_box_iou

_OVERLAP_IOU_THRESHOLD = 0.3


def remove_duplicate_tracklets(scorer: AssociationScorer, tracklets: list[Tracklet]) -> list[Tracklet]:
    """Return `tracklets` without those that mostly overlap one longer tracklet and match its appearance."""
    sequence = scorer.sequence
    all_frame_indexes, all_boxes = sequence.frame_indexes.numpy(), sequence.stabilized_boxes.numpy()
    kept_tracklets: list[Tracklet] = []
    # The box of each kept tracklet, interpolated in gaps, by frame index and then by tracklet index.
    boxes_by_frame: dict[int, dict[int, FloatMatrix]] = defaultdict(dict)
    for tracklet in sorted(tracklets, key=len, reverse=True):
        frame_indexes, boxes = all_frame_indexes[tracklet], all_boxes[tracklet]
        overlap_counts = Counter(
            index
            for frame_index, box in zip(frame_indexes.tolist(), boxes, strict=True)
            for index, iou in zip(
                boxes_by_frame[frame_index],
                compute_box_iou(box, list(boxes_by_frame[frame_index].values()))[0],
                strict=True,
            )
            if iou > _OVERLAP_IOU_THRESHOLD
        )
        overlapping_tracklets = [
            kept_tracklets[index] for index, count in overlap_counts.items() if count > len(tracklet) / 2
        ]
        if any(
            scorer.score_appearance(*(sequence.embeddings[indexes].mean(0)[None] for indexes in (tracklet, other))) >= 0
            for other in overlapping_tracklets
        ):
            continue
        frame_range = np.arange(frame_indexes[0], frame_indexes[-1] + 1)
        trajectory = np.column_stack([np.interp(frame_range, frame_indexes, coordinate) for coordinate in boxes.T])
        for frame_index, box in zip(frame_range.tolist(), trajectory, strict=True):
            boxes_by_frame[frame_index][len(kept_tracklets)] = box
        kept_tracklets.append(tracklet)
    return sorted(kept_tracklets)
