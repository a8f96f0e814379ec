"""A wrapper around any `transformers` object detector that maps its labels to a project's classes."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchvision.ops import batched_nms, box_convert, clip_boxes_to_image

from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import RgbPixels
from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.detection.label_mapping import build_label_mapping
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.hub import load_pretrained_model, resolve_model_directory, transformers_load_lock
from maskloop_models.runtime.optimization import fuse_batch_norms, set_module_precision
from maskloop_models.tracking.appearance import compute_color_histogram
from maskloop_models.tracking.interface import DetectedObject

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
_MIN_SCORE = 0.1
_MIN_BOX_SIDE = 2
_NMS_IOU_THRESHOLD = 0.7
# Precision is about 50% at a score of 0.9 for a softmax detector, and at 0.5 for a sigmoid one. Softmax odds are
# divided by this factor to match.
_SOFTMAX_ODDS = 9


class ObjectDetector:
    confidence_threshold = 0.5  # The score above which a detection is usually correct.

    def __init__(
        self,
        name: str,
        classes: Iterable[str],
        executor: InferenceExecutor,
        progress: ProgressCallback = ignore_progress,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """Load the hub model or local directory `name`.

        `labels` maps its labels to `classes` where the names differ.
        """
        directory = resolve_model_directory(name, progress)
        self.name, self.executor = name, executor
        self._model = load_pretrained_model("AutoModelForObjectDetection", directory).to(executor.device)
        self._preprocessor = _load_preprocessor(
            directory if (directory / "preprocessor_config.json").is_file() else name
        )
        label_names: dict[int, str] = self._model.config.id2label
        self.class_by_label = build_label_mapping(label_names.values(), classes, labels or {})
        self.classes = sorted(set(self.class_by_label.values()))
        self._label_ids_by_class = [
            [label_id for label_id in label_names if self.class_by_label.get(label_names[label_id]) == class_name]
            for class_name in self.classes
        ]
        backbone = next((module for path, module in self._model.named_modules() if path.endswith("backbone")), None)
        probe_input = self._preprocess_images([torch.zeros(3, 16, 800, dtype=torch.uint8)])
        with torch.no_grad():
            self._has_softmax = self._model(probe_input).logits.shape[-1] > len(label_names)
        if backbone is not None:
            fuse_batch_norms(backbone, lambda: self._model(probe_input))
            set_module_precision(backbone, executor.dtype)

    def detect_objects(self, frame_source: FrameSource, frames: Sequence[int]) -> Generator[list[DetectedObject]]:
        """Yield the detections of each of `frames` in order, including those with low scores."""

        def detect_batch(batch: Sequence[int]) -> list[list[DetectedObject]]:
            images = self.executor.map_on_cpu(frame_source.read_frame, batch)
            with torch.inference_mode():
                output = self._model(
                    self._preprocess_images([torch.tensor(image).permute(2, 0, 1) for image in images])
                )
            probabilities = output.logits.softmax(-1) if self._has_softmax else output.logits.sigmoid()
            frame_outputs = zip(batch, images, probabilities.cpu(), output.pred_boxes.cpu(), strict=True)
            return [self._decode_detections(*frame_output) for frame_output in frame_outputs]

        return self.executor.map_batches(detect_batch, frames)

    def _preprocess_images(self, images: list[Tensor]) -> Tensor:
        """Convert (3, height, width) uint8 `images` to the model's (batch, 3, height, width) float32 input."""
        size, image_shape = dict(self._preprocessor.size), images[0].shape[1:]
        if size.get("shortest_edge") and size.get("longest_edge"):
            # `longest_edge` would leave a very wide frame few pixels, so it is raised to give the geometric mean of
            # that pixel count and the usual one.
            aspect_excess = max(image_shape) / min(image_shape) * size["shortest_edge"] / size["longest_edge"]
            size["longest_edge"] = round(size["longest_edge"] * max(1, aspect_excess) ** 0.25)
        prepared = self._preprocessor(images, size=size, return_tensors="pt", input_data_format="channels_first")
        pixels: Tensor = prepared.pixel_values
        return pixels.to(self.executor.device, memory_format=torch.channels_last)

    def _decode_detections(
        self, frame: int, image: RgbPixels, probabilities: Tensor, normalized_boxes: Tensor
    ) -> list[DetectedObject]:
        """Return one frame's detections after score filtering and per-class non-maximum suppression.

        `probabilities` is (queries, labels), and `normalized_boxes` is (queries, 4) cxcywh in fractions of the image.
        """
        height, width, _ = image.shape
        class_probabilities = torch.stack([probabilities[:, columns].sum(1) for columns in self._label_ids_by_class], 1)
        scores, classes = class_probabilities.clamp(max=1).max(1)
        if self._has_softmax:
            scores = scores / (scores + _SOFTMAX_ODDS * (1 - scores))
        boxes = box_convert(normalized_boxes, "cxcywh", "xyxy") * torch.tensor([width, height] * 2)
        boxes = clip_boxes_to_image(boxes, (height, width))
        keep_mask = (scores >= _MIN_SCORE) & ((boxes[:, 2:] - boxes[:, :2]).amin(1) >= _MIN_BOX_SIDE)
        boxes, scores, classes = boxes[keep_mask], scores[keep_mask], classes[keep_mask]
        nms_indexes = batched_nms(boxes, scores, classes, _NMS_IOU_THRESHOLD)
        candidates = zip(
            map(Box._make, boxes[nms_indexes].tolist()),
            scores[nms_indexes].tolist(),
            classes[nms_indexes].tolist(),
            strict=True,
        )
        return [
            DetectedObject(frame, box, score, self.classes[class_index], embedding=compute_color_histogram(image, box))
            for box, score, class_index in candidates
        ]


def _load_preprocessor(source: Path | str) -> Any:
    try:
        with transformers_load_lock:
            from transformers import AutoImageProcessor  # This import takes seconds.

            return AutoImageProcessor.from_pretrained(source, do_pad=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{source} does not say how to prepare images: {str(error).splitlines()[0]}") from error
