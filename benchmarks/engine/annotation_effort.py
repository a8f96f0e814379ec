"""The fraction of masks that must be drawn, starting from none, until 95% have an IoU of at least `GOOD_IOU`."""

import random
from statistics import fmean
from typing import Any

from benchmarks.engine.data import GroundTruthTrack
from benchmarks.engine.project_harness import BenchmarkProject, MaskKey, create_benchmark_project
from benchmarks.engine.quality import GOOD_IOU

POLICIES = ("queue", "oracle", "evenly spaced", "random")
TARGET_GOOD_FRACTION = 0.95
MAX_MANUAL_FRACTION = 0.2
_MIN_ROUND_FRACTION = 0.004
_ROUND_GROWTH_RATE = 0.08


def measure_effort(tracks: list[GroundTruthTrack], policy: str) -> dict[str, Any]:
    """Return the quality curve of `tracks` when `policy` selects the masks to correct.

    In each round, the annotator redraws the selected masks regardless of their IoU, and then waits for the workers.
    """
    curve = []
    iou_changes: list[float] = []
    with create_benchmark_project(tracks) as project:
        project.generate_masks()
        ious = project.compute_ious()
        while True:
            manual_fraction = len(project.manual_keys) / len(ious)
            good_fraction = fmean(iou >= GOOD_IOU for iou in ious.values())
            curve.append({"manual": manual_fraction, "good": good_fraction, "iou": fmean(ious.values())})
            if good_fraction >= TARGET_GOOD_FRACTION or manual_fraction >= MAX_MANUAL_FRACTION:
                return {"curve": curve, "track_changes": iou_changes}
            mask_count = max(1, round(len(ious) * max(_MIN_ROUND_FRACTION, _ROUND_GROWTH_RATE * manual_fraction)))
            selected_keys = _select_masks(project, ious, policy, mask_count)
            project.draw_masks(selected_keys)
            project.generate_masks()
            previous_ious, ious = ious, project.compute_ious()
            for track in dict.fromkeys(track for track, _ in selected_keys):
                generated_keys = [(track, frame) for frame in track.boxes if (track, frame) not in project.manual_keys]
                iou_changes += (
                    [fmean(ious[mask_key] - previous_ious[mask_key] for mask_key in generated_keys)]
                    if generated_keys
                    else []
                )


def _select_masks(project: BenchmarkProject, ious: dict[MaskKey, float], policy: str, mask_count: int) -> list[MaskKey]:
    generated_keys = [mask_key for mask_key in ious if mask_key not in project.manual_keys]
    if policy == "queue":
        return project.list_queue(mask_count)
    if policy == "oracle":
        return sorted(generated_keys, key=ious.__getitem__)[:mask_count]
    if policy == "random":
        return random.Random(len(generated_keys)).sample(generated_keys, mask_count)
    annotated_frames = {
        track: [frame for other_track, frame in project.manual_keys if other_track is track]
        for track in project.track_rows
    }
    selected_keys = []
    for _ in range(mask_count):
        selected_keys.append(
            max(
                generated_keys,
                key=lambda mask_key: _compute_annotation_distance(mask_key, annotated_frames[mask_key[0]]),
            )
        )
        annotated_frames[selected_keys[-1][0]].append(selected_keys[-1][1])
    return selected_keys


def _compute_annotation_distance(mask_key: MaskKey, annotated_frames: list[int]) -> int:
    """Return the distance in frames from `mask_key` to the nearest of `annotated_frames`.

    The distance to the frame's reflection at either end of the track counts too.
    """
    track, frame = mask_key
    return min(
        2 * (frame - min(track.boxes)) + 1,
        2 * (max(track.boxes) - frame) + 1,
        *(abs(frame - other_frame) for other_frame in annotated_frames),
    )
