"""Training of the per-track heads and the shared head."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

from harness.street_scene import dilate_masks
from harness.tiny_models import save_tiny_resnet
from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.segmentation.fcn_engine import FcnEngine
from maskloop_models.segmentation.interface import TrackInput


def build_track(street_scene, object_id, true_masks, frames):
    frame_source, boxes, _ = street_scene
    return TrackInput(frame_source, boxes[object_id], {frame: true_masks[frame] for frame in frames})


def compute_mean_iou(engine, track, weights, true_masks):
    frames = [frame for frame in track.boxes if frame not in track.manual_masks][::2]
    return fmean(
        prediction.mask.iou(true_masks[prediction.frame]) for prediction in engine.predict_masks(track, frames, weights)
    )


def test_fine_tuning_learns_the_annotation_style(engine, street_scene):
    true_masks = dilate_masks(street_scene[2][2004])
    track = build_track(street_scene, 2004, true_masks, [2, 9])
    result = engine.fine_tune_head(track, None)
    assert result.score_after > result.score_before
    assert (
        compute_mean_iou(engine, track, result.weights, true_masks)
        > compute_mean_iou(engine, track, None, true_masks) + 0.03
    )


def test_fine_tuning_is_rejected_if_the_validation_iou_drops(engine, street_scene):
    true_masks = street_scene[2][2004]
    result = engine.fine_tune_head(
        build_track(street_scene, 2004, true_masks | dilate_masks({2: true_masks[2]}), [2, 9]), None
    )
    assert result.score_after < result.score_before
    assert result.weights is None


def test_shared_head_generalizes_to_a_track_without_manual_masks(engine, street_scene):
    true_masks = {object_id: dilate_masks(masks) for object_id, masks in street_scene[2].items()}
    training_result = engine.train_shared_head(
        [build_track(street_scene, object_id, true_masks[object_id], range(0, 12, 2)) for object_id in (2003, 1001)]
    )
    unannotated_track = build_track(street_scene, 2004, true_masks[2004], [])
    assert (
        compute_mean_iou(engine, unannotated_track, training_result.weights, true_masks[2004])
        > compute_mean_iou(engine, unannotated_track, None, true_masks[2004]) + 0.02
    )


def test_heavily_occluded_masks_alone_train_no_shared_head(engine, street_scene):
    true_masks = street_scene[2][2004]
    tiny_masks = {
        frame: Mask.from_box(Box(*mask.bounds()[:2], *np.add(mask.bounds()[:2], 8)), 540, 960)
        for frame, mask in true_masks.items()
    }
    assert engine.train_shared_head([build_track(street_scene, 2004, tiny_masks, [0, 4, 8])]).weights is None


@pytest.mark.parametrize(("frame", "expected"), [(0, (10, 20)), (20, (10, 30)), (21, (20, 30)), (2500, (1980, 1990))])
def test_conditioning_frames_are_the_nearest_manual_frames_except_the_target(engine, street_scene, frame, expected):
    manual_masks = dict.fromkeys(range(10, 2000, 10), street_scene[2][1002][0]) | {22: Mask.create_empty(540, 960)}
    assert (
        engine.predictor.select_conditioning_frames(
            replace(build_track(street_scene, 1002, {}, []), manual_masks=manual_masks), frame
        )
        == expected
    )


def test_fcn_engine_predicts_the_box_at_first_and_improves_with_training(street_scene, tmp_path):
    engine = FcnEngine.from_pretrained(save_tiny_resnet(tmp_path), "tiny", InferenceExecutor())
    engine.training_config = engine.training_config._replace(min_steps=40, steps_per_mask=1)
    true_masks = street_scene[2][1002]
    track = build_track(street_scene, 1002, true_masks, range(0, 12, 3))
    assert 0.5 < (untrained_iou := compute_mean_iou(engine, track, None, true_masks)) < 0.75
    assert compute_mean_iou(engine, track, engine.train_shared_head([track]).weights, true_masks) > untrained_iou + 0.15
