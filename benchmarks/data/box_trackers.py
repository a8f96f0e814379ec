"""Scores the `trackers` package with its default settings on MOT17-09, for which TrackEval's scores are known."""

from collections import defaultdict

import numpy as np
import supervision
import trackers

from harness.data_directory import DATA_DIRECTORY
from maskloop.api import Box, Label, read_labels, score_labels


def score_box_trackers() -> None:
    truth, by_frame = read_labels(DATA_DIRECTORY / "mot/MOT17-09/gt/gt.txt"), defaultdict(list)
    for label in read_labels(DATA_DIRECTORY / "mot/MOT17-09/det/det.txt").labels:
        by_frame[label.frame].append(label)
    for name in ("SORTTracker", "ByteTrackTracker", "OCSORTTracker", "BoTSORTTracker"):
        tracker, results = getattr(trackers, name)(), []
        for frame, detections in sorted(by_frame.items()):
            boxes, scores = (
                np.array([detection.box for detection in detections]),
                np.array([detection.score for detection in detections]),
            )
            tracked = tracker.update(supervision.Detections(boxes, confidence=scores))
            pairs = zip(tracked.tracker_id.tolist(), tracked.xyxy.tolist(), strict=True) if len(tracked) else ()
            results += [Label(frame, "pedestrian", track, Box(*box)) for track, box in pairs if track >= 0]
        metrics = score_labels(truth, results)["pedestrian"].scores()
        print(f"{name:17}", *(f"{key} {metrics[key]:.1f}" for key in ("MOTA", "IDF1", "HOTA")), f"IDS {metrics['IDS']}")
