"""The SAM 2 engine with real weights, on synthetic frames."""

from statistics import fmean

import numpy as np
import pytest
from PIL import Image, ImageDraw

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.masks.overlaps import MaskLayer, resolve_overlaps
from maskloop.media.frame_source import FrameSource
from maskloop_models.segmentation import propagation
from maskloop_models.segmentation.config import Sam2EngineConfig
from maskloop_models.segmentation.crop_predictor import Sam2CropPredictor
from maskloop_models.segmentation.interactive import PointPrompt, segment_from_prompts
from maskloop_models.segmentation.interface import TrackInput
from maskloop_models.segmentation.propagation import propagate_mask


def render_frames(name, size, *painters):
    """Return a frame source of `size` (width, height) with one frame per painter, and each frame's mask."""
    frames, masks = [], []
    for paint in painters:
        layer = Image.new("RGBA", size)
        paint(ImageDraw.Draw(layer))
        background = np.random.default_rng(0).normal((120, 150, 170), 4, (size[1] // 4, size[0] // 4, 3))
        image = Image.fromarray(background.astype(np.uint8)).resize(size)
        image.paste(layer, mask=layer)
        frames.append(np.asarray(image))
        masks.append(Mask.from_pixels(np.asarray(layer.getchannel("A")) > 0))
    return FrameSource(name, size[1], size[0], frames.__getitem__), masks


def create_disc_painter(x, y, radius, color="#c03020"):
    return lambda image_draw: image_draw.circle((x, y), radius, color)


def paint_disc_with_stem(image_draw):
    image_draw.line((160, 100, 160, 220), "#c03020", 3)
    image_draw.circle((160, 70), 35, "#c03020")


def predict_by_frame(engine, track, weights=None):
    frames = [frame for frame in track.boxes if frame not in track.manual_masks]
    return {prediction.frame: prediction for prediction in engine.predict_masks(track, frames, weights)}


@pytest.mark.parametrize(
    ("size", "painter", "min_iou"),
    [
        pytest.param((320, 240), create_disc_painter(100, 100, 4), 0.7, id="8 pixels"),
        pytest.param(
            (3840, 2160), lambda image_draw: image_draw.ellipse((100, 60, 3740, 2100), "#c03020"), 0.95, id="fills 4K"
        ),
        pytest.param((320, 240), create_disc_painter(0, 230, 60), 0.9, id="truncated by the frame edge"),
        pytest.param((320, 240), paint_disc_with_stem, 0.9, id="thin part"),
    ],
)
def test_shapes_are_segmented_without_manual_masks(engine, request, size, painter, min_iou):
    frame_source, (true_mask,) = render_frames(request.node.name, size, painter)
    mask = predict_by_frame(engine, TrackInput(frame_source, {0: Box(*true_mask.bounds()).expand(1, 1)}, {}))[0].mask
    assert mask.iou(true_mask) > min_iou
    assert mask.bounds() == pytest.approx(true_mask.bounds(), abs=0.05 * true_mask.bounds().width + 1)


def test_subpixel_and_barely_visible_boxes_give_tiny_masks(engine):
    frame_source, _ = render_frames("slivers", (320, 240), create_disc_painter(9, 9, 5), create_disc_painter(9, 9, 5))
    predictions = predict_by_frame(
        engine, TrackInput(frame_source, {0: Box(50.2, 50.2, 50.4, 50.3), 1: Box(319.9, -50, 900, 0.1)}, {})
    )
    assert all(prediction.mask.area <= 16 for prediction in predictions.values()) and len(predictions) == 2


def test_absent_object_gets_an_empty_mask(engine):
    frame_source, masks = render_frames("gone", (320, 240), create_disc_painter(160, 120, 40), lambda image_draw: None)
    box = Box(*masks[0].bounds())
    prediction = predict_by_frame(engine, TrackInput(frame_source, {0: box, 1: box}, {0: masks[0]}))[1]
    assert (prediction.mask.area, prediction.uncertainty.reason) == (0, "nothing seems visible")


def test_overlapping_objects_with_loose_boxes_are_separated(engine):
    colors = ["#c03020", "#208040", "#e0c020", "#402080", "#101010"]
    painters = [
        create_disc_painter(60 + 45 * index, 110 + 20 * (index % 2), 35, color) for index, color in enumerate(colors)
    ]
    frame_source, _ = render_frames("crowd", (320, 240), lambda image_draw: [paint(image_draw) for paint in painters])
    amodal_masks = render_frames("parts", (320, 240), *painters)[1]
    true_masks, _ = resolve_overlaps([MaskLayer(mask, True, depth) for depth, mask in enumerate(amodal_masks)])
    predictions = [
        predict_by_frame(engine, TrackInput(frame_source, {0: Box(*mask.bounds()).expand(5, 5)}, {}))[0]
        for mask in amodal_masks
    ]
    visible_masks, _ = resolve_overlaps(
        [MaskLayer(prediction.mask, False, score_map=prediction.score_map) for prediction in predictions]
    )
    assert min(map(Mask.iou, visible_masks, true_masks)) > 0.85


def test_mask_spans_an_occluder_and_excludes_it(engine, street_scene):
    frame_source, boxes, true_masks = street_scene
    predictions = predict_by_frame(engine, TrackInput(frame_source, boxes[1002], {0: true_masks[1002][0]}))
    assert fmean(prediction.mask.iou(true_masks[1002][frame]) for frame, prediction in predictions.items()) > 0.95
    pole = Mask.from_box(Box(517, 370, 524, 440), frame_source.height, frame_source.width)
    assert (predictions[7].mask & pole).area < 0.2 * pole.area
    assert predictions[7].mask.bounds().x0 < 450 < 600 < predictions[7].mask.bounds().x1


def test_heavily_occluded_manual_mask_does_not_degrade_the_track(engine, street_scene):
    frame_source, boxes, true_masks = street_scene
    occluded_mask = true_masks[2004][0] & Mask.from_box(
        Box(0, 0, frame_source.width, boxes[2004][0].y0 + 12), frame_source.height, frame_source.width
    )
    track = TrackInput(frame_source, {**boxes[2004], 0: Box(*occluded_mask.bounds())}, {0: occluded_mask})
    assert (
        fmean(
            prediction.mask.iou(true_masks[2004][frame])
            for frame, prediction in predict_by_frame(engine, track).items()
        )
        > 0.85
    )


def test_click_and_box_prompts_select_the_expected_object(engine):
    paint_left, paint_right = create_disc_painter(120, 120, 40), create_disc_painter(175, 120, 40, "#c06020")
    frame_source, (union_mask, right_mask) = render_frames(
        "pair", (320, 240), lambda image_draw: (paint_left(image_draw), paint_right(image_draw)), paint_right
    )
    empty_track = TrackInput(frame_source, {}, {})
    assert (
        segment_from_prompts(engine.predictor, empty_track, 1, [PointPrompt(175, 120, True)], None).iou(right_mask)
        > 0.9
    )
    assert segment_from_prompts(engine.predictor, empty_track, 0, [], Box(*right_mask.bounds())).iou(right_mask) > 0.9
    assert (
        segment_from_prompts(
            engine.predictor, empty_track, 0, [PointPrompt(190, 120, True), PointPrompt(100, 120, True)], None
        ).iou(union_mask)
        > 0.9
    )
    assert (
        segment_from_prompts(
            engine.predictor, empty_track, 0, [PointPrompt(190, 120, True), PointPrompt(100, 120, False)], None
        ).iou(right_mask)
        > 0.9
    )


def test_propagation_stops_when_the_object_leaves_the_frame(engine):
    frame_source, masks = render_frames(
        "leaving", (320, 240), *(create_disc_painter(200 + 18 * frame, 120, 30) for frame in range(20))
    )
    propagated_masks = dict(
        propagate_mask(engine.predictor, TrackInput(frame_source, {}, {}), 0, masks[0], range(1, 20))
    )
    assert all(propagated_masks[frame].iou(masks[frame]) > 0.85 for frame in range(1, 8))
    assert max(propagated_masks) <= 11 and not any(
        mask.area for frame, mask in propagated_masks.items() if not masks[frame].area
    )


@pytest.mark.parametrize(("later_score", "expected_frame_count"), [(8.0, 40), (3.0, 17)])
def test_propagation_stops_after_consecutive_low_object_scores(monkeypatch, later_score, expected_frame_count):
    frame_source, mask = FrameSource("blank", 200, 200, None), Mask.from_box(Box(90, 90, 110, 110), 200, 200)
    object_scores = iter([9.0, *[later_score] * 39])
    monkeypatch.setattr(propagation, "_segment_crop", lambda *_: (mask, next(object_scores), False))
    monkeypatch.setattr(propagation, "concatenate_memories", list)
    predictor = Sam2CropPredictor(None, None, None, Sam2EngineConfig())
    monkeypatch.setattr(predictor, "encode_memory", lambda *_: None)
    assert (
        len(list(propagate_mask(predictor, TrackInput(frame_source, {}, {}), 0, mask, range(1, 41))))
        == expected_frame_count
    )
