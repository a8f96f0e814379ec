"""Selection of a reference frame, whose confident mask supplements a memory of occluded views.

Annotators correct the hardest frames first, so all manual masks of a track may show a partly occluded object. The frame
with the most confident box-only prediction then becomes the reference frame, and its mask is added to the memory to
represent the whole object. That mask is a pseudo-label and may include attached items such as bags, so the review queue
ranks it first.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from maskloop_models.sam2.memory import MaskMemory, concatenate_memories
from maskloop_models.segmentation.crop_predictor import Sam2CropPredictor, build_box_prompts
from maskloop_models.segmentation.fusion import compute_output_log_odds
from maskloop_models.segmentation.interface import TrackInput

_SEGMENT_LENGTH = 150  # The number of boxes that have one reference frame in common.
_CANDIDATE_COUNT = 5
_CONFIDENT_LOG_ODDS = -2.5  # A box-only prediction is confident under these log odds of an IoU under 0.75.
_MIN_LOG_ODDS_GAP = 0.5


class _CandidateScore(NamedTuple):
    log_odds: Tensor
    logits: Tensor


class ReferenceFrame(NamedTuple):
    frame: int
    memory: MaskMemory | None  # This is None if the manual masks alone are as confident in this frame.


def list_reference_candidates(track: TrackInput, frame: int) -> list[int]:
    """Return frames evenly spaced over the segment of `track` that contains `frame`.

    Frames with an empty manual mask are excluded. So is `frame` if it has a manual mask, which can then serve as a
    training or validation target.
    """
    frames = track.frames
    segment_count = math.ceil(len(frames) / _SEGMENT_LENGTH)
    segment_index = bisect_left(frames, frame) * segment_count // len(frames)
    positions = (
        (segment_index + (index + 0.5) / _CANDIDATE_COUNT) / segment_count for index in range(_CANDIDATE_COUNT)
    )
    candidates = sorted({frames[int(position * len(frames))] for position in positions})
    return [
        other_frame
        for other_frame in candidates
        if other_frame not in track.manual_masks or (other_frame != frame and track.manual_masks[other_frame].area)
    ]


def select_reference_frame(
    predictor: Sam2CropPredictor, track: TrackInput, conditioning_frames: Sequence[int], candidates: Sequence[int]
) -> ReferenceFrame | None:
    """Return the most confident of `candidates`, preferring one that has a manual mask.

    Return None if `conditioning_frames` is empty, if any of them has a confident box-only prediction, or if no
    candidate has.
    """

    def get_error_log_odds(frame: int, memory_frames: Sequence[int] = ()) -> float:
        return float(_score_candidate_frame(predictor, track, frame, memory_frames).log_odds)

    if not conditioning_frames or any(get_error_log_odds(frame) < _CONFIDENT_LOG_ODDS for frame in conditioning_frames):
        return None
    if not (confident_frames := [frame for frame in candidates if get_error_log_odds(frame) < _CONFIDENT_LOG_ODDS]):
        return None
    best_frame = min(confident_frames, key=lambda frame: (frame not in track.manual_masks, get_error_log_odds(frame)))
    if best_frame in track.manual_masks:
        return ReferenceFrame(best_frame, *predictor.get_conditioning_memories(track, [best_frame]))
    # An equally confident memory may correctly differ: a box-only mask merges a scooter with its rider.
    if get_error_log_odds(best_frame, conditioning_frames) < get_error_log_odds(best_frame) + _MIN_LOG_ODDS_GAP:
        return ReferenceFrame(best_frame, None)
    crop = predictor.get_track_crop(track, best_frame)
    logits = _score_candidate_frame(predictor, track, best_frame, ()).logits
    return ReferenceFrame(
        best_frame, predictor.encode_memory(track.frame_source, crop, crop.to_frame_mask(logits[0], track.frame_source))
    )


def _score_candidate_frame(
    predictor: Sam2CropPredictor, track: TrackInput, frame: int, conditioning_frames: Sequence[int]
) -> _CandidateScore:
    """Return the cached error log odds (1,) and logits (1, row, column) of `frame`, given `conditioning_frames`."""
    crop = predictor.get_track_crop(track, frame)

    def compute_score(_: object) -> list[_CandidateScore]:
        memory = concatenate_memories(predictor.get_conditioning_memories(track, conditioning_frames))
        decoder_output = predictor.decode_masks(
            predictor.encode_crops(track.frame_source, [crop]), memory, *build_box_prompts(track, [crop])
        )
        return [_CandidateScore(compute_output_log_odds(decoder_output), decoder_output.logits.mean(-1))]

    cache_key = (
        crop,
        track.boxes[frame],
        *(
            (other_frame, track.boxes[other_frame], track.manual_masks[other_frame])
            for other_frame in conditioning_frames
        ),
    )
    return predictor.cache.get_or_compute([cache_key], compute_score)[0]
