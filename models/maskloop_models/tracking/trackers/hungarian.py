"""TrackR-CNN's tracker: per-frame Hungarian matching between each track's latest detection and the new ones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from maskloop.config.trackrcnn import AssociationMechanism
from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.tracking.distances import FrameDistances, compute_frame_distances
from maskloop_models.tracking.interface import DetectionsByFrame, DetectionTrack
from maskloop_models.tracking.matching import solve_assignment

MAX_GAP_FRAMES = 10


class AssociationThresholds(NamedTuple):
    score: float  # Detections with a lower score are dropped.
    distance: float  # Pairs at this distance or more are not matched.
    gap: Annotated[int, Field(ge=0, le=MAX_GAP_FRAMES)]  # Consecutive frames that a track may miss.


@dataclass(frozen=True)
class HungarianTracker:
    mechanism: AssociationMechanism
    thresholds: Mapping[str, AssociationThresholds]  # By class.

    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback = ignore_progress
    ) -> list[DetectionTrack]:
        thresholds, kept_detections = self.thresholds, filter_by_class_threshold(detections, self.thresholds)
        max_gap = max((class_thresholds.gap for class_thresholds in thresholds.values()), default=0)
        frame_distances = compute_frame_distances(kept_detections, frame_source, self.mechanism, max_gap, progress)
        return [
            track
            for name, class_thresholds in thresholds.items()
            for track in build_class_tracks(frame_distances, name, class_thresholds)
        ]


def filter_by_class_threshold(
    detections: DetectionsByFrame, thresholds: Mapping[str, AssociationThresholds]
) -> DetectionsByFrame:
    min_scores = {name: class_thresholds.score for name, class_thresholds in thresholds.items()}
    return {
        frame: [
            detection
            for detection in frame_detections
            if detection.score >= min_scores.get(detection.class_name, math.inf)
        ]
        for frame, frame_detections in detections.items()
    }


def build_class_tracks(
    frame_distances: Sequence[FrameDistances], class_name: str, thresholds: AssociationThresholds
) -> list[DetectionTrack]:
    tracks: list[DetectionTrack] = []
    # Maps the index of a track's latest detection to that detection's frame index and the track.
    active_tracks: dict[int, tuple[int, DetectionTrack]] = {}
    for frame_index, step in enumerate(frame_distances):
        columns = [
            column
            for column, detection in enumerate(step.detections)
            if detection.class_name == class_name and detection.score >= thresholds.score
        ]
        if not columns:
            continue
        active_tracks = {
            index: entry for index, entry in active_tracks.items() if frame_index - entry[0] <= thresholds.gap + 1
        }
        indexes = list(active_tracks)
        distances = step.distances[np.array(indexes, int) - step.first_row_index][:, columns]
        matches = {columns[column]: indexes[row] for row, column in solve_assignment(thresholds.distance - distances)}
        for column in columns:
            if column in matches:
                _, track = active_tracks.pop(matches[column])
            else:
                tracks.append(track := [])
            track.append(step.detections[column])
            active_tracks[step.first_row_index + len(step.distances) + column] = frame_index, track
    return tracks
