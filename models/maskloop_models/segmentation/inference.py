"""The frozen part of the SAM 2 engine: box-prompted inference with the track's manual masks as memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from maskloop.masks.mask import Mask
from maskloop_models.sam2.decoder import DecoderOutput
from maskloop_models.sam2.memory import MaskMemory, concatenate_memories, stack_memories
from maskloop_models.segmentation.crop_predictor import ImageFeatures, Sam2CropPredictor, build_box_prompts
from maskloop_models.segmentation.crops import Crop
from maskloop_models.segmentation.fusion import fuse_predictions, is_fusion_required, select_informative_frames
from maskloop_models.segmentation.interface import TrackInput
from maskloop_models.segmentation.reference_frames import list_reference_candidates, select_reference_frame


class Sam2Outputs(NamedTuple):
    """The frozen network's outputs for a batch of crops of one size."""

    crops: list[Crop]
    box_corners: Tensor  # (batch, 2, 2) float32, from 0 to 1 over the crop.
    image_features: ImageFeatures
    decoder_output: DecoderOutput
    has_memory: bool
    reference_frame: int | None = None


class _MemorySources(NamedTuple):
    """The frames from which a memory is built."""

    manual_frames: tuple[int, ...]
    reference_candidates: tuple[int, ...]


def run_initial_pass(predictor: Sam2CropPredictor, track: TrackInput, frames: Sequence[int]) -> list[Sam2Outputs]:
    """Run SAM 2 on the boxes of `track` in `frames`, batched by crop size and memory."""
    crop_groups = defaultdict(list)
    for frame in frames:
        crop = predictor.get_track_crop(track, frame)
        crop_groups[crop.size, _select_memory_sources(predictor, track, frame)].append(crop)
    return [_predict_crop_group(predictor, track, crops, sources) for (_, sources), crops in crop_groups.items()]


def run_refinement_pass(
    predictor: Sam2CropPredictor, track: TrackInput, neighbor_masks: Mapping[Crop, Mapping[int, Mask]]
) -> list[Sam2Outputs]:
    """Run SAM 2 on each crop of `neighbor_masks`, with its generated masks, by frame, as additional memory."""
    crop_groups = defaultdict(list)
    for crop, masks in neighbor_masks.items():
        memories, _ = _collect_memories(predictor, track, _select_memory_sources(predictor, track, crop.frame))
        memories += [
            predictor.encode_memory(track.frame_source, predictor.get_track_crop(track, other_frame), mask, age=1)
            for other_frame, mask in masks.items()
        ]
        memory = concatenate_memories(memories)
        crop_groups[crop.size, memory and memory.keys.shape].append((crop, memory))
    outputs = []
    for group in crop_groups.values():
        crops, memory = [crop for crop, _ in group], stack_memories([memory for _, memory in group if memory])
        image_features = predictor.encode_crops(track.frame_source, crops)
        points, point_labels = build_box_prompts(track, crops)
        decoder_output = predictor.decode_masks(image_features, memory, points, point_labels)
        outputs.append(Sam2Outputs(crops, points[:, :2], image_features, decoder_output, memory is not None))
    return outputs


def _predict_crop_group(
    predictor: Sam2CropPredictor, track: TrackInput, crops: list[Crop], sources: _MemorySources
) -> Sam2Outputs:
    image_features = predictor.encode_crops(track.frame_source, crops)
    points, point_labels = build_box_prompts(track, crops)
    memories, reference_frame = _collect_memories(predictor, track, sources)
    conditioned_features = predictor.network.memory_network(image_features.stride16, concatenate_memories(memories))
    decoder_output = predictor.decode_conditioned_features(image_features, conditioned_features, points, point_labels)
    if memories and predictor.config.use_box_only_fusion and is_fusion_required(decoder_output).any():
        has_reference_memory = len(memories) > len(sources.manual_frames)
        is_memory_occluded = [
            not (has_reference_memory or select_informative_frames(track, sources.manual_frames, crop.frame))
            for crop in crops
        ]
        box_only_output = predictor.decode_masks(image_features, None, points, point_labels)
        memory_object_score = predictor.network.mask_decoder.predict_object_score(conditioned_features)
        decoder_output = fuse_predictions(
            decoder_output, box_only_output, memory_object_score, torch.tensor(is_memory_occluded), len(memories)
        )
    return Sam2Outputs(crops, points[:, :2], image_features, decoder_output, bool(memories), reference_frame)


def _select_memory_sources(predictor: Sam2CropPredictor, track: TrackInput, frame: int) -> _MemorySources:
    candidates = list_reference_candidates(track, frame) if predictor.config.use_reference_frame else ()
    return _MemorySources(predictor.select_conditioning_frames(track, frame), tuple(candidates))


def _collect_memories(
    predictor: Sam2CropPredictor, track: TrackInput, sources: _MemorySources
) -> tuple[list[MaskMemory], int | None]:
    """Return the encoded memories of `sources`, and the reference frame or None."""
    frame, memory = select_reference_frame(predictor, track, *sources) or (None, None)
    return predictor.get_conditioning_memories(track, sources.manual_frames) + ([memory] if memory else []), frame
