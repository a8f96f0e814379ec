"""Evaluates a tracker, and the pre-labeler's default tracker as its baseline, on manually verified tracks."""

from collections.abc import Sequence
from dataclasses import replace

from maskloop.labels import Label
from maskloop.media.frame_source import FrameSource
from maskloop.metrics import MetricAccumulator, accumulate_metrics
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.tracking.appearance import compute_color_histogram
from maskloop_models.tracking.interface import DetectionsByFrame, DetectionTrack, Tracker
from maskloop_models.tracking.postprocessing import postprocess_tracks
from maskloop_models.tracking.preprocessing import group_by_frame, select_matched_detections
from maskloop_models.tracking.trackers.motion import MotionTracker


class ColorMotionTracker:
    """The pre-labeler's `MotionTracker`, with the color histograms that `ObjectDetector` would have supplied."""

    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback = ignore_progress
    ) -> list[DetectionTrack]:
        with_histograms = dict(detections)
        for completed, (frame, frame_detections) in enumerate(detections.items()):
            progress("Linking by motion", completed, len(detections))
            if frame_detections:
                pixels = frame_source.read_frame(frame)
                with_histograms[frame] = [
                    replace(detection, embedding=compute_color_histogram(pixels, detection.box))
                    for detection in frame_detections
                ]
        return MotionTracker().associate_detections(with_histograms, frame_source)


def evaluate_tracker(
    tracker: Tracker,
    detections: DetectionsByFrame,
    ground_truth: Sequence[DetectionTrack],
    frame_source: FrameSource,
    progress: ProgressCallback,
) -> list[MetricAccumulator]:
    """Return one accumulator per class.

    `ground_truth` may be partial, so detections that do not match it are excluded.
    """
    frames = list(detections)
    ground_truth_by_frame = group_by_frame((detection for track in ground_truth for detection in track), frames)
    matched_detections = {
        frame: select_matched_detections(frame_detections, ground_truth_by_frame[frame])
        for frame, frame_detections in detections.items()
    }
    tracks = postprocess_tracks(tracker.associate_detections(matched_detections, frame_source, progress), frames)
    return list(accumulate_metrics(convert_tracks_to_labels(ground_truth), convert_tracks_to_labels(tracks)).values())


def convert_tracks_to_labels(tracks: Sequence[DetectionTrack]) -> list[Label]:
    return [
        Label(detection.frame, detection.class_name, track_id, detection.box)
        for track_id, track in enumerate(tracks)
        for detection in track
    ]
