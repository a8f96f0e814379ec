"""The default engine: frozen SAM 2 on crops with manual masks as memory, then a small trained head."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from torch import Tensor, nn
from torch.nn import functional as F

from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.hub import load_pretrained_model
from maskloop_models.runtime.tensor_cache import TensorCache, get_byte_size
from maskloop_models.sam2.network import Sam2
from maskloop_models.segmentation.confidence import compute_stability_score
from maskloop_models.segmentation.config import Sam2EngineConfig
from maskloop_models.segmentation.crop_predictor import Sam2CropPredictor
from maskloop_models.segmentation.crops import Crop
from maskloop_models.segmentation.engine import InitialPassFunction, MaskEngine
from maskloop_models.segmentation.head import ResidualHead, build_head_input
from maskloop_models.segmentation.head_trainer import HeadTrainer, TrainingExample, compute_soft_iou
from maskloop_models.segmentation.inference import Sam2Outputs, run_initial_pass, run_refinement_pass
from maskloop_models.segmentation.interface import MaskLogits, MaskPrediction, TrackInput
from maskloop_models.segmentation.postprocessing import binarize_logits, build_mask_logits
from maskloop_models.segmentation.reference_frames import list_reference_candidates
from maskloop_models.segmentation.training import HeadTrainingConfig

_HALF_RESIDUAL_MASK_COUNT = 24
_MAX_UPSCALING_UNCERTAINTY = 0.8  # From this uncertainty on, a larger crop triples the cost and the mask remains poor.


class Sam2Engine(MaskEngine):
    training_config = HeadTrainingConfig(
        fine_tuning_steps=14,
        fine_tuning_learning_rate=1.5e-3,
        min_steps=500,
        steps_per_mask=10,
        learning_rate=2e-3,
        min_initial_iou=0.6,
        thread_count=1,
    )

    def __init__(self, predictor: Sam2CropPredictor, model_name: str) -> None:
        self.predictor = predictor
        self.model_name = model_name
        self.executor = predictor.executor
        self.initial_head = ResidualHead(predictor.network.image_encoder.stride4_projection.out_features).to(
            self.executor.device
        )

    @classmethod
    def from_pretrained(
        cls, model_directory: Path, model_name: str, executor: InferenceExecutor, cache: TensorCache
    ) -> Self:
        network = Sam2(load_pretrained_model("Sam2VideoModel", model_directory)).to(executor.device, executor.dtype)
        if executor.prefers_int8:
            network.quantize_to_int8()
        return cls(Sam2CropPredictor(network, executor, cache, Sam2EngineConfig()), model_name)

    @property
    def clips_to_box(self) -> bool:
        return self.predictor.config.clip_to_box

    def get_mask_dependencies(self, track: TrackInput, frame: int) -> tuple[object, ...]:
        decoded_frames = [frame, *track.get_neighbor_frames(frame)] if track.visible_annotated_frames else []
        conditioning_frames = {
            decoded_frame: self.predictor.select_conditioning_frames(track, decoded_frame)
            for decoded_frame in decoded_frames
        }
        source_frames = (
            source_frame
            for decoded_frame in decoded_frames
            for source_frame in (
                decoded_frame,
                *conditioning_frames[decoded_frame],
                *list_reference_candidates(track, decoded_frame),
            )
        )
        shapes = {
            source_frame: (track.boxes[source_frame], track.manual_masks.get(source_frame))
            for source_frame in source_frames
        }
        return *super().get_mask_dependencies(track, frame), conditioning_frames, shapes

    def predict_logits(self, track: TrackInput, frames: Sequence[int], head: HeadTrainer) -> list[MaskLogits]:
        return [
            mask_logits
            for sam2_outputs in run_initial_pass(self.predictor, track, frames)
            for mask_logits in _apply_head(sam2_outputs, head)
        ]

    def refine_predictions(
        self,
        track: TrackInput,
        initial_predictions: Sequence[MaskPrediction],
        get_initial_predictions: InitialPassFunction,
        head: HeadTrainer,
    ) -> list[MaskPrediction]:
        """Predict each uncertain mask of `initial_predictions` again, with its more confident neighbors as memory."""
        predictions = {prediction.frame: prediction for prediction in initial_predictions}
        neighbor_masks = {
            self._select_refinement_crop(track, prediction): {
                neighbor.frame: neighbor.mask
                for neighbor in get_initial_predictions(track.get_neighbor_frames(prediction.frame))
                if neighbor.mask.area and neighbor.uncertainty.probability < prediction.uncertainty.probability
            }
            for prediction in initial_predictions
            if self.predictor.config.use_refinement_pass
            and track.visible_annotated_frames
            and prediction.uncertainty.is_uncertain
            and prediction.mask.area
        }
        for mask_logits in (
            crop_logits
            for sam2_outputs in run_refinement_pass(self.predictor, track, neighbor_masks)
            for crop_logits in _apply_head(sam2_outputs, head)
        ):
            frame, mask = mask_logits.crop.frame, binarize_logits(track, mask_logits, self.clips_to_box)
            # Keep the initial uncertainty, because neighbors raise the confidence more than the accuracy.
            if mask.area:
                predictions[frame] = predictions[frame]._replace(mask=mask, score_map=mask_logits.score_map)
        return list(predictions.values())

    def _select_refinement_crop(self, track: TrackInput, prediction: MaskPrediction) -> Crop:
        get_crop = (
            self.predictor.get_refinement_crop
            if prediction.uncertainty.probability < _MAX_UPSCALING_UNCERTAINTY
            else self.predictor.get_track_crop
        )
        return get_crop(track, prediction.frame)

    def prefetch_features(self, track: TrackInput, frame: int, is_uncertain: bool) -> int:
        """Cache the image features for the mask of `track` in `frame`, and return their size in bytes.

        With `is_uncertain`, include the features of the refinement pass.
        """
        crops = {self.predictor.get_track_crop(track, frame)}
        if is_uncertain and track.visible_annotated_frames:
            crops.add(self.predictor.get_refinement_crop(track, frame))
        return sum(get_byte_size(*self.predictor.get_image_features(track.frame_source, [crop])) for crop in crops)

    def build_example(self, track: TrackInput, frame: int) -> TrainingExample:
        (sam2_outputs,) = run_initial_pass(self.predictor, track, [frame])
        (crop,) = sam2_outputs.crops
        target = crop.compute_coverage(track.manual_masks[frame], crop.size // 2)[None].to(self.executor.device)
        return TrainingExample((build_head_input(sam2_outputs),), target)

    def compute_loss(self, head: Callable[..., Tensor], example: TrainingExample, rng: random.Random) -> Tensor:
        logits = head(*example.inputs)
        return F.binary_cross_entropy_with_logits(logits, example.target) - compute_soft_iou(
            logits.sigmoid(), example.target
        )

    def regularize_head(self, head: nn.Module, mask_count: int) -> None:
        assert isinstance(head, ResidualHead)
        head.scale_residual(mask_count / (mask_count + _HALF_RESIDUAL_MASK_COUNT))


def _apply_head(sam2_outputs: Sam2Outputs, head: HeadTrainer) -> list[MaskLogits]:
    decoder_output = sam2_outputs.decoder_output
    # Confidence is computed before the head, whose training would change the scale of the logits.
    confidence_features = (
        compute_stability_score(decoder_output.logits.mean(-1)),
        decoder_output.predicted_iou[:, 0],
        decoder_output.object_score_logit,
    )
    batch_logits = build_mask_logits(sam2_outputs.crops, head(build_head_input(sam2_outputs)), *confidence_features)
    return [
        mask_logits._replace(is_reference_frame=mask_logits.crop.frame == sam2_outputs.reference_frame)
        for mask_logits in batch_logits
    ]
