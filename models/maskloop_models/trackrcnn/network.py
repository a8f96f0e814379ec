"""The TrackR-CNN network: torchvision's Mask R-CNN, whose batch is a window of consecutive frames."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.detection.roi_heads import fastrcnn_loss
from torchvision.models.detection.rpn import concat_box_prediction_layers
from torchvision.ops import MultiScaleRoIAlign, box_iou
from torchvision.ops.poolers import LevelMapper

from maskloop_models.runtime.optimization import cast_floats
from maskloop_models.trackrcnn.backbone import StageFeatures, TemporalBackbone
from maskloop_models.trackrcnn.config import EMBEDDING_SIZE, TrackRcnnConfig
from maskloop_models.trackrcnn.losses import (
    FrameTarget,
    build_mask_targets,
    compute_batch_hard_triplet_loss,
    is_inside_region,
)

_FOREGROUND_IOU = 0.5
_MIN_SCORE = 0.2
_BOX_POOL_SIZE, _MASK_POOL_SIZE = 7, 14

FeaturePyramid = dict[str, Tensor]
ImageSize = tuple[int, int]  # Height and width of the scaled frames, before padding.


class FrameDetections(NamedTuple):
    """One frame's detections, in the pixels of the scaled frame."""

    boxes: Tensor
    labels: Tensor
    scores: Tensor
    embeddings: Tensor
    mask_logits: Tensor  # (detections, 28, 28) float32, over each box.


class TrackRcnn(MaskRCNN):  # type: ignore[misc]
    def __init__(self, config: TrackRcnnConfig) -> None:
        preset, class_count = config.preset, len(config.classes) + 1
        super().__init__(
            TemporalBackbone(config),
            min_size=preset.longer_side,
            max_size=preset.longer_side,
            rpn_anchor_generator=AnchorGenerator(preset.anchor_sizes, ((0.5, 1.0, 2.0),) * len(preset.anchor_sizes)),
            rpn_pre_nms_top_n_train=3 * preset.proposal_count,
            rpn_pre_nms_top_n_test=3 * preset.proposal_count,
            rpn_post_nms_top_n_train=2 * preset.proposal_count,
            rpn_post_nms_top_n_test=preset.proposal_count,
            box_roi_pool=_create_roi_pooler(preset.stages, _BOX_POOL_SIZE, 2),
            box_head=TwoMLPHead(preset.pyramid_channels * _BOX_POOL_SIZE**2, preset.box_head_channels),
            box_predictor=FastRCNNPredictor(preset.box_head_channels, class_count),
            box_score_thresh=_MIN_SCORE,
            box_batch_size_per_image=preset.roi_count,
            mask_roi_pool=_create_roi_pooler(preset.stages, _MASK_POOL_SIZE, 2 if config.size == "full" else 1),
            mask_head=MaskRCNNHeads(preset.pyramid_channels, (preset.pyramid_channels,) * preset.mask_layer_count, 1),
            mask_predictor=MaskRCNNPredictor(preset.pyramid_channels, preset.pyramid_channels, class_count),
        )
        self.config = config
        self.association = nn.Linear(preset.box_head_channels, EMBEDDING_SIZE)
        # Under mixed precision, torchvision would compute anchors and boxes in the reduced precision of these outputs.
        heads = self.roi_heads
        for module in (self.backbone.fpn, self.rpn.head, heads.box_predictor, heads.mask_predictor, self.association):
            module.register_forward_hook(lambda _, __, output: cast_floats(output, torch.float32))

    def compute_losses(
        self, stages: StageFeatures, image_size: ImageSize, targets: list[FrameTarget | None]
    ) -> dict[str, Tensor]:
        """Return each loss averaged over a window. A frame whose target is None only provides temporal context."""
        labeled_targets = [target for target in targets if target]
        pyramid = self.backbone.compute_pyramid(stages)
        if len(labeled_targets) < len(targets):
            frame_indexes = [frame_index for frame_index, target in enumerate(targets) if target]
            pyramid = {level: features[frame_indexes] for level, features in pyramid.items()}
        heads, target_dicts = self.roi_heads, [target._asdict() for target in labeled_targets]
        proposals, losses = self._compute_rpn_losses(pyramid, image_size, labeled_targets)
        proposals = [_filter_ignored_proposals(*pair) for pair in zip(proposals, labeled_targets, strict=True)]
        rois, object_indexes, labels, offsets = heads.select_training_samples(proposals, target_dicts)
        features = heads.box_head(heads.box_roi_pool(pyramid, rois, [image_size]))
        losses["class"], losses["box"] = fastrcnn_loss(*heads.box_predictor(features), labels, offsets)
        if self.config.baseline is None:
            track_ids = torch.cat(
                [target.track_ids[indexes] for target, indexes in zip(labeled_targets, object_indexes, strict=True)]
            )
            losses["association"] = compute_batch_hard_triplet_loss(
                self.association(features), track_ids, torch.cat(labels)
            )
        rois, object_indexes, labels = (
            [tensor[label > 0] for tensor, label in zip(tensors, labels, strict=True)]
            for tensors in (rois, object_indexes, labels)
        )
        logits = self._predict_mask_logits(pyramid, image_size, rois, labels)
        mask_targets = [
            build_mask_targets(*arguments, logits.shape[-1])
            for arguments in zip(labeled_targets, rois, object_indexes, strict=True)
        ]
        coverage, weights = torch.cat(mask_targets).unbind(1)
        losses["mask"] = F.binary_cross_entropy_with_logits(logits, coverage, weights)
        return losses

    def predict_instances(
        self, stages: StageFeatures, image_size: ImageSize, fixed_boxes: list[tuple[Tensor, Tensor]] | None = None
    ) -> list[FrameDetections]:
        """Return the detections of each frame of a window.

        With `fixed_boxes`, one (boxes, labels) pair per frame, predict only their masks and embeddings.
        """
        heads, pyramid = self.roi_heads, self.backbone.compute_pyramid(stages)
        if fixed_boxes is None:
            images = _create_image_list(pyramid, image_size, self.config)
            proposals, _ = self.rpn(images, pyramid)
            box_outputs = heads.box_predictor(heads.box_head(heads.box_roi_pool(pyramid, proposals, [image_size])))
            boxes, scores, labels = heads.postprocess_detections(*box_outputs, proposals, images.image_sizes)
        else:
            boxes, labels = map(list, zip(*fixed_boxes, strict=True))
            scores = [box.new_ones(len(box)) for box in boxes]
        counts = [len(box) for box in boxes]
        embeddings = self.association(heads.box_head(heads.box_roi_pool(pyramid, boxes, [image_size]))).split(counts)
        masks = self._predict_mask_logits(pyramid, image_size, boxes, labels).split(counts)
        return [FrameDetections(*tensors) for tensors in zip(boxes, labels, scores, embeddings, masks, strict=True)]

    def _compute_rpn_losses(
        self, pyramid: FeaturePyramid, image_size: ImageSize, targets: list[FrameTarget]
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Run torchvision's `RegionProposalNetwork.forward`, with no loss for background anchors in ignore regions."""
        rpn = self.rpn
        feature_maps = list(pyramid.values())
        images = _create_image_list(pyramid, image_size, self.config)
        level_objectness, offsets = rpn.head(feature_maps)
        anchors = rpn.anchor_generator(images, feature_maps)
        objectness, offsets = concat_box_prediction_layers(level_objectness, offsets)
        boxes = rpn.box_coder.decode(offsets.detach(), anchors).view(len(anchors), -1, 4)
        proposals, _ = rpn.filter_proposals(
            boxes, objectness, images.image_sizes, [level_logits[0].numel() for level_logits in level_objectness]
        )
        labels, matched_boxes = rpn.assign_targets_to_anchors(anchors, [target._asdict() for target in targets])
        for target, label in zip(targets, labels, strict=True):
            if target.ignore_mask is not None:
                label.masked_fill_((label == 0) & is_inside_region(anchors[0], target.ignore_mask), -1)
        losses = rpn.compute_loss(objectness, offsets, labels, rpn.box_coder.encode(matched_boxes, anchors))
        return proposals, dict(zip(("objectness", "proposal"), losses, strict=True))

    def _predict_mask_logits(
        self, pyramid: FeaturePyramid, image_size: ImageSize, boxes: list[Tensor], labels: list[Tensor]
    ) -> Tensor:
        heads, label = self.roi_heads, torch.cat(labels)
        logits: Tensor = heads.mask_predictor(heads.mask_head(heads.mask_roi_pool(pyramid, boxes, [image_size])))
        return logits[torch.arange(len(label), device=label.device), label]


def _create_roi_pooler(stages: tuple[int, ...], output_size: int, sampling_ratio: int) -> Any:
    pooler = MultiScaleRoIAlign([str(level) for level in range(len(stages))], output_size, sampling_ratio)
    # By default, the pooler infers strides from the first frame's height, which fails for a very small height.
    pooler.scales = [0.5 ** (stage + 1) for stage in stages]
    pooler.map_levels = LevelMapper(stages[0] + 1, stages[-1] + 1)
    return pooler


def _filter_ignored_proposals(proposals: Tensor, target: FrameTarget) -> Tensor:
    if target.ignore_mask is None:
        return proposals
    is_foreground = box_iou(proposals, target.boxes).amax(1) >= _FOREGROUND_IOU
    return proposals[is_foreground | ~is_inside_region(proposals, target.ignore_mask)]


def _create_image_list(pyramid: FeaturePyramid, image_size: ImageSize, config: TrackRcnnConfig) -> Any:
    """Return an `ImageList` without pixel data, because torchvision's modules read only its sizes."""
    frame_count, _, height, width = pyramid["0"].shape
    stride = 2 ** (config.preset.stages[0] + 1)
    return ImageList(torch.empty(frame_count, 0, height * stride, width * stride), [image_size] * frame_count)
