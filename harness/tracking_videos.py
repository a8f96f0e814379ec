"""Real videos with their detections and, separately, their ground-truth tracks."""

import pickle
from collections.abc import Hashable, Iterable, Iterator
from configparser import ConfigParser
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from harness.data_directory import DATA_DIRECTORY
from maskloop.boxes import Box
from maskloop.formats import read_labels
from maskloop.labels import LabelFile
from maskloop.media.frame_extraction import extract_frames
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import RgbPixels, find_frames, read_frame
from maskloop.metrics import MetricAccumulator, score_labels
from maskloop.progress import ignore_progress
from maskloop_models.detection.detector import DEFAULT_DETECTOR, ObjectDetector
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.tracking.consistency.encoders import AppearanceEncoder, load_encoder
from maskloop_models.tracking.evaluation import convert_tracks_to_labels
from maskloop_models.tracking.interface import DetectedObject, DetectionsByFrame, DetectionTrack
from maskloop_models.tracking.postprocessing import postprocess_tracks
from maskloop_models.tracking.preprocessing import normalize_scores

MOT_SEQUENCES = ("MOT17-09", "PETS09-S2L1", "TUD-Stadtmitte")
KITTI_CLASS_BY_SEQUENCE = {"0006": "car", "0017": "pedestrian"}


@dataclass(frozen=True, eq=False)
class TrackingVideo:
    frame_source: FrameSource
    frame_rate: float
    detections: DetectionsByFrame
    truth: LabelFile

    def score_tracks(self, tracks: Iterable[DetectionTrack], *, should_interpolate: bool) -> MetricAccumulator:
        """Score `tracks` against the ground truth, after the post-processing that every tracker shares."""
        labels = convert_tracks_to_labels(
            postprocess_tracks(tracks, list(self.detections), interpolate=should_interpolate)
        )
        return score_labels(self.truth, labels, boxes=True)[
            KITTI_CLASS_BY_SEQUENCE.get(self.frame_source.name, "pedestrian")
        ]


def load_mot_video(name: str, cache_directory: Path) -> TrackingVideo:
    directory, frames_directory = DATA_DIRECTORY / "mot" / name, cache_directory / name
    (info := ConfigParser()).read(directory / "seqinfo.ini")
    frame_count, width, height, frame_rate = (
        info.getint("Sequence", key) for key in ("seqLength", "imWidth", "imHeight", "frameRate")
    )
    if len(list(frames_directory.glob("[0-9]*"))) < frame_count:
        extract_frames(directory / "video.mp4", frames_directory)
    paths = dict(enumerate(sorted(frames_directory.iterdir()), start=1))
    labels = read_labels(directory / "det" / "det.txt").labels
    detections: dict[int, list[DetectedObject]] = {frame: [] for frame in paths}
    for label, score in zip(labels, normalize_scores([label.score for label in labels]), strict=True):
        assert label.box
        detections[label.frame].append(DetectedObject(label.frame, label.box, score, "pedestrian"))
    frame_source = FrameSource(name, height, width, lambda frame: read_frame(paths[frame]))
    return TrackingVideo(frame_source, frame_rate, detections, read_labels(directory / "gt" / "gt.txt"))


def load_kitti_video(name: str, cache_directory: Path) -> TrackingVideo:
    """Return the KITTI sequence `name` (10 frames a second), with the default detector's boxes of its labeled class."""
    paths, class_name = find_frames(DATA_DIRECTORY / "kitti" / "images" / name), KITTI_CLASS_BY_SEQUENCE[name]
    height, width, _ = read_frame(paths[min(paths)]).shape
    frame_source = FrameSource(name, height, width, lambda frame: read_frame(paths[frame]))
    if not (cache_path := cache_directory / f"{name} detections.pickle").exists():
        detector = ObjectDetector(
            DEFAULT_DETECTOR, list(KITTI_CLASS_BY_SEQUENCE.values()), InferenceExecutor(), ignore_progress
        )
        all_detections = list(detector.detect_objects(frame_source, list(paths)))
        cache_path.write_bytes(pickle.dumps(all_detections))
    detections = {
        frame: [detection for detection in frame_detections if detection.class_name == class_name]
        for frame, frame_detections in zip(paths, pickle.loads(cache_path.read_bytes()), strict=True)
    }
    return TrackingVideo(
        frame_source, 10, detections, read_labels(DATA_DIRECTORY / "kitti" / "instances_txt" / f"{name}.txt")
    )


def add_camera_shake(video: TrackingVideo) -> TrackingVideo:
    """Return `video` with a simulated camera shake: a random translation of about 1% of the width per frame."""
    source = video.frame_source
    rng, offset, offsets = np.random.default_rng(0), np.zeros(2), {}
    for frame in video.detections:
        offset = 0.9 * offset + rng.normal(0, 0.01 * source.width, 2)
        offsets[frame] = offset.round().tolist()

    def read_shifted_frame(frame: int) -> RgbPixels:
        transform = np.column_stack([np.eye(2), offsets[frame]])
        shifted = cv2.warpAffine(
            source.read_frame(frame), transform, (source.width, source.height), borderMode=cv2.BORDER_REPLICATE
        )
        return np.asarray(shifted, np.uint8)

    def shift_box(box: Box | None, frame: int) -> Box:
        assert box
        return Box(*np.add(box, offsets[frame] * 2).tolist())

    return TrackingVideo(
        source._replace(name=f"{source.name} shaken", read_frame=read_shifted_frame),
        video.frame_rate,
        {
            frame: [replace(detection, box=shift_box(detection.box, frame)) for detection in frame_detections]
            for frame, frame_detections in video.detections.items()
        },
        replace(
            video.truth, labels=[label._replace(box=shift_box(label.box, label.frame)) for label in video.truth.labels]
        ),
    )


@contextmanager
def open_feature_cache(
    encoder: str, cache_directory: Path
) -> Iterator[tuple[AppearanceEncoder, InferenceExecutor, dict[Hashable, Any]]]:
    """Yield the arguments of a `FeatureExtractor` whose features persist in `cache_directory` between runs."""
    cache_path = cache_directory / f"{Path(encoder).name}.pickle"
    features: dict[Hashable, Any] = pickle.loads(cache_path.read_bytes()) if cache_path.exists() else {}
    initial_count, executor = len(features), InferenceExecutor()
    yield load_encoder(encoder, executor, ignore_progress), executor, features
    if len(features) > initial_count:
        cache_path.write_bytes(pickle.dumps(features))
