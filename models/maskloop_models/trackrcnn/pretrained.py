"""Loads the initial weights for a TrackR-CNN training."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor
from torchvision.models.detection import MaskRCNN_ResNet50_FPN_Weights, maskrcnn_resnet50_fpn

from maskloop.errors import InputError
from maskloop.progress import ProgressCallback
from maskloop_models.detection.detector import DEFAULT_DETECTOR
from maskloop_models.detection.label_mapping import match_labels_by_name
from maskloop_models.runtime.hub import resolve_model_directory
from maskloop_models.trackrcnn.config import ResNetShape
from maskloop_models.trackrcnn.network import TrackRcnn

COCO_WEIGHTS_NAME, RANDOM_WEIGHTS_NAME = "coco", "random"
_COCO_WEIGHTS = MaskRCNN_ResNet50_FPN_Weights.COCO_V1
_BODY_PREFIX, _FIRST_BLOCK_KEY = "backbone.body.", "layer1.0.conv1.weight"
_ROWS_PER_CLASS = {"cls_score": 1, "bbox_pred": 4, "mask_fcn_logits": 1}
_NORM_EPSILON = 1e-5


class PretrainedWeights(NamedTuple):
    name: str
    weights: dict[str, Tensor]  # Keyed as in `TrackRcnn.state_dict()`.
    classes: tuple[str, ...] = ()  # The predictors' classes, excluding the background.

    @property
    def resnet_shape(self) -> ResNetShape:
        if not self.weights:
            return ResNetShape()
        blocks = [
            len({key.split(".")[3] for key in self.weights if key.startswith(f"{_BODY_PREFIX}layer{stage}.")}) or 1
            for stage in (1, 2, 3, 4)
        ]
        return ResNetShape(bottleneck=f"{_BODY_PREFIX}layer1.0.conv3.weight" in self.weights, blocks=tuple(blocks))


def resolve_pretrained_weights(name: str | None, progress: ProgressCallback) -> PretrainedWeights:
    """Load `name`: "coco", "random", a weights file, a hub model or a directory.

    None tries "coco", then falls back to `DEFAULT_DETECTOR`.
    """
    if name == RANDOM_WEIGHTS_NAME:
        return PretrainedWeights("random weights", {})
    if name is not None and name != COCO_WEIGHTS_NAME:
        if Path(name).is_file():
            return read_pretrained_weights(Path(name), Path(name).name)
        return read_pretrained_weights(resolve_model_directory(name, progress) / "model.safetensors", name)
    progress("Downloading torchvision's COCO weights", 0, 1)
    try:
        with redirect_stdout(sys.stderr):  # torch logs downloads to stdout, which carries a command's result.
            return convert_coco_weights(maskrcnn_resnet50_fpn(weights=_COCO_WEIGHTS, progress=False).state_dict())
    except OSError as error:
        if name == COCO_WEIGHTS_NAME:
            raise InputError(
                f"torchvision's COCO weights could not be downloaded ({error}). "
                f"Start from {DEFAULT_DETECTOR}, timm/resnet18.a1_in1k or a weights file instead."
            ) from error
    pretrained = resolve_pretrained_weights(DEFAULT_DETECTOR, progress)
    return pretrained._replace(name=f"{pretrained.name}, since torchvision's COCO weights could not be downloaded")


def convert_coco_weights(weights: dict[str, Tensor]) -> PretrainedWeights:
    # These batch norms were trained with an epsilon of 0.
    weights = {key: value - _NORM_EPSILON if key.endswith("running_var") else value for key, value in weights.items()}
    return PretrainedWeights("torchvision's COCO weights", weights, tuple(_COCO_WEIGHTS.meta["categories"][1:]))


def read_pretrained_weights(path: Path, name: str) -> PretrainedWeights:
    """Read the safetensors file `path`: a Maskloop model, a torchvision Mask R-CNN, or any model with a ResNet."""
    try:
        with safe_open(path, "pt") as file:
            card = (file.metadata() or {}).get("maskloop")
        weights = load_file(path)
    except SafetensorError as error:
        raise InputError(f"{name} is not a safetensors file") from error
    prefix = next((key.removesuffix(_FIRST_BLOCK_KEY) for key in weights if key.endswith(_FIRST_BLOCK_KEY)), None)
    if prefix is None:
        raise InputError(f"{name} holds no ResNet with the layer names of torchvision or timm")
    if prefix != _BODY_PREFIX:
        body_weights = {
            _BODY_PREFIX + key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)
        }
        return PretrainedWeights(f"the backbone of {name}", body_weights)
    classes = tuple(json.loads(card)["config"]["classes"]) if card else ()
    if not classes and len(weights.get("roi_heads.box_predictor.cls_score.bias", ())) == 91:
        return convert_coco_weights(weights)._replace(name=name)
    return PretrainedWeights(name, weights, classes)


def apply_pretrained_weights(network: TrackRcnn, pretrained: PretrainedWeights) -> str:
    """Load the compatible weights of `pretrained` into `network`, and return a description of what was loaded."""
    network_weights = network.state_dict()
    row_mapping = {0: 0} | {
        network.config.classes.index(name) + 1: pretrained.classes.index(label) + 1
        for label, name in match_labels_by_name(pretrained.classes, network.config.classes).items()
    }
    compatible_weights = {}
    for key in network_weights.keys() & pretrained.weights.keys():
        value, rows_per_class = pretrained.weights[key], _ROWS_PER_CLASS.get(key.split(".")[-2])
        if rows_per_class and key.startswith("roi_heads.") and value.shape[1:] == network_weights[key].shape[1:]:
            pretrained_rows, value = value.unflatten(0, (-1, rows_per_class)), network_weights[key].clone()
            value.unflatten(0, (-1, rows_per_class))[list(row_mapping)] = pretrained_rows[
                list(row_mapping.values())
            ].to(value)
        if value.shape == network_weights[key].shape:
            compatible_weights[key] = value
    if pretrained.weights and any(
        key.startswith(_BODY_PREFIX) and key not in compatible_weights for key in network_weights
    ):
        raise InputError(f"{pretrained.name} lacks some layers of a plain ResNet that this configuration needs")
    if not all(torch.isfinite(value).all() for value in compatible_weights.values()):
        raise InputError(f"{pretrained.name} holds weights that are not numbers")
    has_heads = "roi_heads.box_head.fc6.weight" in pretrained.weights
    if has_heads and "roi_heads.box_head.fc6.weight" not in compatible_weights:
        network.load_state_dict(
            {key: value for key, value in compatible_weights.items() if key.startswith(_BODY_PREFIX)}, strict=False
        )
        return f"the backbone of {pretrained.name}"
    network.load_state_dict(compatible_weights, strict=False)
    return pretrained.name
