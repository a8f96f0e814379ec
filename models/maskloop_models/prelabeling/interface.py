"""The `Prelabeler` protocol and its output type."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence, Set
from typing import NamedTuple, Protocol

from maskloop.active_learning.uncertainty import UncertaintyEstimate
from maskloop.masks.mask import Mask
from maskloop.masks.overlaps import MaskLayer, resolve_overlaps
from maskloop.masks.score_map import ScoreMap
from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame, DetectionTrack


class MaskProposal(NamedTuple):
    detection: DetectedObject
    mask: Mask  # Before overlap resolution.
    uncertainty: UncertaintyEstimate
    score: float = 0.0  # `score` and `score_map` resolve overlaps, as in `MaskLayer`.
    score_map: ScoreMap | None = None


class Prelabeler(Protocol):
    def detect_objects(self, frame_source: FrameSource, frames: Sequence[int]) -> Generator[list[DetectedObject]]:
        """Yield the detections of each of `frames` in order."""
        ...

    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback
    ) -> list[DetectionTrack]:
        """Associate `detections` into tracks and return those that pass the pre-labeler's filters."""
        ...

    def segment_tracks(
        self, tracks: Sequence[DetectionTrack], frame_source: FrameSource, frames: Set[int], progress: ProgressCallback
    ) -> list[list[MaskProposal]]:
        """Return for each of `tracks` its masks in frame order, for those of `frames` in which it is visible."""
        ...


def resolve_proposal_overlaps(proposals: Iterable[MaskProposal]) -> dict[DetectedObject, Mask]:
    """Return the visible part of each proposal's mask after its frame's overlaps are resolved."""
    proposals_by_frame = defaultdict(list)
    for proposal in proposals:
        proposals_by_frame[proposal.detection.frame].append(proposal)
    visible_masks: dict[DetectedObject, Mask] = {}
    for frame_proposals in proposals_by_frame.values():
        masks, _ = resolve_overlaps(
            [
                MaskLayer(proposal.mask, False, score=proposal.score, score_map=proposal.score_map)
                for proposal in frame_proposals
            ]
        )
        visible_masks |= {proposal.detection: mask for proposal, mask in zip(frame_proposals, masks, strict=True)}
    return visible_masks
