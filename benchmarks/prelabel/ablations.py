"""The TrackR-CNN paper's two ablation tables and its baselines, on the first two thirds of 0006 and 0017.

As in the paper, every variant starts from one plain Mask R-CNN. Here that is trained first, on the same frames.
"""

import time
from pathlib import Path
from typing import get_args

import torch
from safetensors.torch import load_file, save_file

from benchmarks.prelabel.kitti import CLASS_BY_SEQUENCE, load_clip, print_scores, split_clip
from maskloop.config.trackrcnn import AssociationMechanism, TemporalComponent
from maskloop.progress import ignore_progress
from maskloop_models.prelabeling.evaluation import evaluate_prelabeler
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.trackrcnn.config import TrackRcnnConfig
from maskloop_models.trackrcnn.evaluation import detect_objects_in_clips, tune_thresholds_and_evaluate
from maskloop_models.trackrcnn.frozen_stages import FrozenStages
from maskloop_models.trackrcnn.network import TrackRcnn
from maskloop_models.trackrcnn.prelabeler import TrackRcnnPrelabeler
from maskloop_models.trackrcnn.pretrained import PretrainedWeights, apply_pretrained_weights, resolve_pretrained_weights
from maskloop_models.trackrcnn.threshold_search import tune_thresholds
from maskloop_models.trackrcnn.training import TrackRcnnTrainer

CLASSES = tuple(CLASS_BY_SEQUENCE.values())


class AblationStudy:
    def __init__(self, cache_directory: Path, seed: int) -> None:
        """Cache features and weights in `cache_directory`, so that a second run only evaluates."""
        self.cache_directory, self.seed, self.executor = cache_directory, seed, InferenceExecutor()
        self.training_clips, self.validation_clips = zip(
            *(split_clip(load_clip(name)) for name in CLASS_BY_SEQUENCE), strict=True
        )
        self.tuning_clips = [clip.select_frames(clip.frames[len(clip.frames) // 2 :]) for clip in self.training_clips]
        (cache_directory / "features").mkdir(parents=True, exist_ok=True)

    def run_all(self, weights_name: str, plain_steps: int, steps: int) -> None:
        pretrained = resolve_pretrained_weights(weights_name, ignore_progress)
        config = TrackRcnnConfig(classes=CLASSES, size="small", resnet=pretrained.resnet_shape)
        plain_network = self._train_variant("plain", config.to_baseline("flow"), pretrained, plain_steps).network
        pretrained = PretrainedWeights("plain", plain_network.state_dict(), CLASSES)
        full_prelabeler = self._train_variant("2xconv3d", config, pretrained, steps)
        clip_detections = detect_objects_in_clips(full_prelabeler, self.tuning_clips)
        for mechanism in get_args(AssociationMechanism):
            overrides = {"mechanism": mechanism, "thresholds": tune_thresholds(clip_detections, CLASSES, mechanism)}
            full_prelabeler.network.config = config.model_copy(update=overrides)
            print_scores(f"2xconv3d, {mechanism}", evaluate_prelabeler(full_prelabeler, self.validation_clips))
        for temporal in (kind for kind in get_args(TemporalComponent) if kind != config.temporal):
            variant = self._train_variant(temporal, config.model_copy(update={"temporal": temporal}), pretrained, steps)
            print_scores(
                f"{temporal}, association",
                tune_thresholds_and_evaluate(variant, self.tuning_clips, self.validation_clips),
            )
        per_frame = self._train_variant("per-frame", config.to_baseline("flow"), pretrained, steps)
        print_scores(
            "per frame, with flow", tune_thresholds_and_evaluate(per_frame, self.tuning_clips, self.validation_clips)
        )
        per_frame.network.config = config.to_baseline("boxes")
        print_scores(
            "given tight boxes", tune_thresholds_and_evaluate(per_frame, self.tuning_clips, self.validation_clips)
        )

    def _train_variant(
        self, name: str, config: TrackRcnnConfig, pretrained: PretrainedWeights, steps: int
    ) -> TrackRcnnPrelabeler:
        weights_path = self.cache_directory / f"{name}-{self.seed}.safetensors"
        feature_directory = self.cache_directory / "features"
        torch.manual_seed(self.seed)
        network = TrackRcnn(config)
        if weights_path.exists():
            network.load_state_dict(load_file(weights_path))
        else:
            weights_description, start_time = apply_pretrained_weights(network, pretrained), time.process_time()
            trainer = TrackRcnnTrainer(
                network, self.training_clips, steps, self.executor, feature_directory, self.seed + (name != "plain")
            )
            while trainer.completed_steps < steps:
                trainer.run_step()
            save_file(network.state_dict(), weights_path)
            print(
                f"Trained {name} from {weights_description}: {steps} steps, "
                f"{time.process_time() - start_time:.0f} s of CPU",
                flush=True,
            )
        frozen_stages = FrozenStages(network.to(self.executor.device).backbone.body, self.executor, feature_directory)
        return TrackRcnnPrelabeler(network, self.executor, frozen_stages=frozen_stages)
