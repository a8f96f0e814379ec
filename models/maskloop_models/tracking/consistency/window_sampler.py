"""Samples batches of random frame windows for training."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from maskloop.errors import InputError
from maskloop_models.tracking.consistency.detection_sequence import DetectionSequence
from maskloop_models.tracking.consistency.reachability import ReachabilityIndex

MAX_FRAME_GAP = 64  # In frames.
# At larger gaps, so many objects have exited that the loss rewards matching them to new ones.
_MAX_PAIR_GAP = 32
_WINDOW_STEPS = 8
_STRIDES = torch.tensor([1, 2, 4])
_HORIZON = MAX_FRAME_GAP + _WINDOW_STEPS * 4
_TRACKS_PER_BATCH = 128
_MIN_FRAMES = 30
_MIN_OBJECTS_PER_FRAME = 2  # A frame with one object has zero loss even for an untrained network.


class TrackerTrainingError(InputError):
    """The video is unsuitable for training a tracker, or the training collapsed."""


class WindowBatch(NamedTuple):
    """Windows of int64 detection indexes, padded with -1. Each detection in a window's first frame starts a track."""

    initial_detections: Tensor  # (windows, tracks)
    later_detections: Tensor  # (steps, windows, detections)
    elapsed_frames: Tensor  # (steps, windows) int64: frames since the previous step.
    row_mask: Tensor  # (steps, windows, tracks) bool: False for padding and past the clip's end.
    reachability_mask: Tensor  # (steps, windows, tracks, detections)
    cross_video_negatives: Tensor  # (windows, detections) from another video, or all padding if there is none.


class WindowSampler:
    def __init__(self, clips: Sequence[DetectionSequence]) -> None:
        counts = [torch.tensor(clip.frame_offsets).diff() for clip in clips]
        _validate_detection_counts(counts)
        self.boxes = torch.cat([clip.stabilized_boxes for clip in clips])
        self.embeddings = torch.cat([clip.embeddings for clip in clips])
        self._reachability = ReachabilityIndex(clips, _HORIZON)
        # Frames, like detections, are indexed across all clips.
        self._detection_counts = torch.cat(counts)
        self._frame_offsets = self._detection_counts.cumsum(0) - self._detection_counts
        self._clip_indexes = torch.repeat_interleave(torch.tensor([clip.frame_count for clip in clips]))
        videos = [clip.source_name for clip in clips]
        self._video_indexes = torch.tensor([videos.index(video) for video in videos])[self._clip_indexes]
        self._start_frames = (self._detection_counts >= _MIN_OBJECTS_PER_FRAME).nonzero()[:, 0]
        self._batch_size = int(
            (_TRACKS_PER_BATCH / self._detection_counts[self._start_frames].float().mean()).clamp(2, 32)
        )

    def sample_frame_pairs(self, generator: torch.Generator) -> WindowBatch:
        """Sample two-frame windows with a gap of up to `_MAX_PAIR_GAP` frames."""
        return self._build_windows(self._sample_gaps(_MAX_PAIR_GAP, generator), generator)

    def sample_strided_windows(self, generator: torch.Generator) -> WindowBatch:
        """Sample windows with a constant stride and one gap in their second half, which simulates a full occlusion."""
        strides = _STRIDES[torch.randint(len(_STRIDES), (self._batch_size,), generator=generator)]
        gap_steps = torch.randint(_WINDOW_STEPS // 2, _WINDOW_STEPS, (1, self._batch_size), generator=generator)
        return self._build_windows(
            strides.repeat(_WINDOW_STEPS, 1).scatter(0, gap_steps, self._sample_gaps(MAX_FRAME_GAP, generator)),
            generator,
        )

    def sample_adjacent_frames(self, generator: torch.Generator) -> WindowBatch:
        """Sample windows of two consecutive frames."""
        return self._build_windows(torch.ones(1, self._batch_size, dtype=torch.long), generator)

    def _sample_gaps(self, max_gap: int, generator: torch.Generator) -> Tensor:
        return torch.rand(1, self._batch_size, generator=generator).square().mul(max_gap - 1).round().long() + 1

    def _build_windows(self, elapsed: Tensor, generator: torch.Generator) -> WindowBatch:
        start_frames, negative_frames = self._start_frames[
            torch.randint(len(self._start_frames), (2, self._batch_size), generator=generator)
        ]
        direction = torch.randint(2, (self._batch_size,), generator=generator) * 2 - 1
        requested_frames = start_frames + direction * elapsed.cumsum(0)
        frames = requested_frames.clamp(0, len(self._clip_indexes) - 1)
        is_in_clip = (frames == requested_frames) & (self._clip_indexes[frames] == self._clip_indexes[start_frames])
        initial_detections = self._get_detection_indexes(start_frames)
        later_detections = self._get_detection_indexes(frames, is_in_clip)
        negatives = self._get_detection_indexes(
            negative_frames, self._video_indexes[negative_frames] != self._video_indexes[start_frames]
        )
        reachable = self._reachability.get_reachability_mask(initial_detections, later_detections)
        return WindowBatch(
            initial_detections,
            later_detections,
            elapsed,
            (initial_detections >= 0) & is_in_clip[..., None],
            reachable,
            negatives,
        )

    def _get_detection_indexes(self, frames: Tensor, frame_mask: Tensor | bool = True) -> Tensor:
        counts = self._detection_counts[frames] * frame_mask
        offsets = torch.arange(max(int(counts.max()), 1))
        return torch.where(offsets < counts[..., None], self._frame_offsets[frames][..., None] + offsets, -1)


def _validate_detection_counts(counts: Sequence[Tensor]) -> None:
    nonempty_frame_count = sum(int((count > 0).sum()) for count in counts)
    if nonempty_frame_count < _MIN_FRAMES:
        raise TrackerTrainingError(
            f"There is too little video to train a tracker: {nonempty_frame_count} frames have detections, "
            f"and it needs {_MIN_FRAMES}. The sort tracker needs no training."
        )
    multi_object_frame_count = sum(int((count >= _MIN_OBJECTS_PER_FRAME).sum()) for count in counts)
    if multi_object_frame_count < _MIN_FRAMES:
        raise TrackerTrainingError(
            "The video is too sparse to train a tracker, which learns by telling objects apart: "
            f"{multi_object_frame_count} frames show {_MIN_OBJECTS_PER_FRAME} or more objects of one class, "
            f"and it needs {_MIN_FRAMES}. "
            "The sort tracker needs no training, and does well where objects are alone."
        )
