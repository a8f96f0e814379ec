"""The tracker variants of the benchmark's tables, and their evaluation."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from harness.baseline_trackers import BASELINE_TRACKER_CLASS_NAMES, BaselineTracker
from harness.tracking_videos import TrackingVideo, open_feature_cache
from maskloop.config.tracker import PAPER_CNN_ENCODER, TrackerTrainingConfig
from maskloop.metrics import combine
from maskloop.progress import ignore_progress
from maskloop_models.tracking.consistency.feature_extraction import ClipFeatures, FeatureExtractor
from maskloop_models.tracking.consistency.network import ConsistencyNetwork
from maskloop_models.tracking.consistency.tracker import ConsistencyTracker
from maskloop_models.tracking.consistency.training import train_matchers
from maskloop_models.tracking.evaluation import ColorMotionTracker
from maskloop_models.tracking.interface import Tracker
from maskloop_models.tracking.matching import solve_greedy_assignment
from maskloop_models.tracking.preprocessing import filter_low_scores
from maskloop_models.tracking.trackers.iou import IouTracker
from maskloop_models.tracking.trackers.sort import SortTracker

SEEDS = (0, 1, 2)
DEFAULT_VARIANT = "Consistency"
METRIC_NAMES = ("IDF1", "HOTA", "MOTA", "IDS")

# Keyed by gap mode ("filled" or "open"), then by "all" or a video's name, then by metric: one value per seed.
ResultRow = dict[str, dict[str, dict[str, list[float]]]]


class _StaticCameraExtractor(FeatureExtractor):
    def extract_features(self, *arguments: Any) -> list[ClipFeatures]:
        clip_features = super().extract_features(*arguments)
        return [
            ClipFeatures(replace(clip, camera_offsets=torch.zeros_like(clip.camera_offsets)), detections)
            for clip, detections in clip_features
        ]


class TrackerBenchmark:
    def __init__(self, videos: Sequence[TrackingVideo], directory: Path, stack: ExitStack) -> None:
        self._videos = tuple(videos)
        self._get_feature_cache = cache(lambda encoder: stack.enter_context(open_feature_cache(encoder, directory)))
        self._get_matchers = cache(self._train_matchers)

    def get_variants(self) -> dict[str, Callable[[], ResultRow]]:
        evaluate_consistency = self._evaluate_consistency
        evaluate_one_seed = partial(evaluate_consistency, seeds=SEEDS[:1])
        return {
            "IOU": partial(self._evaluate_best_tracker, IouTracker(0.3), IouTracker(0.5)),
            "SORT (paper)": partial(self._evaluate_best_tracker, SortTracker(max_age=1)),
            "SORT (maskloop link)": partial(self._evaluate_best_tracker, SortTracker()),
            **{name: partial(self._evaluate_baseline, name) for name in BASELINE_TRACKER_CLASS_NAMES},
            "Motion (maskloop prelabel)": partial(self._evaluate_best_tracker, ColorMotionTracker()),
            DEFAULT_VARIANT: evaluate_consistency,
            "Untrained": partial(evaluate_consistency, TrackerTrainingConfig(steps=0)),
            "Untrained, best threshold": self._evaluate_untrained_oracle,
            "Visual only": partial(evaluate_consistency, cues="visual"),
            "Visual only, untrained": partial(evaluate_consistency, TrackerTrainingConfig(steps=0), cues="visual"),
            "Spatial only": partial(evaluate_consistency, cues="spatial"),
            "Spatial only, untrained": partial(evaluate_consistency, TrackerTrainingConfig(steps=0), cues="spatial"),
            "Trained on the other videos": partial(
                evaluate_consistency,
                select_training_videos=lambda video: [other for other in self._videos if other != video],
            ),
            "Trained on all the videos": partial(
                evaluate_consistency, select_training_videos=lambda video: self._videos
            ),
            "Joint schedule": partial(evaluate_consistency, TrackerTrainingConfig(schedule="joint")),
            "No second pass": partial(evaluate_consistency, use_tracklet_linking=False),
            "Greedy assignment": partial(evaluate_consistency, assignment_solver=solve_greedy_assignment),
            "No camera compensation": partial(evaluate_consistency, compensate_camera=False),
            "Absolute coordinates": partial(
                evaluate_one_seed, TrackerTrainingConfig(coordinates="absolute", steps=1000)
            ),
            "DINOv2 encoder": partial(evaluate_consistency, TrackerTrainingConfig("facebook/dinov2-small")),
            "The paper's CNN": partial(evaluate_one_seed, TrackerTrainingConfig(PAPER_CNN_ENCODER, steps=300)),
        }

    def _evaluate_consistency(
        self,
        config: TrackerTrainingConfig = TrackerTrainingConfig(),  # noqa: B008
        select_training_videos: Callable[[TrackingVideo], Sequence[TrackingVideo]] = lambda video: [video],
        seeds: Sequence[int] = SEEDS,
        compensate_camera: bool = True,
        transform_matchers: Callable[[ConsistencyNetwork], ConsistencyNetwork] = lambda matchers: matchers,
        **options: Any,
    ) -> ResultRow:
        def create_tracker(seed: int, video: TrackingVideo) -> Tracker:
            matchers = self._get_matchers(
                tuple(select_training_videos(video)), replace(config, seed=seed), compensate_camera
            )
            return ConsistencyTracker(
                transform_matchers(matchers),
                self._create_feature_extractor(config.encoder, compensate_camera),
                **options,
            )

        return self._evaluate_runs([partial(create_tracker, seed) for seed in seeds])

    def _evaluate_untrained_oracle(self) -> ResultRow:
        """Evaluate the untrained tracker with its visual threshold chosen on the ground truth.

        The trained tracker has no such advantage.
        """

        def copy_with_threshold(threshold: float, matchers: ConsistencyNetwork) -> ConsistencyNetwork:
            (matchers_copy := deepcopy(matchers)).visual.get_parameter("threshold").data.fill_(threshold)
            return matchers_copy

        rows = (
            self._evaluate_consistency(
                TrackerTrainingConfig(steps=0), transform_matchers=partial(copy_with_threshold, tenths / 10)
            )
            for tenths in range(4)
        )
        return max(rows, key=_compute_mean_idf1)

    def _evaluate_baseline(self, name: str) -> ResultRow:
        """Evaluate the baseline `name` with its default frame rate and with each video's; return the better result."""
        rows = (
            self._evaluate_runs([lambda video: BaselineTracker(name, 30)]),
            self._evaluate_runs([lambda video: BaselineTracker(name, video.frame_rate)]),
        )
        return max(rows, key=_compute_mean_idf1)

    def _evaluate_best_tracker(self, *trackers: Tracker) -> ResultRow:
        return max(
            (self._evaluate_runs([partial(lambda instance, _: instance, tracker)]) for tracker in trackers),
            key=_compute_mean_idf1,
        )

    def _evaluate_runs(self, tracker_factories: Sequence[Callable[[TrackingVideo], Tracker]]) -> ResultRow:
        row: ResultRow = {"filled": {}, "open": {}}
        for create_tracker in tracker_factories:
            tracks = {
                video: create_tracker(video).associate_detections(video.detections, video.frame_source)
                for video in self._videos
            }
            for gap_mode, table in row.items():
                accumulators = {
                    video.frame_source.name: video.score_tracks(tracks[video], should_interpolate=gap_mode == "filled")
                    for video in tracks
                }
                for name, accumulator in (
                    accumulators | combine({"all": video_accumulator} for video_accumulator in accumulators.values())
                ).items():
                    scores = accumulator.scores()
                    for metric in METRIC_NAMES:
                        table.setdefault(name, {}).setdefault(metric, []).append(scores[metric])
        return row

    def _train_matchers(
        self, videos: tuple[TrackingVideo, ...], config: TrackerTrainingConfig, compensate_camera: bool
    ) -> ConsistencyNetwork:
        feature_extractor = self._create_feature_extractor(config.encoder, compensate_camera)
        clip_features = (
            feature_extractor.extract_features(filter_low_scores(video.detections), video.frame_source, ignore_progress)
            for video in videos
        )
        return train_matchers([clip for class_features in clip_features for clip, _ in class_features], config).matchers

    def _create_feature_extractor(self, encoder: str, compensate_camera: bool) -> FeatureExtractor:
        return (FeatureExtractor if compensate_camera else _StaticCameraExtractor)(*self._get_feature_cache(encoder))


def _compute_mean_idf1(row: ResultRow) -> float:
    return fmean(row["filled"]["all"]["IDF1"])
