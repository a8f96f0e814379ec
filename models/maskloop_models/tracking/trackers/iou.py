"""Bochinski, Eiselein and Sikora's IOU tracker (2017)."""

from dataclasses import dataclass

from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.tracking.interface import DetectionsByFrame, DetectionTrack
from maskloop_models.tracking.matching import compute_box_iou, solve_greedy_assignment, stack_boxes
from maskloop_models.tracking.preprocessing import compute_same_class_matrix, filter_low_scores


@dataclass(frozen=True)
class IouTracker:
    """Extends each track with the next frame's box of highest IoU above `min_iou`, or ends it."""

    min_iou: float = 0.3

    def associate_detections(
        self, detections: DetectionsByFrame, frame_source: FrameSource, progress: ProgressCallback = ignore_progress
    ) -> list[DetectionTrack]:
        tracks: list[DetectionTrack] = []
        active_tracks: list[DetectionTrack] = []
        for frame_index, frame_detections in enumerate(filter_low_scores(detections).values()):
            progress("Linking", frame_index, len(detections))
            last_detections = [track[-1] for track in active_tracks]
            affinities = (
                compute_box_iou(stack_boxes(last_detections), stack_boxes(frame_detections)) - self.min_iou
            ) * compute_same_class_matrix(last_detections, frame_detections)
            track_by_column = {column: active_tracks[row] for row, column in solve_greedy_assignment(affinities)}
            active_tracks = [track_by_column.get(column, []) for column in range(len(frame_detections))]
            tracks += [track for track in active_tracks if not track]
            for track, detection in zip(active_tracks, frame_detections, strict=True):
                track.append(detection)
        return tracks
