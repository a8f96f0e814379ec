"""Pre-labels a video in chunks, so that memory use does not grow with its length."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from maskloop.boxes import Box
from maskloop.media.frame_source import FrameSource
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.prelabeling.interface import MaskProposal, Prelabeler
from maskloop_models.tracking.interface import DetectedObject, DetectionTrack
from maskloop_models.tracking.matching import compute_box_iou, solve_assignment

CHUNK_FRAME_COUNT = 160
# Frames on each side of a chunk that are tracked with it. Both counts are multiples of TrackR-CNN's window length.
CONTEXT_FRAME_COUNT = 40
_MATCH_IOU_THRESHOLD = 0.7


class ChunkTracklet(NamedTuple):
    """The part of a track that lies in one chunk."""

    track: DetectionTrack  # Includes the context frames on both sides.
    proposals: list[MaskProposal]


class VideoChunk(NamedTuple):
    frames: Sequence[int]
    context_frames: Sequence[int]  # `frames` plus the context frames on both sides.
    tracklets: list[ChunkTracklet]


def prelabel_chunks(
    prelabeler: Prelabeler,
    frame_source: FrameSource,
    frames: Sequence[int],
    start_index: int = 0,
    progress: ProgressCallback = ignore_progress,
) -> Iterator[VideoChunk]:
    """Detect, track and segment `frames[start_index:]`, and yield one chunk at a time."""
    detections: dict[int, list[DetectedObject]] = {}
    for chunk_start in range(start_index, len(frames), CHUNK_FRAME_COUNT):
        chunk_frames = frames[chunk_start : chunk_start + CHUNK_FRAME_COUNT]
        context_frames = frames[
            max(0, chunk_start - CONTEXT_FRAME_COUNT) : chunk_start + CHUNK_FRAME_COUNT + CONTEXT_FRAME_COUNT
        ]
        report_stage = partial(_report_stage_progress, progress, chunk_start, len(chunk_frames), len(frames))
        detections = {frame: detections[frame] for frame in context_frames if frame in detections}
        new_frames = context_frames[len(detections) :]
        with closing(prelabeler.detect_objects(frame_source, new_frames)) as detection_stream:
            for completed, (frame, frame_detections) in enumerate(zip(new_frames, detection_stream, strict=True)):
                detections[frame] = frame_detections
                report_stage(0, 40, "Detecting", completed, len(new_frames))
        tracks = prelabeler.associate_detections(detections, frame_source, partial(report_stage, 40, 45))
        proposals = prelabeler.segment_tracks(tracks, frame_source, set(chunk_frames), partial(report_stage, 45, 100))
        yield VideoChunk(
            chunk_frames,
            context_frames,
            [ChunkTracklet(*pair) for pair in zip(tracks, proposals, strict=True) if pair[1]],
        )


def match_previous_tracks(
    tracklets: Sequence[ChunkTracklet], previous_tracks: Mapping[int, tuple[str, Mapping[int, Box]]]
) -> list[int | None]:
    """Return for each of `tracklets` the ID of the track that it matches in the preceding context, or None.

    `previous_tracks` maps a track ID to its class name and its boxes by frame number.
    """
    match_counts = np.zeros((len(tracklets), len(previous_tracks)))
    for row, tracklet in enumerate(tracklets):
        for column, (class_name, boxes) in enumerate(previous_tracks.values()):
            if class_name == tracklet.track[0].class_name:
                pairs = [
                    (detection.box, boxes[detection.frame]) for detection in tracklet.track if detection.frame in boxes
                ]
                if pairs:
                    match_counts[row, column] = (
                        compute_box_iou(*zip(*pairs, strict=True)).diagonal() >= _MATCH_IOU_THRESHOLD
                    ).sum()
    track_ids, matches = list(previous_tracks), dict(solve_assignment(match_counts))
    return [track_ids[matches[row]] if row in matches else None for row in range(len(tracklets))]


def _report_stage_progress(
    progress: ProgressCallback,
    chunk_start: int,
    chunk_length: int,
    frame_count: int,
    start_percent: int,
    end_percent: int,
    status: str,
    completed: int,
    total: int,
) -> None:
    """Report a stage that spans `start_percent` to `end_percent` of its chunk as progress through the whole video."""
    progress(
        status,
        100 * chunk_start
        + round(chunk_length * (start_percent + (end_percent - start_percent) * completed / max(total, 1))),
        100 * frame_count,
    )
