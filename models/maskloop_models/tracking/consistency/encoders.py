"""Encoders that turn a box's crop into the appearance features that are the visual matcher's only input."""

from typing import Any, Protocol

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from maskloop.config.tracker import PAPER_CNN_ENCODER
from maskloop.errors import InputError
from maskloop.media.image_io import RgbPixels
from maskloop.progress import ProgressCallback
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.hub import load_pretrained_model, resolve_model_directory
from maskloop_models.runtime.optimization import fuse_batch_norms

_STRIPE_COUNT = 4
_RESNET_STAGE_COUNT = 2  # Later stages encode the class and lose instance appearance, such as clothing.
_DINO_LAYER_COUNT = 4
_MEAN, _STD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None] * 255


class AppearanceEncoder(Protocol):
    def resize_crop(self, crop: RgbPixels) -> RgbPixels: ...

    def encode_crops(self, crops: Tensor) -> Tensor:
        """Return the (crops, ...) features of the (crops, height, width, 3) uint8 `crops`."""
        ...


def load_encoder(name: str, executor: InferenceExecutor, progress: ProgressCallback) -> AppearanceEncoder:
    return RawPixelEncoder() if name == PAPER_CNN_ENCODER else FrozenEncoder(name, executor, progress)


class RawPixelEncoder:
    """Passes pixels through for the paper's CNN, with each crop in the top left of a zero-padded 64x64 image."""

    def resize_crop(self, crop: RgbPixels) -> RgbPixels:
        height, width = (max(1, round(64 * side / max(crop.shape[:2]))) for side in crop.shape[:2])
        return np.pad(_resize_image(crop, width, height), ((0, 64 - height), (0, 64 - width), (0, 0)))

    def encode_crops(self, crops: Tensor) -> Tensor:
        return crops


class FrozenEncoder:
    """Pools a pretrained network's early features over horizontal stripes of the crop's center, to limit background."""

    def __init__(self, name: str, executor: InferenceExecutor, progress: ProgressCallback) -> None:
        self._executor = executor
        model: Any = load_pretrained_model("AutoModel", resolve_model_directory(name, progress))
        self._is_resnet = model.config.model_type == "resnet"
        if self._is_resnet:
            self._crop_size = 64, 128
            self._layers = nn.Sequential(model.embedder, *model.encoder.stages[:_RESNET_STAGE_COUNT])
            fuse_batch_norms(self._layers, lambda: self._layers(torch.zeros(1, 3, 32, 32)))
        elif model.config.model_type == "dinov2":
            self._crop_size = 4 * model.config.patch_size, 8 * model.config.patch_size
            self._layers = nn.Sequential(model.embeddings, *model.encoder.layer[:_DINO_LAYER_COUNT])
        else:
            raise InputError(f"{name} is a {model.config.model_type}; a tracker's encoder is a ResNet or a DINOv2")
        self._layers.to(executor.device, executor.dtype)

    def resize_crop(self, crop: RgbPixels) -> RgbPixels:
        return _resize_image(crop, *self._crop_size)

    @torch.no_grad()
    def encode_crops(self, crops: Tensor) -> Tensor:
        features = ((crops.permute(0, 3, 1, 2) - _MEAN) / _STD).to(self._executor.device, self._executor.dtype)
        if not self._is_resnet:
            return _pool_stripes(self._layers(features)[:, 1:].mT.unflatten(-1, (8, 4))).half()
        stripes = [_pool_stripes(features := layer(features)) for layer in self._layers]
        return torch.cat(stripes, 1).sqrt().half()  # The square root damps dominant channels.


def _pool_stripes(feature_maps: Tensor) -> Tensor:
    """Pool the central half of (crops, channels, height, width) `feature_maps` to (crops, channels * 4) float32."""
    quarter = feature_maps.shape[-1] // 4
    center_columns = feature_maps[..., quarter:-quarter].float()
    return nn.functional.adaptive_avg_pool2d(center_columns, (_STRIPE_COUNT, 1)).flatten(1).cpu()


def _resize_image(crop: RgbPixels, width: int, height: int) -> RgbPixels:
    interpolation = cv2.INTER_AREA if len(crop) > height else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(crop, (width, height), interpolation=interpolation), np.uint8)
