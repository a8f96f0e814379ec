"""The zero-shot pre-labeler: a pretrained detector, a tracker and the mask engine."""

from bisect import bisect_left
from collections.abc import Generator, Iterator, Sequence, Set
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback
from maskloop_models.detection.detector import ObjectDetector
from maskloop_models.prelabeling.deduplication import merge_duplicate_tracks, suppress_duplicate_masks
from maskloop_models.prelabeling.interface import MaskProposal
from maskloop_models.segmentation.engine import MaskEngine
from maskloop_models.segmentation.interface import MaskPrediction, TrackInput
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame, DetectionTrack, Tracker
from maskloop_models.tracking.postprocessing import interpolate_gaps
from maskloop_models.tracking.trackers.motion import MotionTracker

_HIGH_SCORE = 0.8  # Thresholds on a detection's score.
_LOW_SCORE = 0.3
_MIN_HIGH_SCORE_COUNT = 2  # A track with fewer high-score detections is dropped.
_MAX_INTERPOLATED_GAP = 6
_EXTRAPOLATED_FRAMES = 2  # Frames beyond each end of a track that are also segmented.
_MIN_BOX_SIDE = 3
_BATCH_SIZE = 100  # Boxes per batch. Their features stay in the engine's cache between the two passes.
_MEMORY_INTERVAL = 10  # Each group of this many boxes gives at most one memory mask.
_MEMORY_CANDIDATE_COUNT = 4  # Boxes per group that are segmented without memory.
_MAX_MEMORY_UNCERTAINTY = 0.1  # The best candidate becomes memory if it is below this.
_MAX_UNCERTAINTY = 0.6  # The limit for a mask whose detection has a low score.


@dataclass(frozen=True)
class ZeroShotPrelabeler:
    detector: ObjectDetector
    engine: MaskEngine
    tracker: Tracker | None = None

    def detect_objects(self, frame_source: FrameSource, frames: Sequence[int]) -> Generator[list[DetectedObject]]:
        return self.detector.detect_objects(frame_source, frames)

    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback
    ) -> list[DetectionTrack]:
        """Return tracks with interpolated gaps and extrapolated ends, which `segment_tracks` accepts or rejects."""
        frames, tracks = list(detections), []
        for track in (self.tracker or MotionTracker()).associate_detections(detections, frame_source, progress):
            if sum(detection.score >= _HIGH_SCORE for detection in track) >= min(_MIN_HIGH_SCORE_COUNT, len(frames)):
                valid_indexes = [index for index, detection in enumerate(track) if detection.score >= _LOW_SCORE]
                interpolated = interpolate_gaps(
                    track[valid_indexes[0] : valid_indexes[-1] + 1], frames, _MAX_INTERPOLATED_GAP
                )
                before, after = (
                    _extrapolate_track(interpolated, frames, frame_source, direction) for direction in (-1, 1)
                )
                tracks.append([*list(before)[::-1], *interpolated, *after])
        return tracks

    def segment_tracks(
        self, tracks: Sequence[DetectionTrack], frame_source: FrameSource, frames: Set[int], progress: ProgressCallback
    ) -> list[list[MaskProposal]]:
        completed, total = 0, sum(detection.frame in frames for track in tracks for detection in track)
        proposals: list[list[MaskProposal]] = []
        for track in tracks:
            proposals.append([])
            detection_by_frame = {detection.frame: detection for detection in track}
            with closing(self._predict_track_masks(track, frame_source, frames)) as predictions:
                for prediction in predictions:
                    progress("Making masks", completed := completed + bool(prediction), total)
                    if prediction and _is_prediction_accepted(
                        detection := detection_by_frame[prediction.frame], prediction
                    ):
                        proposals[-1].append(
                            MaskProposal(detection, prediction.mask, prediction.uncertainty, 0, prediction.score_map)
                        )
        return suppress_duplicate_masks(merge_duplicate_tracks(proposals))

    def _predict_track_masks(
        self, track: DetectionTrack, frame_source: FrameSource, frames: Set[int]
    ) -> Generator[MaskPrediction | None]:
        """Segment the highest-scoring boxes without memory, then all boxes with the most confident masks as memory.

        Yield None for each step of the first pass.
        """
        boxes = {detection.frame: detection.box for detection in track}
        box_only_input = TrackInput(frame_source, boxes, {}, boxes.keys())
        requested_indexes = [index for index, detection in enumerate(track) if detection.frame in frames]
        memory: dict[int, Mask] = {}
        visited_groups: set[int] = set()
        for batch_start in range(0, len(requested_indexes), _BATCH_SIZE):
            batch_indexes = requested_indexes[batch_start : batch_start + _BATCH_SIZE]
            for group in sorted(
                set(range(max(0, batch_indexes[0] // _MEMORY_INTERVAL - 1), batch_indexes[-1] // _MEMORY_INTERVAL + 2))
                - visited_groups
            ):
                visited_groups.add(group)
                confident_detections = [
                    detection
                    for detection in track[group * _MEMORY_INTERVAL :][:_MEMORY_INTERVAL]
                    if detection.score >= _HIGH_SCORE and not detection.is_interpolated
                ]
                candidate_frames = [
                    detection.frame
                    for detection in sorted(confident_detections, key=lambda detection: -detection.score)[
                        :_MEMORY_CANDIDATE_COUNT
                    ]
                ]
                best_prediction = min(
                    self.engine.predict_masks(box_only_input, candidate_frames, None),
                    key=lambda prediction: prediction.uncertainty.probability,
                    default=None,
                )
                if best_prediction and best_prediction.uncertainty.probability < _MAX_MEMORY_UNCERTAINTY:
                    memory[best_prediction.frame] = best_prediction.mask
                yield None
            input_with_memory = replace(box_only_input, manual_masks=dict(memory))
            yield from self.engine.predict_masks(
                input_with_memory, [track[index].frame for index in batch_indexes], None
            )


def _extrapolate_track(
    track: DetectionTrack, frames: Sequence[int], frame_source: FrameSource, direction: int
) -> Iterator[DetectedObject]:
    """Yield constant-velocity boxes after (`direction` 1) or before (-1) `track`.

    Detectors miss an object while it enters, exits or emerges from an occlusion.
    """
    endpoint, reference = (track[-1], track[-3:][0]) if direction > 0 else (track[0], track[:3][-1])
    frame_index = bisect_left(frames, endpoint.frame)
    velocity = np.subtract(endpoint.box, reference.box) / max(
        1, abs(frame_index - bisect_left(frames, reference.frame))
    )
    for offset in range(1, _EXTRAPOLATED_FRAMES + 1):
        box = Box(*(endpoint.box + offset * velocity).tolist()).clip(frame_source.height, frame_source.width)
        if not 0 <= frame_index + direction * offset < len(frames) or min(box.width, box.height) < _MIN_BOX_SIDE:
            return
        yield DetectedObject(
            frames[frame_index + direction * offset], box, 0.0, endpoint.class_name, is_interpolated=True
        )


def _is_prediction_accepted(detection: DetectedObject, prediction: MaskPrediction) -> bool:
    """Return whether to keep `prediction`. A higher `detection.score` allows a higher mask uncertainty."""
    max_uncertainty = _MAX_UNCERTAINTY if detection.is_interpolated else max(_MAX_UNCERTAINTY, detection.score**4)
    return prediction.mask.area > 0 and prediction.uncertainty.probability < max_uncertainty
