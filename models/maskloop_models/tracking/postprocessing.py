"""Filtering and gap interpolation of complete tracks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean

from maskloop.boxes import Box
from maskloop_models.tracking.interface import DetectedObject, DetectionTrack
from maskloop_models.tracking.preprocessing import TRACK_ACTIVATION_THRESHOLD

_MIN_TRACK_LENGTH = 4
_MAX_INTERPOLATED_GAP = 64


def interpolate_gaps(track: DetectionTrack, frames: Sequence[int], max_gap: int) -> DetectionTrack:
    """Interpolate boxes over gaps of up to `max_gap` frames. `frames` are the sequence's frame numbers, in order."""
    interpolated = track[:1]
    for before, after in pairwise(track):
        missing_frames = frames[bisect_right(frames, before.frame) : bisect_left(frames, after.frame)]
        if len(missing_frames) <= max_gap:
            for step, frame in enumerate(missing_frames, 1):
                fraction = step / (len(missing_frames) + 1)
                box = Box(*(start + (end - start) * fraction for start, end in zip(before.box, after.box, strict=True)))
                interpolated.append(
                    DetectedObject(frame, box, min(before.score, after.score), before.class_name, is_interpolated=True)
                )
        interpolated.append(after)
    return interpolated


def remove_short_tracks(tracks: Iterable[DetectionTrack], min_length: int) -> list[DetectionTrack]:
    """Return the tracks that have at least `min_length` non-interpolated detections."""
    return [track for track in tracks if sum(not detection.is_interpolated for detection in track) >= min_length]


def postprocess_tracks(
    tracks: Iterable[DetectionTrack], frames: Sequence[int], *, interpolate: bool = True
) -> list[DetectionTrack]:
    """Drop tracks that are short or have a low mean score and, if `interpolate`, fill the gaps of the rest."""
    kept_tracks = [
        track
        for track in remove_short_tracks(tracks, _MIN_TRACK_LENGTH)
        if fmean(detection.score for detection in track) >= TRACK_ACTIVATION_THRESHOLD
    ]
    return (
        [interpolate_gaps(track, frames, _MAX_INTERPOLATED_GAP) for track in kept_tracks]
        if interpolate
        else kept_tracks
    )
