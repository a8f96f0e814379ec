"""The base class of the mask engines, which defines the order of the inference passes."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing

from maskloop_models.segmentation.head_trainer import HeadTrainer
from maskloop_models.segmentation.interface import HeadWeights, MaskLogits, MaskPrediction, TrackInput
from maskloop_models.segmentation.postprocessing import get_clipping_box, postprocess_mask
from maskloop_models.segmentation.training import HeadTrainingMixin
from maskloop_models.segmentation.uncertainty import is_between_empty_masks, is_near_empty_mask, penalize_area_jumps

# Frames are processed outward from a correction in both directions, so a frame's neighbor comes two positions later.
_NEIGHBOR_LAG = 2

InitialPassFunction = Callable[[Sequence[int]], list[MaskPrediction]]


class MaskEngine(HeadTrainingMixin):
    """Predicts the masks of a track in an initial pass and an optional refinement pass."""

    model_name: str

    @abstractmethod
    def predict_logits(self, track: TrackInput, frames: Sequence[int], head: HeadTrainer) -> list[MaskLogits]:
        """Return the logits of `track` in one batch of `frames`, in any order."""

    @property
    def clips_to_box(self) -> bool:
        return True

    def get_mask_dependencies(self, track: TrackInput, frame: int) -> tuple[object, ...]:
        """Return all values of `track` on which the mask in `frame` depends. Their `repr` is hashed and stored."""
        return (
            track.boxes[frame],
            get_clipping_box(track, frame),
            is_between_empty_masks(track, frame),
            is_near_empty_mask(track, frame),
        )

    def refine_predictions(
        self,
        track: TrackInput,
        initial_predictions: Sequence[MaskPrediction],
        get_initial_predictions: InitialPassFunction,
        head: HeadTrainer,
    ) -> list[MaskPrediction]:
        """Return a batch of `initial_predictions` after an optional second pass. By default, they are unchanged.

        `get_initial_predictions` returns the initial predictions of other frames of `track`.
        """
        return list(initial_predictions)

    def predict_masks(
        self, track: TrackInput, frames: Sequence[int], weights: HeadWeights | None
    ) -> Generator[MaskPrediction]:
        """Yield the masks of `track` in `frames`, in that order. If `weights` is None, use the untrained head."""
        head, initial_by_frame = self._create_trainer(weights), dict[int, MaskPrediction]()

        def get_initial_predictions(batch: Sequence[int]) -> list[MaskPrediction]:
            if missing_frames := [frame for frame in batch if frame not in initial_by_frame]:
                new_predictions = self.executor.map_on_cpu(
                    lambda mask_logits: postprocess_mask(track, mask_logits, self.clips_to_box),
                    self.predict_logits(track, missing_frames, head),
                )
                initial_by_frame.update({prediction.frame: prediction for prediction in new_predictions})
            return [initial_by_frame[frame] for frame in batch]

        def refine_batch(batch: Sequence[MaskPrediction]) -> list[MaskPrediction]:
            return self.refine_predictions(track, batch, get_initial_predictions, head)

        with (
            closing(self.executor.map_batches(get_initial_predictions, frames)) as initial_predictions,
            closing(
                self.executor.map_batches(refine_batch, _delay_predictions(initial_predictions, _NEIGHBOR_LAG))
            ) as refined_predictions,
        ):
            yield from penalize_area_jumps(track, refined_predictions)


def _delay_predictions(predictions: Iterable[MaskPrediction], lag: int) -> Iterator[MaskPrediction]:
    """Yield each of `predictions` only after the next `lag` have been computed."""
    buffer: deque[MaskPrediction] = deque()
    for prediction in predictions:
        buffer.append(prediction)
        if len(buffer) > lag:
            yield buffer.popleft()
    yield from buffer
