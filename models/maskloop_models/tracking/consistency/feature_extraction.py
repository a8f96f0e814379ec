"""Extracts appearance features and camera motion in one pass over a video."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, MutableMapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from cachetools import LRUCache
from torch import Tensor

from maskloop.boxes import Box
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import RgbPixels
from maskloop.progress import ProgressCallback
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.tracking.consistency.camera_motion import (
    ZERO_MOTION,
    create_gray_thumbnail,
    estimate_camera_motion,
)
from maskloop_models.tracking.consistency.detection_sequence import DetectionSequence
from maskloop_models.tracking.consistency.encoders import AppearanceEncoder
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame
from maskloop_models.tracking.matching import stack_boxes

_FRAMES_PER_TASK = 16
_CACHE_BYTES = 256 << 20
_ENTRY_BYTES = 500  # The overhead of one key and its cache entry.


class ClipFeatures(NamedTuple):
    sequence: DetectionSequence
    detections: list[DetectedObject]  # In the order of `sequence`.


class FeatureExtractor:
    """Caches its results, by default up to `_CACHE_BYTES`, so that tracking after training reads no frame again."""

    def __init__(
        self,
        encoder: AppearanceEncoder,
        executor: InferenceExecutor,
        cache: MutableMapping[Hashable, Any] | None = None,
    ) -> None:
        self.encoder, self._executor = encoder, executor
        self._cache = LRUCache(_CACHE_BYTES, lambda entry: entry.nbytes + _ENTRY_BYTES) if cache is None else cache
        self._lock = threading.Lock()

    @property
    def feature_size(self) -> int:
        """The length of the last axis of the encoder's output."""
        blank_crop = self.encoder.resize_crop(np.zeros((1, 1, 3), np.uint8))
        return self.encoder.encode_crops(torch.from_numpy(blank_crop)[None]).shape[-1]

    def extract_features(
        self,
        detections: DetectionsByFrame,
        frame_source: FrameSource,
        progress: ProgressCallback,
        transform: Callable[[Tensor], Tensor] = torch.clone,
    ) -> list[ClipFeatures]:
        """Return one `ClipFeatures` per class.

        `transform` is applied to each batch of features and may reduce its size.
        """
        frames = list(detections)
        # Sorted by box, so that the input order, which may follow track IDs, cannot leak into the model.
        sorted_detections = [sorted(detections[frame], key=lambda detection: detection.box) for frame in frames]
        tasks = [
            range(len(frames))[start : start + _FRAMES_PER_TASK] for start in range(0, len(frames), _FRAMES_PER_TASK)
        ]
        shifts: list[Any] = []
        features: list[Tensor] = []
        for task_shifts, task_features in self._executor.map_ordered(
            partial(self._extract_frame_range, frame_source, frames, sorted_detections), tasks
        ):
            shifts += task_shifts
            if task_features:
                features.append(transform(torch.from_numpy(np.stack(task_features))))
            progress("Looking at the detections", len(shifts), len(frames))
        if not features:
            return []
        camera_offsets, all_features = torch.from_numpy(np.cumsum(shifts, 0)).float(), torch.cat(features)
        all_detections = [detection for frame_detections in sorted_detections for detection in frame_detections]
        frame_indexes = torch.repeat_interleave(
            torch.tensor([len(frame_detections) for frame_detections in sorted_detections])
        )
        boxes = torch.from_numpy(stack_boxes(all_detections)).float()
        frame_size = (frame_source.width, frame_source.height)
        indexes_by_class = defaultdict(list)
        for index, detection in enumerate(all_detections):
            indexes_by_class[detection.class_name].append(index)
        return [
            ClipFeatures(
                DetectionSequence(
                    frame_source.name,
                    frame_size,
                    camera_offsets,
                    frame_indexes[indexes],
                    boxes[indexes],
                    all_features[indexes],
                ),
                [all_detections[index] for index in indexes],
            )
            for _, indexes in sorted(indexes_by_class.items())
        ]

    def _extract_frame_range(
        self,
        frame_source: FrameSource,
        frames: Sequence[int],
        detections: Sequence[Sequence[DetectedObject]],
        frame_indexes: range,
    ) -> tuple[list[Any], list[Any]]:
        """Return the (2,) camera shift of each frame in `frame_indexes`, and the features of each detection in them."""
        read_frame = lru_cache(1)(frame_source.read_frame)
        get_thumbnail = lru_cache(2)(lambda frame: create_gray_thumbnail(read_frame(frame)))
        motion_keys = {
            frame_index: (frame_source.name, frames[max(frame_index - 1, 0)], frames[frame_index])
            for frame_index in frame_indexes
        }
        feature_keys = [
            (frame_source.name, frames[frame_index], detection.box)
            for frame_index in frame_indexes
            for detection in detections[frame_index]
        ]
        with self._lock:
            entries: dict[Hashable, Any] = {
                key: self._cache[key] for key in [*motion_keys.values(), *feature_keys] if key in self._cache
            }
        new_entries: dict[Hashable, Any] = {}
        crops: dict[Hashable, RgbPixels] = {}
        for frame_index, (name, previous_frame, frame) in motion_keys.items():
            if (name, previous_frame, frame) not in entries:
                shift = (
                    estimate_camera_motion(
                        get_thumbnail(previous_frame), get_thumbnail(frame), (frame_source.width, frame_source.height)
                    )
                    if frame_index
                    else ZERO_MOTION
                )
                new_entries[name, previous_frame, frame] = np.array(shift)
            for detection in detections[frame_index]:
                if (name, frame, detection.box) not in entries:
                    crops[name, frame, detection.box] = self.encoder.resize_crop(
                        _crop_box(read_frame(frame), detection.box)
                    )
        if crops:
            batches = torch.from_numpy(np.stack(list(crops.values()))).split(max(16, 8 * self._executor.batch_size))
            features = (feature.copy() for batch in batches for feature in self.encoder.encode_crops(batch).numpy())
            new_entries |= zip(crops, features, strict=True)
        with self._lock:
            self._cache.update(new_entries)
        entries |= new_entries
        return [entries[key] for key in motion_keys.values()], [entries[key] for key in feature_keys]


def _crop_box(pixels: RgbPixels, box: Box) -> RgbPixels:
    """Return the crop of `box`, which has at least one pixel even if `box` is outside the frame."""
    height, width, _ = pixels.shape
    rect = box.to_pixel_rect()
    x, y = min(max(rect.x0, 0), width - 1), min(max(rect.y0, 0), height - 1)
    return pixels[y : max(rect.y1, y + 1), x : max(rect.x1, x + 1)]
