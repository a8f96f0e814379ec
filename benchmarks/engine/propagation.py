"""Propagation of a new object in both directions, from one box or click in the middle of its track."""

from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from scipy import ndimage

from benchmarks.engine.data import GroundTruthTrack
from benchmarks.engine.quality import summarize_ious
from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.media.image_io import find_frames
from maskloop.progress import ignore_progress
from maskloop_models.segmentation.interactive import PointPrompt, segment_from_prompts
from maskloop_models.segmentation.propagation import propagate_mask
from maskloop_server.core.settings import Settings
from maskloop_workers.loaders.engines import get_sam2_engine


def measure_propagation(tracks: list[GroundTruthTrack]) -> dict[str, Any]:
    predictor = get_sam2_engine(Settings(), ignore_progress).predictor
    click_ious, box_ious, propagated_ious, overruns = [], [], [], []
    for track in tracks:
        start_frame = track.visible_frames[len(track.visible_frames) // 2]
        true_mask, empty_track = track.true_masks[start_frame], replace(track.build_engine_input([]), boxes={})
        click_ious.append(
            segment_from_prompts(predictor, empty_track, start_frame, [_find_innermost_point(true_mask)], None).iou(
                true_mask
            )
        )
        mask = segment_from_prompts(predictor, empty_track, start_frame, [], Box(*true_mask.bounds()))
        box_ious.append(mask.iou(true_mask))
        frames = sorted(find_frames(track.directory))
        start_index = frames.index(start_frame)
        masks_by_frame = {start_frame: mask}
        for next_frames in (frames[start_index + 1 :], frames[:start_index][::-1]) if mask.area else ():
            masks_by_frame |= propagate_mask(predictor, empty_track, start_frame, mask, next_frames)
        propagated_ious += [
            masks_by_frame[frame].iou(track.true_masks[frame]) if frame in masks_by_frame else 0.0
            for frame in track.visible_frames
        ]
        # Labels also end where an object becomes too small, so only exits at the image's edge are scored.
        for end_frame, direction in ((track.visible_frames[0], -1), (track.visible_frames[-1], 1)):
            if end_frame + direction in frames and _is_at_frame_edge(track.true_masks[end_frame]):
                overruns.append(
                    sum(
                        bool(mask.area) and direction * (frame - end_frame) > 0
                        for frame, mask in masks_by_frame.items()
                    )
                )
    return {"click": fmean(click_ious), "box": fmean(box_ious), "overruns": overruns, **summarize_ious(propagated_ious)}


def _is_at_frame_edge(mask: Mask) -> bool:
    window = mask.bounds()
    return min(window.x0, window.y0, mask.width - window.x1, mask.height - window.y1) <= 1


def _find_innermost_point(mask: Mask) -> PointPrompt:
    boundary_distances = ndimage.distance_transform_edt(np.pad(mask.pixels(), 1))[1:-1, 1:-1]
    y, x = np.unravel_index(boundary_distances.argmax(), boundary_distances.shape)
    return PointPrompt(float(x) + 0.5, float(y) + 0.5, is_positive=True)
