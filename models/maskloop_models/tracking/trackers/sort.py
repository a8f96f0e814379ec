"""Bewley and others' SORT (2016): a Kalman filter for each track, and Hungarian matching by overlap."""

from dataclasses import dataclass

import numpy as np

from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame, DetectionTrack
from maskloop_models.tracking.matching import FloatMatrix, compute_box_iou, solve_assignment, stack_boxes
from maskloop_models.tracking.preprocessing import (
    TRACK_ACTIVATION_THRESHOLD,
    compute_same_class_matrix,
    filter_low_scores,
)

# The state is center x, center y, area and aspect ratio, followed by the velocities of the first three.
_TRANSITION_MATRIX = np.eye(7) + np.eye(7, k=4)
_INITIAL_COVARIANCE = np.diag([10, 10, 10, 10, 1e4, 1e4, 1e4])
_PROCESS_NOISE = np.diag([1, 1, 1, 1, 0.01, 0.01, 1e-4])
_MEASUREMENT_NOISE = np.diag([1, 1, 10, 10])


@dataclass(frozen=True)
class SortTracker:
    min_iou: float = 0.3
    max_age: int = 30  # Frames that a track may miss. The paper's 1 ends a track at every occlusion.

    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback = ignore_progress
    ) -> list[DetectionTrack]:
        tracks: list[DetectionTrack] = []
        active_filters: list[_KalmanBoxTracker] = []
        for frame_index, frame_detections in enumerate(filter_low_scores(detections).values()):
            progress("Linking", frame_index, len(detections))
            active_filters = [
                kalman_filter for kalman_filter in active_filters if kalman_filter.time_since_update <= self.max_age
            ]
            ious = compute_box_iou(
                [kalman_filter.predict_box() for kalman_filter in active_filters], stack_boxes(frame_detections)
            )
            affinities = (ious - self.min_iou) * compute_same_class_matrix(
                [kalman_filter.track[-1] for kalman_filter in active_filters], frame_detections
            )
            filter_by_column = {column: active_filters[row] for row, column in solve_assignment(affinities)}
            for column, detection in enumerate(frame_detections):
                if column in filter_by_column:
                    filter_by_column[column].update_state(detection)
                elif detection.score >= TRACK_ACTIVATION_THRESHOLD:
                    active_filters.append(_KalmanBoxTracker(detection))
                    tracks.append(active_filters[-1].track)
        return tracks


class _KalmanBoxTracker:
    def __init__(self, detection: DetectedObject) -> None:
        self.track, self.time_since_update = [detection], 0
        self._state, self._covariance = np.append(_convert_to_measurement(detection), np.zeros(3)), _INITIAL_COVARIANCE

    def predict_box(self) -> list[float]:
        """Advance the state by one frame and return the predicted xyxy box in pixels."""
        if self._state[2] + self._state[6] <= 0:
            self._state[6] = 0
        self._state = _TRANSITION_MATRIX @ self._state
        self._covariance = _TRANSITION_MATRIX @ self._covariance @ _TRANSITION_MATRIX.T + _PROCESS_NOISE
        self.time_since_update += 1
        x, y, area, aspect = self._state[:4].tolist()
        half_width, half_height = abs(area * aspect) ** 0.5 / 2, abs(area / aspect) ** 0.5 / 2
        return [x - half_width, y - half_height, x + half_width, y + half_height]

    def update_state(self, detection: DetectedObject) -> None:
        gain = np.linalg.solve(self._covariance[:4, :4] + _MEASUREMENT_NOISE, self._covariance[:4]).T
        self._state = self._state + gain @ (_convert_to_measurement(detection) - self._state[:4])
        self._covariance = self._covariance - gain @ self._covariance[:4]
        self.track.append(detection)
        self.time_since_update = 0


def _convert_to_measurement(detection: DetectedObject) -> FloatMatrix:
    width, height = max(detection.box.width, 1), max(detection.box.height, 1)
    return np.array([*detection.box.center, width * height, width / height])
