"""Adapters from the `trackers` package to the `Tracker` interface."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import supervision
import trackers

from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.tracking.interface import DetectionsByFrame, DetectionTrack
from maskloop_models.tracking.matching import stack_boxes

BASELINE_TRACKER_CLASS_NAMES = {
    "SORT (trackers)": "SORTTracker",
    "ByteTrack": "ByteTrackTracker",
    "OC-SORT": "OCSORTTracker",
    "BoT-SORT": "BoTSORTTracker",
}


@dataclass(frozen=True)
class BaselineTracker:
    name: str
    frame_rate: float

    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback = ignore_progress
    ) -> list[DetectionTrack]:
        tracker = getattr(trackers, BASELINE_TRACKER_CLASS_NAMES[self.name])(frame_rate=self.frame_rate)
        tracks: dict[int, DetectionTrack] = defaultdict(list)
        for frame, frame_detections in detections.items():
            tracker_input = supervision.Detections(
                stack_boxes(frame_detections),
                confidence=np.array([detection.score for detection in frame_detections]),
                data={"index": np.arange(len(frame_detections))},
            )
            # Only BoT-SORT needs the BGR pixels, for camera motion compensation.
            pixels = (
                np.ascontiguousarray(frame_source.read_frame(frame)[..., ::-1]) if self.name == "BoT-SORT" else None
            )
            if len(tracked := tracker.update(tracker_input, pixels)):
                for track_id, index in zip(tracked.tracker_id, tracked.data["index"], strict=True):
                    if track_id >= 0:
                        tracks[track_id].append(frame_detections[index])
        return list(tracks.values())
