"""Clicks on an existing mask, with the real weights."""

import numpy as np

from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop_models.segmentation.click_refinement import get_click_radius, refine_mask
from maskloop_models.segmentation.interactive import PointPrompt
from maskloop_models.segmentation.interface import TrackInput

CAR_ID, FRAME = 1002, 2


def create_box_mask(frame_source, *corners):
    return Mask.from_box(Box(*corners), frame_source.height, frame_source.width)


def test_clicks_correct_the_clicked_regions_and_keep_a_brushed_region(engine, street_scene):
    frame_source, boxes, true_masks = street_scene
    track, car_mask = TrackInput(frame_source, boxes[CAR_ID], {}), true_masks[CAR_ID][FRAME]
    x0, y0, x1, y1 = car_mask.bounds()
    click_y = (y0 + y1) // 2 + 10
    brushed_region = create_box_mask(frame_source, (x0 + x1) // 2 - 10, y0 - 15, (x0 + x1) // 2 + 10, y0 + 5)
    missing_region = car_mask & create_box_mask(frame_source, x0, y0, x0 + 40, y1)
    surplus_region = create_box_mask(frame_source, x1, click_y - 15, x1 + 30, click_y + 15)
    clicks = [PointPrompt(x0 + 20, click_y, is_positive=True), PointPrompt(x1 + 15, click_y, is_positive=False)]
    refined_mask = refine_mask(
        engine.predictor, track, FRAME, (car_mask - missing_region) | surplus_region | brushed_region, clicks, None
    )
    assert (refined_mask & missing_region).area > 0.8 * missing_region.area
    assert (refined_mask & surplus_region).area < 0.2 * surplus_region.area
    assert (brushed_region - refined_mask).area == 0


def test_click_changes_pixels_only_with_its_polarity_and_within_its_radius(engine, street_scene):
    frame_source, boxes, true_masks = street_scene
    track, mask = TrackInput(frame_source, boxes[CAR_ID], {}), true_masks[CAR_ID][FRAME]
    x0, y0, x1, y1 = mask.bounds()
    rng, changed_area = np.random.default_rng(0), 0
    for index in range(12):
        click = PointPrompt(float(rng.uniform(x0, x1)), float(rng.uniform(y0, y1)), is_positive=index % 2 == 0)
        refined_mask = refine_mask(engine.predictor, track, FRAME, mask, [click], None)
        added, removed = refined_mask - mask, mask - refined_mask
        assert (removed if click.is_positive else added).area == 0
        rows, columns = np.nonzero((added | removed).pixels())
        assert (np.hypot(rows - int(click.y), columns - int(click.x)) <= get_click_radius(mask)).all()
        changed_area += len(rows)
    assert changed_area > 0


def test_a_box_only_adds_pixels_inside_it(engine, street_scene):
    frame_source, _, true_masks = street_scene
    car_mask, brushed_region = true_masks[CAR_ID][FRAME], create_box_mask(frame_source, 5, 5, 30, 30)
    refined_mask = refine_mask(
        engine.predictor, TrackInput(frame_source, {}, {}), FRAME, brushed_region, [], Box(*car_mask.bounds())
    )
    assert refined_mask - create_box_mask(frame_source, *car_mask.bounds()) == brushed_region
    assert (refined_mask - brushed_region).iou(car_mask) > 0.85
