"""Removes duplicate masks of one object in different tracks."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from maskloop.masks.mask import Mask, compute_iou_matrix, compute_union
from maskloop_models.prelabeling.interface import MaskProposal
from maskloop_models.tracking.interface import DetectedObject

_OVERLAP_THRESHOLD = 0.5
_MIN_DUPLICATE_FRACTION = 0.6


def merge_duplicate_tracks(tracks: Sequence[Sequence[MaskProposal]]) -> list[list[MaskProposal]]:
    """Merge tracks whose masks overlap in most shared frames, as when a detector reports an object twice.

    The track that starts first receives the other's masks, and the other becomes an empty list.
    """
    kept_proposals: dict[int, dict[int, MaskProposal]] = defaultdict(
        dict
    )  # Keyed by frame number, then by track index.
    for index in sorted(
        (track_index for track_index, track in enumerate(tracks) if track),
        key=lambda track_index: tracks[track_index][0].detection.frame,
    ):
        shared_frame_counts, overlap_counts = Counter[int](), Counter[int]()
        for proposal in tracks[index]:
            masks_by_track = {
                track_index: other.mask
                for track_index, other in kept_proposals[proposal.detection.frame].items()
                if _is_same_class(proposal, other)
            }
            shared_frame_counts.update(masks_by_track.keys())
            ious = compute_iou_matrix([proposal.mask], list(masks_by_track.values()))[0]
            overlap_counts.update(
                track_index for track_index, iou in zip(masks_by_track, ious, strict=True) if iou > _OVERLAP_THRESHOLD
            )
        target_index = next(
            (
                track_index
                for track_index, count in overlap_counts.most_common()
                if count >= _MIN_DUPLICATE_FRACTION * shared_frame_counts[track_index]
            ),
            index,
        )
        for proposal in tracks[index]:
            frame_proposals = kept_proposals[proposal.detection.frame]
            frame_proposals[target_index] = min(
                frame_proposals.get(target_index, proposal), proposal, key=_get_confidence_rank
            )
    merged: list[list[MaskProposal]] = [[] for _ in tracks]
    for frame in sorted(kept_proposals):
        for index, proposal in kept_proposals[frame].items():
            merged[index].append(proposal)
    return merged


def suppress_duplicate_masks(tracks: Sequence[Sequence[MaskProposal]]) -> list[list[MaskProposal]]:
    """Drop masks mostly covered by more confident ones: an occluded object's box yields the occluder's mask."""
    kept_masks: dict[int, list[Mask]] = defaultdict(list)
    duplicates: set[DetectedObject] = set()
    for detection, mask, *_ in sorted((proposal for track in tracks for proposal in track), key=_get_confidence_rank):
        ious = compute_iou_matrix([mask], kept_masks[detection.frame])[0]
        overlapping_masks = [other for other, iou in zip(kept_masks[detection.frame], ious, strict=True) if iou]
        if overlapping_masks and (mask & compute_union(overlapping_masks)).area > _OVERLAP_THRESHOLD * mask.area:
            duplicates.add(detection)
        else:
            kept_masks[detection.frame].append(mask)
    return [[proposal for proposal in track if proposal.detection not in duplicates] for track in tracks]


def _get_confidence_rank(proposal: MaskProposal) -> tuple[bool, float]:
    """Return a sort key that orders detected boxes before interpolated ones, then by descending score."""
    return proposal.detection.is_interpolated, -proposal.detection.score


def _is_same_class(proposal: MaskProposal, other: MaskProposal) -> bool:
    return proposal.detection.class_name == other.detection.class_name
