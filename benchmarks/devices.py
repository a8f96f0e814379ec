"""Check and time every model's inference and training on each device: `python -m benchmarks.devices cuda cpu`.

The inputs are synthetic. The exit status is 1 if a check raises an exception or scores under its minimum.
"""

import argparse
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from statistics import fmean

import torch

from harness.street_scene import dilate_masks, load_street_scene
from harness.synthetic_clips import CLASSES, render_random_clip
from harness.synthetic_crowd import SyntheticCrowd
from harness.tiny_models import save_tiny_detector, save_tiny_resnet
from maskloop.boxes import Box
from maskloop.config.tracker import TrackerTrainingConfig
from maskloop.datasets.synthetic import generate_synthetic_dataset
from maskloop.masks.mask import Mask
from maskloop.progress import ignore_progress
from maskloop_models.detection.detector import ObjectDetector
from maskloop_models.prelabeling.evaluation import compute_overall_smotsa, evaluate_prelabeler
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.hub import resolve_model_directory
from maskloop_models.runtime.tensor_cache import TensorCache
from maskloop_models.segmentation.click_refinement import refine_mask
from maskloop_models.segmentation.engine import MaskEngine
from maskloop_models.segmentation.fcn_engine import FcnEngine
from maskloop_models.segmentation.interactive import PointPrompt, segment_from_prompts
from maskloop_models.segmentation.interface import HeadWeights, TrackInput
from maskloop_models.segmentation.propagation import propagate_mask
from maskloop_models.segmentation.sam2_engine import Sam2Engine
from maskloop_models.tracking.consistency.encoders import load_encoder
from maskloop_models.tracking.consistency.feature_extraction import FeatureExtractor
from maskloop_models.tracking.consistency.tracker import ConsistencyTracker
from maskloop_models.tracking.consistency.training import train_matchers
from maskloop_models.trackrcnn.config import TrackRcnnConfig
from maskloop_models.trackrcnn.evaluation import tune_thresholds_and_evaluate
from maskloop_models.trackrcnn.network import TrackRcnn
from maskloop_models.trackrcnn.prelabeler import TrackRcnnPrelabeler
from maskloop_models.trackrcnn.training import TrackRcnnTrainer

_FRAME_COUNT = 12
_PEDESTRIAN_ID = 2004
_CAR_ID = 1002


class DeviceChecks:
    """The checks of one device. Each returns a score, of which more is better."""

    def __init__(self, device: str, model_name: str, directory: Path) -> None:
        self.executor, self.model_name, self.directory = InferenceExecutor(device), model_name, directory
        self.scene = load_street_scene(generate_synthetic_dataset(directory / "street", frame_count=_FRAME_COUNT))
        self.resnet_directory = save_tiny_resnet(directory / "resnet")

    @cached_property
    def engine(self) -> Sam2Engine:
        model_directory = resolve_model_directory(self.model_name, ignore_progress)
        return Sam2Engine.from_pretrained(model_directory, self.model_name, self.executor, TensorCache(500))

    def score_box_masks(self) -> float:
        """Return the mean IoU of a track without manual masks. This first check includes loading the model."""
        true_masks = self.scene.true_masks[_CAR_ID]
        return _compute_mean_iou(self.engine, self._build_track(_CAR_ID, {}), None, true_masks)

    def score_memory_masks(self) -> float:
        true_masks = self.scene.true_masks[_PEDESTRIAN_ID]
        track = self._build_track(_PEDESTRIAN_ID, {frame: true_masks[frame] for frame in (2, 9)})
        return _compute_mean_iou(self.engine, track, None, true_masks)

    def score_fine_tuning(self) -> float:
        """Return the gain in mean IoU from fine-tuning on two dilated masks."""
        true_masks = dilate_masks(self.scene.true_masks[_PEDESTRIAN_ID])
        track = self._build_track(_PEDESTRIAN_ID, {frame: true_masks[frame] for frame in (2, 9)})
        return _compute_iou_gain(self.engine, track, self.engine.fine_tune_head(track, None).weights, true_masks)

    def score_shared_head(self) -> float:
        """Return the gain in mean IoU from training on the dilated masks of two other tracks."""
        tracks = [
            self._build_track(object_id, dict(list(dilate_masks(self.scene.true_masks[object_id]).items())[::2]))
            for object_id in (2003, 1001)
        ]
        weights = self.engine.train_shared_head(tracks).weights
        true_masks = dilate_masks(self.scene.true_masks[_PEDESTRIAN_ID])
        return _compute_iou_gain(self.engine, self._build_track(_PEDESTRIAN_ID, {}), weights, true_masks)

    def score_clicks(self) -> float:
        """Return the IoU of a clicked mask or, if lower, the fraction of a hole in it that a second click fills."""
        track, true_mask = self._build_track(_CAR_ID, {}), self.scene.true_masks[_CAR_ID][5]
        box = track.boxes[5]
        click = PointPrompt((box.x0 + box.x1) / 2, (box.y0 + box.y1) / 2, True)
        mask = segment_from_prompts(self.engine.predictor, track, 5, [click], None)
        hole = Mask.from_box(Box(click.x - 5, click.y - 5, click.x + 5, click.y + 5), mask.height, mask.width)
        refined_mask = refine_mask(self.engine.predictor, track, 5, mask - hole, [click], None)
        return min(mask.iou(true_mask), (refined_mask & hole).area / hole.area)

    def score_propagation(self) -> float:
        true_masks, frames = self.scene.true_masks[_CAR_ID], range(1, _FRAME_COUNT)
        track = TrackInput(self.scene.frame_source, {}, {})
        masks = propagate_mask(self.engine.predictor, track, 0, true_masks[0], frames)
        return sum(mask.iou(true_masks[frame]) for frame, mask in masks) / len(frames)

    def score_fcn_training(self) -> float:
        engine = FcnEngine.from_pretrained(self.resnet_directory, "tiny", self.executor)
        engine.training_config = engine.training_config._replace(min_steps=40, steps_per_mask=1)
        true_masks = self.scene.true_masks[_CAR_ID]
        track = self._build_track(_CAR_ID, {frame: true_masks[frame] for frame in range(0, _FRAME_COUNT, 3)})
        return _compute_iou_gain(engine, track, engine.train_shared_head([track]).weights, true_masks)

    def score_detector(self) -> float:
        """Return the mean IoU between this device's boxes and the CPU's, for a detector with random weights."""
        model_name = str(save_tiny_detector(self.directory / "detector"))
        actual, expected = (
            [
                detection.box
                for detections in ObjectDetector(model_name, ["van"], executor).detect_objects(
                    self.scene.frame_source, range(_FRAME_COUNT)
                )
                for detection in detections
            ]
            for executor in (self.executor, InferenceExecutor("cpu"))
        )
        return fmean(box.iou(expected_box) for box, expected_box in zip(actual, expected, strict=True))

    def score_tracker(self) -> float:
        crowd = SyntheticCrowd()
        encoder = load_encoder(str(self.resnet_directory), self.executor, ignore_progress)
        extractor = FeatureExtractor(encoder, self.executor)
        features = extractor.extract_features(crowd.detections, crowd.frame_source, ignore_progress)
        matchers = train_matchers([sequence for sequence, _ in features], TrackerTrainingConfig(steps=40)).matchers
        tracks = ConsistencyTracker(matchers, extractor).associate_detections(crowd.detections, crowd.frame_source)
        return float(crowd.score_tracks(tracks)["IDF1"])

    def score_trackrcnn(self) -> float:
        torch.manual_seed(0)
        network = TrackRcnn(TrackRcnnConfig(classes=CLASSES, size="tiny"))
        clips = [render_random_clip(seed) for seed in range(60)]
        trainer = TrackRcnnTrainer(network, clips, 600, self.executor, self.directory)
        while trainer.completed_steps < trainer.total_steps:
            trainer.run_step()
        prelabeler = TrackRcnnPrelabeler(network, self.executor)
        tune_thresholds_and_evaluate(prelabeler, clips[:20], clips[:1])
        test_clips = [render_random_clip(seed) for seed in range(100, 108)]
        return compute_overall_smotsa(evaluate_prelabeler(prelabeler, test_clips))

    def _build_track(self, object_id: int, manual_masks: dict[int, Mask]) -> TrackInput:
        return TrackInput(self.scene.frame_source, self.scene.boxes[object_id], manual_masks)


def _compute_mean_iou(
    engine: MaskEngine, track: TrackInput, weights: HeadWeights | None, true_masks: dict[int, Mask]
) -> float:
    frames = [frame for frame in track.boxes if frame not in track.manual_masks]
    predictions = engine.predict_masks(track, frames, weights)
    return fmean(prediction.mask.iou(true_masks[prediction.frame]) for prediction in predictions)


def _compute_iou_gain(
    engine: MaskEngine, track: TrackInput, weights: HeadWeights | None, true_masks: dict[int, Mask]
) -> float:
    return _compute_mean_iou(engine, track, weights, true_masks) - _compute_mean_iou(engine, track, None, true_masks)


# The description, the function and the minimum score of each check.
_CHECKS: list[tuple[str, Callable[[DeviceChecks], float], float]] = [
    ("Loading SAM 2, and masks from boxes: IoU", DeviceChecks.score_box_masks, 0.8),
    ("Masks with memory: IoU", DeviceChecks.score_memory_masks, 0.8),
    ("Per-object fine-tuning: IoU gain", DeviceChecks.score_fine_tuning, 0.03),
    ("Shared head: IoU gain", DeviceChecks.score_shared_head, 0.02),
    ("Smart clicks: IoU", DeviceChecks.score_clicks, 0.8),
    ("Propagation: IoU", DeviceChecks.score_propagation, 0.8),
    ("FCN training: IoU gain", DeviceChecks.score_fcn_training, 0.15),
    ("Detector: IoU with the CPU's boxes", DeviceChecks.score_detector, 0.95),
    ("Tracker training and linking: IDF1", DeviceChecks.score_tracker, 95),
    ("TrackR-CNN training and pre-labelling: sMOTSA", DeviceChecks.score_trackrcnn, 50),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+")
    parser.add_argument("--model", default="facebook/sam2.1-hiera-tiny")
    arguments = parser.parse_args()
    failure_count = 0
    for device in arguments.devices:
        with tempfile.TemporaryDirectory() as directory:
            checks = DeviceChecks(device, arguments.model, Path(directory))
            print(f"\n{device}, {checks.executor.dtype}")
            for description, compute_score, min_score in _CHECKS:
                start_time = time.perf_counter()
                try:
                    score = compute_score(checks)
                except Exception:  # The remaining checks still run, since time on a GPU is scarce.
                    traceback.print_exc()
                    score = float("nan")
                is_passed = score >= min_score
                failure_count += not is_passed
                result = "ok" if is_passed else f"FAILED, the minimum is {min_score}"
                print(f"{description:50}{score:8.3f}{time.perf_counter() - start_time:8.1f} s  {result}", flush=True)
    sys.exit(failure_count > 0)


if __name__ == "__main__":
    main()
