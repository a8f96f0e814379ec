"""Training and validation of the shared head and the per-track heads."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from statistics import fmean
from typing import NamedTuple

from torch import Tensor, nn

from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_models.runtime.executor import InferenceExecutor, set_thread_count
from maskloop_models.segmentation.head_trainer import HeadTrainer, TrainingExample
from maskloop_models.segmentation.interface import HeadTrainingResult, HeadWeights, TrackInput

_MAX_FINE_TUNING_MASKS = 8
_CHUNK_SIZE = 32  # The number of manual masks whose examples are in memory at once.
_RUN_LENGTH = 4  # Consecutive manual masks are processed together, because each is memory for the others.
# On one validation mask, a smaller gain is mostly noise, and such heads made their tracks worse.
_MIN_IOU_GAIN = 0.03
_MIN_VALIDATION_IOU = 0.5
_MAX_IOU_DROP = 0.015

TrainingSampleKey = tuple[TrackInput, int]  # The track and the frame of a manual mask.


class _ScoredExample(NamedTuple):
    example: TrainingExample
    initial_iou: float  # The example's IoU with an untrained head.
    is_validation: bool


class HeadTrainingConfig(NamedTuple):
    fine_tuning_steps: int
    fine_tuning_learning_rate: float
    min_steps: int
    steps_per_mask: int
    learning_rate: float
    min_initial_iou: float  # The shared head is not trained on examples with a lower initial IoU.
    thread_count: int | None  # None selects all cores.


class HeadTrainingMixin(ABC):
    """The training procedures of a mask engine. Subclasses define the examples and the loss."""

    executor: InferenceExecutor
    initial_head: nn.Module
    training_config: HeadTrainingConfig

    @abstractmethod
    def build_example(self, track: TrackInput, frame: int) -> TrainingExample:
        """Return the head's input and target for the manual mask in `frame`. The input must not depend on that mask."""

    @abstractmethod
    def compute_loss(self, head: Callable[..., Tensor], example: TrainingExample, rng: random.Random) -> Tensor: ...

    def regularize_head(self, head: nn.Module, mask_count: int) -> None:  # noqa: B027
        """Regularize a shared `head` that was trained on `mask_count` masks, in place. By default, do nothing."""

    def fine_tune_head(
        self, track: TrackInput, shared_weights: HeadWeights | None, progress: ProgressCallback = ignore_progress
    ) -> HeadTrainingResult:
        """Fine-tune `shared_weights` for `track`. This needs two manual masks, for training and for validation."""
        if len(track.visible_annotated_frames) < 2:
            return HeadTrainingResult(None)
        examples = self._build_examples(
            [(track, frame) for frame in _select_evenly_spaced(track.visible_annotated_frames, _MAX_FINE_TUNING_MASKS)]
        )
        step_count = self.training_config.fine_tuning_steps
        learning_rate = self.training_config.fine_tuning_learning_rate
        head = self._create_trainer(shared_weights)
        on_step = _create_step_callback(progress, "Fine-tuning", 2 * step_count)
        iou_before = head.compute_mean_iou(examples[1::2])
        head.fit_examples(examples[::2], self.compute_loss, step_count, learning_rate, on_step)
        iou_after = head.compute_mean_iou(examples[1::2])
        if iou_after < max(_MIN_VALIDATION_IOU, iou_before + _MIN_IOU_GAIN / math.sqrt(len(examples[1::2]))):
            return HeadTrainingResult(None, iou_before, iou_after)
        head.fit_examples(examples, self.compute_loss, step_count, learning_rate, on_step)
        return HeadTrainingResult(head.get_weights(), iou_before, iou_after)

    def train_shared_head(
        self, tracks: Sequence[TrackInput], progress: ProgressCallback = ignore_progress
    ) -> HeadTrainingResult:
        """Train a shared head from its initial weights on all manual masks of `tracks`.

        The validation masks are added to the training set after the head has passed validation.
        """
        samples = _shuffle_samples(tracks)
        if len(samples) < 2:
            return HeadTrainingResult(None)
        *earlier_chunks, last_chunk = chunks = _split_into_chunks(samples)
        step_count = max(self.training_config.min_steps, self.training_config.steps_per_mask * len(samples)) // len(
            chunks
        )
        head, learning_rate = self._create_trainer(None), self.training_config.learning_rate
        on_step = _create_step_callback(
            progress, "Training the shared head", len(chunks) * step_count + step_count // 2
        )
        mask_count = 0
        for chunk in earlier_chunks:
            if scored_examples := self._build_scored_examples(chunk, progress):
                head.fit_examples(
                    [scored_example.example for scored_example in scored_examples],
                    self.compute_loss,
                    step_count,
                    learning_rate,
                    on_step,
                )
                mask_count += len(scored_examples) // 2
                scored_examples.clear()  # This frees one chunk before the next is built.
        scored_examples = self._build_scored_examples(last_chunk, progress)
        mask_count += len(scored_examples) // 2
        validation_examples = [scored_example for scored_example in scored_examples if scored_example.is_validation]
        if min(len(validation_examples), len(scored_examples) - len(validation_examples)) < 2:
            return HeadTrainingResult(None)
        head.fit_examples(
            [scored_example.example for scored_example in scored_examples if not scored_example.is_validation],
            self.compute_loss,
            step_count,
            learning_rate,
            on_step,
        )
        iou_before = fmean(scored_example.initial_iou for scored_example in validation_examples)
        iou_after = self._copy_regularized(head, mask_count).compute_mean_iou(
            [scored_example.example for scored_example in validation_examples]
        )
        # The head helps on average, so the small validation set can reject it only by a margin.
        if iou_after < iou_before - _MAX_IOU_DROP:
            return HeadTrainingResult(None, iou_before, iou_after)
        head.fit_examples(
            [scored_example.example for scored_example in scored_examples],
            self.compute_loss,
            step_count // 2,
            learning_rate / 2,
            on_step,
        )
        return HeadTrainingResult(self._copy_regularized(head, mask_count).get_weights(), iou_before, iou_after)

    def _build_scored_examples(
        self, samples: Sequence[TrainingSampleKey], progress: ProgressCallback
    ) -> list[_ScoredExample]:
        """Return two examples for each of `samples`, except those under `min_initial_iou`.

        The second example treats the mask as its track's only one, to represent tracks without manual masks. A low
        initial IoU means that SAM selected another object, which is common in the first corrections from the review
        queue. Such examples would only train the head to erase masks.
        """
        sample_variants = [
            (track_variant, frame)
            for track, frame in samples
            for track_variant in (track, replace(track, manual_masks={frame: track.manual_masks[frame]}))
        ]
        examples, untrained_head = self._build_examples(sample_variants, progress), self._create_trainer(None)
        scored_examples = (
            _ScoredExample(example, untrained_head.compute_mean_iou([example]), index // 2 % 3 == 1)
            for index, example in enumerate(examples)
        )
        return [
            scored_example
            for scored_example in scored_examples
            if scored_example.initial_iou >= self.training_config.min_initial_iou
        ]

    def _copy_regularized(self, head: HeadTrainer, mask_count: int) -> HeadTrainer:
        regularized_head = self._create_trainer(head.get_weights())
        self.regularize_head(regularized_head.head, mask_count)
        return regularized_head

    def _create_trainer(self, weights: HeadWeights | None) -> HeadTrainer:
        return HeadTrainer(self.initial_head, weights, self.executor)

    def _build_examples(
        self, samples: Sequence[TrainingSampleKey], progress: ProgressCallback = ignore_progress
    ) -> list[TrainingExample]:
        examples: list[TrainingExample] = []
        for example in self.executor.map_ordered(lambda sample: self.build_example(*sample), samples):
            examples.append(example)
            progress("Reading manual masks", len(examples), len(samples))
        set_thread_count(self.training_config.thread_count)  # This applies to the training that follows.
        return examples


def _shuffle_samples(tracks: Sequence[TrackInput]) -> list[TrainingSampleKey]:
    """Return the non-empty manual masks of `tracks`, deterministically shuffled in runs of `_RUN_LENGTH`."""
    runs = [
        [(track, frame) for frame in track.visible_annotated_frames[start_index : start_index + _RUN_LENGTH]]
        for track in tracks
        for start_index in range(0, len(track.visible_annotated_frames), _RUN_LENGTH)
    ]
    return [sample for run in random.Random(0).sample(runs, len(runs)) for sample in run]


def _split_into_chunks(samples: list[TrainingSampleKey]) -> list[list[TrainingSampleKey]]:
    chunk_count = math.ceil(len(samples) / _CHUNK_SIZE)
    return [
        samples[index * len(samples) // chunk_count : (index + 1) * len(samples) // chunk_count]
        for index in range(chunk_count)
    ]


def _select_evenly_spaced(frames: Sequence[int], max_count: int) -> list[int]:
    return sorted({frames[index * len(frames) // max_count] for index in range(max_count)})


def _create_step_callback(progress: ProgressCallback, status: str, total: int) -> Callable[[], None]:
    """Return a function that reports one more of `total` steps to `progress` on each call."""
    step_counter = count()
    return lambda: progress(status, next(step_counter), total)
