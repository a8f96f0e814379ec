"""SAM 2 inference on crops, with cached image features and memories."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.tensor_cache import TensorCache
from maskloop_models.sam2.decoder import BOTTOM_RIGHT, PADDING, TOP_LEFT, DecoderOutput
from maskloop_models.sam2.image_encoder import FeatureMaps
from maskloop_models.sam2.memory import MaskMemory
from maskloop_models.sam2.network import Sam2
from maskloop_models.segmentation.config import Sam2EngineConfig
from maskloop_models.segmentation.crops import Crop, create_crop, normalize_pixels
from maskloop_models.segmentation.fusion import select_informative_frames
from maskloop_models.segmentation.interface import TrackInput

_CONTEXT_SCALE = 1.1
_CONTEXT_MARGIN = 20  # In pixels, so that small objects get proportionally more context.
_SQUARING_EXPONENT = 0.6
_MEMORY_CANDIDATE_COUNT = 8  # The number of manual masks on each side of a frame that may become its memory.


class ImageFeatures(NamedTuple):
    """The encoder output of one crop, (row, column, channel) each, or of a batch, with a leading batch axis."""

    stride4: Tensor
    stride8: Tensor
    stride16: Tensor
    pixels: Tensor  # The normalized pixels at stride 2, rearranged into the 12 channels of a stride-4 map.


class Sam2CropPredictor:
    """Selects crops and runs `network` on them. Image features and memories are stored in `cache`."""

    def __init__(
        self, network: Sam2, executor: InferenceExecutor, cache: TensorCache, config: Sam2EngineConfig
    ) -> None:
        self.network = network
        self.executor = executor
        self.cache = cache
        self.config = config

    def create_context_crop(self, frame_source: FrameSource, frame: int, box: Box) -> Crop:
        """Return the crop of `box` plus context in `frame`, with an aspect ratio closer to 1 than that of `box`."""
        box = box.clip(frame_source.height, frame_source.width)
        longer_side = max(box.width, box.height)
        width, height = (
            _CONTEXT_SCALE * side ** (1 - _SQUARING_EXPONENT) * longer_side**_SQUARING_EXPONENT + _CONTEXT_MARGIN
            for side in (box.width, box.height)
        )
        size = next(size for limit, size in self.config.crop_sizes if math.sqrt(width * height) < limit)
        return create_crop(frame_source, frame, box.expand((width - box.width) / 2, (height - box.height) / 2), size)

    def get_track_crop(self, track: TrackInput, frame: int) -> Crop:
        return self.create_context_crop(track.frame_source, frame, track.boxes[frame])

    def get_refinement_crop(self, track: TrackInput, frame: int) -> Crop:
        crop = self.get_track_crop(track, frame)
        return crop._replace(size=dict(self.config.refinement_crop_sizes)[crop.size])

    def encode_crops(self, frame_source: FrameSource, crops: Sequence[Crop]) -> ImageFeatures:
        """Return the batched features of `crops`, which have one size, in the executor's dtype."""
        tensors_by_field = zip(*self.get_image_features(frame_source, crops), strict=True)
        batches = (torch.stack(tensors) if len(crops) > 1 else tensors[0][None] for tensors in tensors_by_field)
        return ImageFeatures(*(batch.to(self.executor.dtype) for batch in batches))

    def get_image_features(self, frame_source: FrameSource, crops: Sequence[Crop]) -> list[ImageFeatures]:
        """Return the 16-bit features of each of `crops`, and encode those that are not cached."""

        def compute_features(missing_crops: list[Crop]) -> list[ImageFeatures]:
            crop_pixels = torch.stack(
                self.executor.map_on_cpu(lambda crop: crop.read_pixels(frame_source), missing_crops)
            )
            pixels = normalize_pixels(crop_pixels, self.executor.device, self.executor.dtype)
            stride2_pixels = F.pixel_unshuffle(F.avg_pool2d(pixels.permute(0, 3, 1, 2), 2), 2).permute(0, 2, 3, 1)
            batches = [*self.network.image_encoder(pixels), stride2_pixels]
            if pixels.dtype == torch.float32:  # Twice as many float16 features fit in the cache.
                batches = [tensor.half() for tensor in batches]
            return [ImageFeatures(*(tensor[index] for tensor in batches)) for index in range(len(missing_crops))]

        return self.cache.get_or_compute(crops, compute_features)

    def encode_memory(self, frame_source: FrameSource, crop: Crop, mask: Mask, age: int = 0) -> MaskMemory:
        """Return the cached memory of `mask` in `crop`. `age` is 0 for a prompted frame."""

        def compute_memory(_: object) -> list[MaskMemory]:
            binary_mask = (crop.compute_coverage(mask, crop.size) > 0.5).to(self.executor.device, self.executor.dtype)
            return [
                self.network.memory_network.encode_memory(
                    self.encode_crops(frame_source, [crop]).stride16, binary_mask[None], age
                )
            ]

        return self.cache.get_or_compute([(crop, mask, age)], compute_memory)[0]

    def get_conditioning_memories(self, track: TrackInput, frames: Sequence[int]) -> list[MaskMemory]:
        """Return the memory of the manual mask of `track` in each of `frames`."""
        return [
            self.encode_memory(
                track.frame_source, self.get_track_crop(track, other_frame), track.manual_masks[other_frame]
            )
            for other_frame in frames
        ]

    def select_conditioning_frames(self, track: TrackInput, frame: int) -> tuple[int, ...]:
        """Return the frames of the manual masks nearest to `frame`, preferring one from each side.

        `frame` itself is excluded, so that its manual mask can serve as a training or validation target.
        """
        memory_count, split_index = self.config.memory_count, bisect_left(track.visible_annotated_frames, frame)
        earlier_frames = track.visible_annotated_frames[max(0, split_index - _MEMORY_CANDIDATE_COUNT) : split_index][
            ::-1
        ]
        later_frames = [
            other_frame
            for other_frame in track.visible_annotated_frames[split_index : split_index + _MEMORY_CANDIDATE_COUNT]
            if other_frame != frame
        ]
        if informative_frames := select_informative_frames(track, earlier_frames + later_frames, frame):
            earlier_frames, later_frames = (
                [other_frame for other_frame in side_frames if other_frame in informative_frames]
                for side_frames in (earlier_frames, later_frames)
            )
        nearest_frames = sorted(earlier_frames[:1] + later_frames[:1], key=lambda other_frame: abs(other_frame - frame))
        remaining_frames = sorted(
            earlier_frames[1:] + later_frames[1:], key=lambda other_frame: abs(other_frame - frame)
        )
        return tuple(sorted((nearest_frames + remaining_frames)[:memory_count]))

    def decode_masks(
        self, image_features: ImageFeatures, memory: MaskMemory | None, points: Tensor, point_labels: Tensor
    ) -> DecoderOutput:
        """Condition `image_features` on `memory` and decode them. See `MaskDecoder.forward` for the prompt."""
        return self.decode_conditioned_features(
            image_features, self.network.memory_network(image_features.stride16, memory), points, point_labels
        )

    def decode_conditioned_features(
        self, image_features: ImageFeatures, conditioned_features: Tensor, points: Tensor, point_labels: Tensor
    ) -> DecoderOutput:
        """Decode `conditioned_features` (batch, row, column, channel), the output of the memory attention."""
        decoder_output: DecoderOutput = self.network.mask_decoder(
            FeatureMaps(image_features.stride4, image_features.stride8, conditioned_features), points, point_labels
        )
        return decoder_output._replace(logits=decoder_output.logits + self.config.logit_bias)


def build_box_prompts(track: TrackInput, crops: Sequence[Crop]) -> tuple[Tensor, Tensor]:
    """Return the points (batch, 3, 2) float32 and labels (batch, 3) int64 of the box of `track` in `crops`.

    The first two points of each prompt are the box's corners, and the third is padding.
    """
    points = torch.tensor([[*crop.normalize_corners(track.boxes[crop.frame]), (0, 0)] for crop in crops]).clamp(0, 1)
    return points, torch.tensor([TOP_LEFT, BOTTOM_RIGHT, PADDING]).expand(len(crops), -1)
