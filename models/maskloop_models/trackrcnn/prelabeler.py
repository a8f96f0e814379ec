"""The `Prelabeler` implementation for a trained TrackR-CNN."""

import math
from collections.abc import Generator, Sequence, Set

import torch
from torch import Tensor

from maskloop.active_learning.uncertainty import UncertaintyEstimate
from maskloop.boxes import Box
from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback
from maskloop_models.prelabeling.interface import MaskProposal, resolve_proposal_overlaps
from maskloop_models.prelabeling.labeled_clips import LabeledClip
from maskloop_models.runtime.executor import InferenceExecutor, set_thread_count
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame, DetectionTrack, Tracker
from maskloop_models.tracking.trackers.hungarian import HungarianTracker, filter_by_class_threshold
from maskloop_models.trackrcnn.config import WINDOW_FRAME_COUNT
from maskloop_models.trackrcnn.frozen_stages import FrozenStages
from maskloop_models.trackrcnn.network import FrameDetections, TrackRcnn
from maskloop_models.trackrcnn.transforms import FrameTransform

_MIN_MASK_AREA = 10
_MIN_UNCERTAINTY = 0.1  # The masks are coarse, so none counts as confident before review.


class TrackRcnnPrelabeler:
    def __init__(
        self,
        network: TrackRcnn,
        executor: InferenceExecutor,
        tracker: Tracker | None = None,
        frozen_stages: FrozenStages | None = None,
    ) -> None:
        """Wrap `network`.

        `tracker` defaults to the configured `HungarianTracker`, and `frozen_stages` may hold cached features.
        """
        self.network, self.executor, self.tracker = network.to(executor.device).eval(), executor, tracker
        self._frozen_stages = frozen_stages or FrozenStages(network.backbone.body, executor)

    def detect_objects(self, frame_source: FrameSource, frames: Sequence[int]) -> Generator[list[DetectedObject]]:
        set_thread_count()
        for start in range(0, len(frames), WINDOW_FRAME_COUNT):
            yield from self._detect_window(frame_source, frames[start : start + WINDOW_FRAME_COUNT])

    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback
    ) -> list[DetectionTrack]:
        config = self.network.config
        tracker = self.tracker or HungarianTracker(config.mechanism, config.thresholds)
        return tracker.associate_detections(
            filter_by_class_threshold(detections, config.thresholds), frame_source, progress
        )

    def segment_tracks(
        self, tracks: Sequence[DetectionTrack], frame_source: FrameSource, frames: Set[int], progress: ProgressCallback
    ) -> list[list[MaskProposal]]:
        proposals = [
            [create_proposal(detection) for detection in track if detection.frame in frames] for track in tracks
        ]
        visible_masks = resolve_proposal_overlaps(proposal for track in proposals for proposal in track)
        return [[proposal for proposal in track if visible_masks[proposal.detection].area] for track in proposals]

    def segment_ground_truth_boxes(self, clip: LabeledClip) -> dict[int, list[MaskProposal]]:
        """Return masks by track ID for the tight boxes of `clip`'s ground truth: the paper's given-box baseline."""
        classes, tracks = self.network.config.classes, dict[int, list[MaskProposal]]()
        for start in range(0, len(clip.frames), WINDOW_FRAME_COUNT):
            frames = clip.frames[start : start + WINDOW_FRAME_COUNT]
            frame_annotations = [clip.masks.get(frame, ()) for frame in frames]
            fixed_boxes = [
                (
                    torch.tensor([annotation.mask.bounds() for annotation in annotations]).view(-1, 4),
                    torch.tensor(
                        [classes.index(annotation.class_name) + 1 for annotation in annotations], dtype=torch.long
                    ),
                )
                for annotations in frame_annotations
            ]
            for annotations, detections in zip(
                frame_annotations, self._detect_window(clip.frame_source, frames, fixed_boxes), strict=True
            ):
                for annotation, detection in zip(annotations, detections, strict=True):
                    # All scores are equal, so the box with the lowest bottom edge, the nearest object, wins overlaps.
                    tracks.setdefault(annotation.track_id, []).append(
                        create_proposal(detection)._replace(score=detection.box.y1)
                    )
        return tracks

    def _detect_window(
        self, frame_source: FrameSource, frames: Sequence[int], fixed_boxes: list[tuple[Tensor, Tensor]] | None = None
    ) -> list[list[DetectedObject]]:
        device, dtype = self.executor.device, self.executor.dtype
        transform = FrameTransform.from_frame_source(frame_source, self.network.config.preset.longer_side)
        fixed_boxes = fixed_boxes and [
            ((boxes * transform.scale_factors).to(device), labels.to(device)) for boxes, labels in fixed_boxes
        ]
        stages = self._frozen_stages(transform, frames)
        with torch.no_grad(), torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            predictions = self.network.predict_instances(stages, transform.shape, fixed_boxes)
        detections = [self._decode_detections(transform, *pair) for pair in zip(frames, predictions, strict=True)]
        if fixed_boxes:
            return detections
        return [
            [detection for detection in frame_detections if detection.mask and detection.mask.area > _MIN_MASK_AREA]
            for frame_detections in detections
        ]

    def _decode_detections(
        self, transform: FrameTransform, frame: int, predictions: FrameDetections
    ) -> list[DetectedObject]:
        classes = self.network.config.classes
        boxes = [Box(*box) for box in (predictions.boxes.cpu() / transform.scale_factors).tolist()]
        fields = (
            boxes,
            predictions.scores.tolist(),
            predictions.labels.tolist(),
            predictions.mask_logits.cpu(),
            predictions.embeddings.cpu().numpy(),
        )
        return [
            DetectedObject(frame, box, score, classes[label - 1], transform.to_frame_mask(logits, box), embedding)
            for box, score, label, logits, embedding in zip(*fields, strict=True)
        ]


def create_proposal(detection: DetectedObject) -> MaskProposal:
    """Wrap `detection` in a proposal scored by its log odds, so that the more confident mask wins overlaps."""
    assert detection.mask is not None
    error_probability = max(1 - detection.score, 1e-6)
    uncertainty = UncertaintyEstimate(
        max(error_probability, _MIN_UNCERTAINTY),
        "unsure detection" if error_probability > _MIN_UNCERTAINTY else "not checked yet",
    )
    return MaskProposal(detection, detection.mask, uncertainty, math.log(detection.score / error_probability))
