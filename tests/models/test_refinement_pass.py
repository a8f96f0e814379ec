"""Post-processing, reference frames and the refinement pass, which handle uncertain masks and memories."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from maskloop.active_learning.uncertainty import UncertaintyEstimate
from maskloop.boxes import Box, PixelRect
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop_models.segmentation import inference, reference_frames
from maskloop_models.segmentation.crops import Crop
from maskloop_models.segmentation.head_trainer import HeadTrainer
from maskloop_models.segmentation.interface import MaskPrediction, TrackInput
from maskloop_models.segmentation.postprocessing import build_mask_logits, postprocess_mask
from maskloop_models.segmentation.reference_frames import list_reference_candidates

BLANK_SOURCE = FrameSource("blank", 64, 64, None)
BOX = Box(10, 10, 50, 50)


def create_box_mask(box):
    return Mask.from_box(box, 64, 64)


def postprocess_box_logits(box, visible_box, *, is_tight, object_score_logit=9.0):
    """Return the mask for logits that are positive inside `visible_box` and decrease outside it."""
    manual_masks = {0: create_box_mask(box if is_tight else box.expand(-4, -4))}
    logits = (
        sum(
            torch.from_numpy(create_box_mask(visible_box.expand(margin, margin)).pixels()).float()
            for margin in range(8)
        )
        - 7.5
    )
    confidence_features = torch.tensor([[1.0], [1.0], [object_score_logit]])
    (mask_logits,) = build_mask_logits(
        [Crop("blank", 1, PixelRect(0, 0, 64, 64), 64)], logits[None], *confidence_features
    )
    return postprocess_mask(TrackInput(BLANK_SOURCE, {0: box, 1: box}, manual_masks), mask_logits, True).mask


@pytest.mark.parametrize(
    ("visible_box", "is_tight", "expected"),
    [
        pytest.param(Box(10, 10, 50, 48), True, BOX, id="small gap to a tight box"),
        pytest.param(Box(10, 10, 50, 30), True, Box(10, 10, 50, 30), id="half occluded"),
        pytest.param(Box(10, 10, 50, 48), False, Box(10, 10, 50, 48), id="loose box"),
        pytest.param(Box(8, 8, 52, 52), True, BOX, id="beyond a tight box"),
    ],
)
def test_mask_is_extended_to_a_tight_box_only_across_a_small_gap(visible_box, is_tight, expected):
    assert postprocess_box_logits(BOX, visible_box, is_tight=is_tight).bounds() == expected


def test_only_a_tight_box_at_the_frame_edge_overrides_a_low_object_score():
    edge_box = Box(44, 10, 64, 50)
    assert postprocess_box_logits(edge_box, edge_box, is_tight=True, object_score_logit=-9.0) == create_box_mask(
        edge_box
    )
    assert not postprocess_box_logits(edge_box, edge_box, is_tight=False, object_score_logit=-9.0).area
    assert not postprocess_box_logits(BOX, BOX, is_tight=True, object_score_logit=-9.0).area


@pytest.mark.parametrize("length", [1, 4, 150, 151, 2000])
def test_reference_candidates_are_near_the_frame_and_exclude_its_manual_mask(length):
    track = TrackInput(BLANK_SOURCE, dict.fromkeys(range(0, 3 * length, 3), BOX), {})
    for frame in (0, 3 * (length // 2), 3 * (length - 1)):
        candidates = list_reference_candidates(track, frame)
        assert len(candidates) == min(5, length) and np.abs(np.subtract(candidates, frame)).max() < 3 * 150
        annotated_track = replace(track, manual_masks={candidates[0]: create_box_mask(BOX)})
        assert (
            list_reference_candidates(annotated_track, candidates[0]) == candidates[1:]
            and list_reference_candidates(annotated_track, candidates[-1])[1:] == candidates[1:]
        )
        assert (
            list_reference_candidates(replace(track, manual_masks={candidates[0]: Mask.create_empty(64, 64)}), frame)
            == candidates[1:]
        )


def test_refinement_pass_uses_only_more_confident_neighbors_as_memory(engine, street_scene):
    frame_source, boxes, true_masks = street_scene
    track = TrackInput(frame_source, boxes[2004], {0: true_masks[2004][0]})
    head = HeadTrainer(engine.initial_head, None, engine.executor)
    initial_prediction = MaskPrediction(
        5, Mask.from_box(boxes[2004][5], 540, 960), None, UncertaintyEstimate(0.5, "unstable outline")
    )

    def create_neighbor_source(probability):
        upper_boxes = {frame: Box(0, 0, 960, boxes[2004][frame].center[1]) for frame in (4, 6)}
        upper_halves = {
            frame: true_masks[2004][frame] & Mask.from_box(box, 540, 960) for frame, box in upper_boxes.items()
        }
        return lambda frames: [
            MaskPrediction(frame, upper_halves[frame], None, UncertaintyEstimate(probability, "")) for frame in frames
        ]

    without_neighbors, with_neighbors = (
        engine.refine_predictions(track, [initial_prediction], create_neighbor_source(probability), head)[0]
        for probability in (0.9, 0.01)
    )
    assert (
        without_neighbors.mask.iou(true_masks[2004][5]) > 0.9
        and without_neighbors.uncertainty == initial_prediction.uncertainty
    )
    assert with_neighbors.mask.area < without_neighbors.mask.area
    confident_prediction = initial_prediction._replace(uncertainty=UncertaintyEstimate(0.01, "looks right"))
    assert engine.refine_predictions(track, [confident_prediction], create_neighbor_source(0.0), head) == [
        confident_prediction
    ]


def test_mask_depends_on_its_neighbors_but_not_on_distant_manual_masks(engine, street_scene):
    frame_source, boxes, true_masks = street_scene
    track = TrackInput(frame_source, boxes[2004], {frame: true_masks[2004][frame] for frame in (0, 5, 8, 9)})
    dependencies = engine.get_mask_dependencies(track, 2)
    assert 8 in list_reference_candidates(track, 2) and 9 not in list_reference_candidates(track, 2)
    assert (
        engine.get_mask_dependencies(replace(track, manual_masks={**track.manual_masks, 9: true_masks[2004][7]}), 2)
        == dependencies
    )
    assert (
        engine.get_mask_dependencies(replace(track, manual_masks={**track.manual_masks, 8: true_masks[2004][7]}), 2)
        != dependencies
    )
    assert (
        engine.get_mask_dependencies(replace(track, boxes={**track.boxes, 3: track.boxes[3].expand(1, 1)}), 2)
        != dependencies
    )


@pytest.mark.parametrize(
    ("manual_log_odds", "box_only_log_odds", "memory_log_odds", "manual_frames", "expected"),
    [
        pytest.param(1, -5, 0, [0], (6, "generated"), id="the manual mask is occluded"),
        pytest.param(
            1, -5, 0, [0, 3], (3, "manual"), id="a confident manual mask outranks a more confident generated one"
        ),
        pytest.param(-4, -5, 0, [0], None, id="the manual mask is unoccluded"),
        pytest.param(1, -1, 2, [0], None, id="no box-only prediction is confident"),
        pytest.param(1, -5, -5, [0], (6, None), id="the memory is equally confident"),
    ],
)
def test_reference_frame_is_selected_by_confidence(
    engine, street_scene, monkeypatch, manual_log_odds, box_only_log_odds, memory_log_odds, manual_frames, expected
):
    def score_candidate_frame(predictor, track, frame, conditioning_frames):
        log_odds = (
            memory_log_odds
            if conditioning_frames
            else {0: manual_log_odds, 3: box_only_log_odds + 1, 6: box_only_log_odds}[frame]
        )
        return SimpleNamespace(log_odds=log_odds, logits=torch.ones(1, 8, 8))

    frame_source, boxes, true_masks = street_scene
    track = TrackInput(frame_source, boxes[2004], {frame: true_masks[2004][frame] for frame in manual_frames})
    monkeypatch.setattr(reference_frames, "_score_candidate_frame", score_candidate_frame)
    monkeypatch.setattr(
        engine.predictor,
        "encode_memory",
        lambda *arguments: "manual" if arguments[2] in true_masks[2004].values() else "generated",
    )
    assert reference_frames.select_reference_frame(engine.predictor, track, [0], [3, 6]) == expected


def test_reference_frame_gets_the_highest_uncertainty(engine, street_scene, monkeypatch):
    frame_source, boxes, true_masks = street_scene
    monkeypatch.setattr(inference, "select_reference_frame", lambda *_: reference_frames.ReferenceFrame(5, None))
    predictions = engine.predict_masks(TrackInput(frame_source, boxes[2004], {0: true_masks[2004][0]}), [4, 5], None)
    assert [
        (prediction.uncertainty.probability > 0.99, prediction.uncertainty.reason) for prediction in predictions
    ] == [
        (False, "looks right"),
        (True, "guides its track"),
    ]


def test_empty_mask_is_less_uncertain_near_an_empty_manual_mask():
    confidence_features = torch.tensor([[0.1], [0.1], [-9.0]])
    (mask_logits,) = build_mask_logits(
        [Crop("blank", 10, PixelRect(0, 0, 64, 64), 64)], torch.ones(1, 64, 64), *confidence_features
    )
    near_prediction, far_prediction = (
        postprocess_mask(
            TrackInput(BLANK_SOURCE, {10: BOX, frame: BOX}, {frame: Mask.create_empty(64, 64)}), mask_logits, True
        )
        for frame in (9, 2)
    )
    assert (
        not near_prediction.mask.area
        and near_prediction.uncertainty.is_uncertain
        and near_prediction.uncertainty.probability < 0.5 < far_prediction.uncertainty.probability
    )


def test_batched_refinement_matches_unbatched_refinement(engine, street_scene):
    frame_source, boxes, true_masks = street_scene
    track = TrackInput(frame_source, boxes[2004], {0: true_masks[2004][0]})
    neighbor_masks = {
        engine.predictor.get_track_crop(track, frame): {frame + 1: true_masks[2004][frame + 1]} for frame in (3, 6)
    }
    (batch_output,) = inference.run_refinement_pass(engine.predictor, track, neighbor_masks)
    for logits, (crop, masks) in zip(batch_output.decoder_output.logits, neighbor_masks.items(), strict=True):
        (single_output,) = inference.run_refinement_pass(engine.predictor, track, {crop: masks})
        assert ((single_output.decoder_output.logits[0] > 0) == (logits > 0)).float().mean() > 0.998
