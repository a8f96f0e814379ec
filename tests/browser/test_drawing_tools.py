"""Each drawing tool, from pointer events to the stored pixels."""

import numpy as np
import pytest
from playwright.sync_api import expect

from harness.browser.editor_driver import get_rectangle_corners
from harness.synthetic_scene import EMPTY_MASK, HEIGHT, WIDTH, make_box_mask
from maskloop.masks.mask import Mask

CAR_MASK = make_box_mask(10, 20, 70, 60)
PIXEL_Y, PIXEL_X = np.mgrid[:HEIGHT, :WIDTH]


def create_disc_mask(x, y, radius):
    return Mask.from_pixels(np.hypot(PIXEL_X - x, PIXEL_Y - y) < radius)


def test_polygons_replace_add_and_subtract_and_each_is_one_undo_step(scene, open_editor):
    editor = open_editor(frame=2, track=1)
    expected_masks = [CAR_MASK, make_box_mask(20, 30, 60, 70)]
    expected_masks.append(expected_masks[-1] | make_box_mask(50, 60, 75, 80))
    expected_masks.append(expected_masks[-1] - make_box_mask(30, 40, 40, 50))
    editor.draw_polygon(20, 30, 60, 70)
    editor.draw_polygon(50, 60, 75, 80, key="Shift+3")
    editor.draw_polygon(30, 40, 40, 50, key="Shift+4")
    editor.wait_until_saved()
    assert (scene.get_mask(1, 2), scene.get_shape(1, 2)["origin"]) == (expected_masks[-1], "manual")
    for keys, expected in ("Control+z", expected_masks[-2::-1]), ("Control+Shift+z", expected_masks[1:]):
        for mask in expected:
            editor.press_keys(keys)
            editor.wait_until_saved()
            assert scene.get_mask(1, 2) == mask


def test_polygon_is_traced_corrected_zoomed_and_panned_at_device_pixel_ratio_2(scene, open_editor, create_profile):
    editor = open_editor(track=1, profile=create_profile(scene.api.cookies, device_scale_factor=2))
    first_corner, second_corner, third_corner, fourth_corner = get_rectangle_corners(30, 30, 60, 50)
    editor.press_keys("n")
    editor.click_points(first_corner, (45, 5))
    editor.click_points((45, 5), button="right")
    viewport_before = editor.get_viewport()
    zoom_center = editor.to_screen_points((45, 5))[0]
    editor.page.mouse.wheel(0, -100)
    expect(editor.stage).not_to_have_attribute("data-view", " ".join(map(str, viewport_before)))
    assert np.allclose(editor.to_screen_points((45, 5))[0], zoom_center, atol=1)
    zoom, offset_x, _ = editor.get_viewport()
    editor.drag_pointer((50, 50), (60, 50), button="middle")
    assert np.isclose(editor.get_viewport()[1], offset_x + 10 * zoom, atol=1)
    with editor.hold_keys("Shift"):
        editor.hover_points(second_corner, third_corner, fourth_corner)
    editor.click_points(first_corner)
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == make_box_mask(30, 30, 60, 50)
    assert [editor.has_mask_at(x, 40) for x in (29.8, 30.2, 59.8, 60.2)] == [False, True, True, False]


def test_escape_cancels_a_polygon_and_leaving_the_frame_saves_it(scene, open_editor):
    editor = open_editor(track=1)
    editor.press_keys("n")
    editor.click_points(*get_rectangle_corners(5, 5, 30, 30))
    editor.press_keys("Escape")
    editor.click_points(*get_rectangle_corners(20, 30, 60, 70))
    editor.press_keys("f")
    editor.wait_for_frame(2).wait_until_saved()
    assert (scene.get_mask(1, 1), scene.get_mask(1, 2)) == (make_box_mask(20, 30, 60, 70), CAR_MASK)


def test_brush_adds_pixels_and_eraser_removes_them(scene, open_editor):
    editor = open_editor(track=1)
    editor.press_keys("Shift+1", *"[[[")
    expect(editor.page.get_by_text("5 px")).to_be_visible()
    editor.drag_pointer((20.5, 80.5), (40.5, 80.5), (60.5, 80.5))
    editor.press_keys("Shift+2")
    with editor.hold_keys("Alt"):
        editor.drag_pointer((40, 40), (50, 40), button="right")
    editor.click_points((40.5, 40.5))
    editor.wait_until_saved()
    stroke = make_box_mask(20, 78, 61, 83) | create_disc_mask(20, 80, 2.5) | create_disc_mask(60, 80, 2.5)
    assert scene.get_mask(1, 1) == (CAR_MASK | stroke) - create_disc_mask(40, 40, 7.5)


def test_outline_editing_preserves_other_components_and_holes(scene, open_editor):
    unedited_components = (create_disc_mask(25, 40, 16) - create_disc_mask(25, 40, 4)) | make_box_mask(5, 70, 6, 71)
    scene.store_generated_masks(1, {1: unedited_components | make_box_mask(48, 20, 70, 60)})
    editor = open_editor(track=1)
    editor.press_keys("w")

    editor.drag_pointer((70, 60), (74, 70), (70, 80))
    editor.drag_pointer((48, 60), (48, 80))
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == unedited_components | make_box_mask(48, 20, 70, 80)

    editor.drag_pointer((59, 20), (59, 6))
    editor.wait_until_saved()
    assert (scene.get_mask(1, 1) & make_box_mask(57, 12, 61, 20)).area == 32
    with editor.hold_keys("Alt"):
        editor.click_points((59, 6))
    with editor.hold_keys("Shift"):
        editor.click_points((70, 20))
    editor.click_points((76, 20), (76, 80), (70, 80))
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == unedited_components | make_box_mask(48, 20, 76, 80)

    editor.page.reload()
    editor.wait_for_frame(1).press_keys("w")
    for x in 48, 70, 76:
        editor.drag_pointer((x, 20), (x, 10))
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == unedited_components | make_box_mask(48, 10, 76, 80)


def test_cleared_mask_is_restored_from_the_history(scene, open_editor):
    editor = open_editor(track=1)
    editor.press_keys("x")
    editor.wait_until_saved()
    assert (scene.get_mask(1, 1), scene.get_shape(1, 1)["origin"]) == (EMPTY_MASK, "manual")
    expect(editor.selected_object_panel).to_contain_text("nothing visible")
    editor.press_keys("y")
    editor.page.get_by_role("group", name="Version 1").get_by_role("button", name="Restore").click()
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == CAR_MASK


def test_ignore_region_accepts_polygons_and_boxes_and_excludes_objects(scene, open_editor):
    editor = open_editor()
    editor.press_keys("i")
    editor.click_points(*get_rectangle_corners(2, 50, 30, 90))
    editor.press_keys("b")
    editor.drag_pointer((100, 80), (120, 90))
    editor.wait_until_saved()
    frame_json, region = scene.get_json("/frames/1"), make_box_mask(2, 50, 30, 90) | make_box_mask(100, 80, 120, 90)
    assert (frame_json["uncut_ignore_rle"], frame_json["ignore_rle"]) == (region.rle, (region - CAR_MASK).rle)


def test_depth_keys_set_the_z_order_of_overlapping_masks(scene, open_editor):
    wide_mask = make_box_mask(10, 20, 100, 60)
    scene.draw_mask(7, 1, scene.get_mask(7, 1))
    scene.draw_mask(1, 1, wide_mask)
    editor = open_editor(track=1)
    for key, expected in ("-", make_box_mask(10, 20, 80, 60)), ("+", wide_mask):
        editor.press_keys(key)
        editor.wait_until_saved()
        assert scene.get_mask(1, 1) == expected


def test_a_locked_object_cannot_be_changed(scene, open_editor):
    editor = open_editor(track=1)
    snapshot_before = scene.get_snapshot()
    editor.press_keys("l", "x", "Delete", "o", "Shift+1")
    editor.click_points((40, 80))
    expect(editor.page.get_by_text("Car 1 is locked")).to_be_visible()
    editor.wait_until_saved()
    assert scene.get_snapshot() == snapshot_before


@pytest.mark.parametrize("key", ["l", "h"])
def test_locked_or_hidden_mask_loses_no_pixels_to_a_neighbor(scene, open_editor, key):
    locked_mask = make_box_mask(80, 20, 120, 60)
    scene.draw_mask(1, 2, make_box_mask(10, 20, 100, 60))
    scene.draw_mask(7, 2, locked_mask)
    if key == "h":  # A hidden mask is protected only if it is manual or approved.
        scene.draw_mask(7, 1, locked_mask, "approve")
    editor = open_editor(track=7)
    editor.press_keys(key)
    editor.object_list.get_by_text("car 1", exact=True).click()
    editor.draw_polygon(60, 30, 100, 70)
    expect(editor.page.get_by_text("Locked and hidden masks keep their pixels")).to_be_visible()
    editor.wait_until_saved()
    assert (scene.get_mask(7, 1), scene.get_mask(1, 1)) == (locked_mask, make_box_mask(60, 30, 100, 70) - locked_mask)

    editor.go_to_frame(2)
    editor.press_keys("+")
    expect(editor.page.get_by_text("This would cover a locked or hidden mask")).to_be_visible()
    assert scene.get_mask(7, 2) == locked_mask


def test_editing_a_partly_covered_mask_keeps_its_covered_pixels(scene, open_editor):
    uncut_mask = make_box_mask(10, 20, 100, 60)
    neighbor_mask = make_box_mask(80, 20, 120, 60)
    added_mask = make_box_mask(20, 55, 40, 80)
    scene.draw_mask(1, 1, uncut_mask)
    scene.draw_mask(7, 1, neighbor_mask)
    editor = open_editor(track=1)
    editor.draw_polygon(20, 55, 40, 80, key="Shift+3")
    editor.wait_until_saved()
    assert (scene.get_mask(1, 1), scene.get_mask(7, 1)) == ((uncut_mask | added_mask) - neighbor_mask, neighbor_mask)
    scene.draw_mask(7, 1, EMPTY_MASK)
    assert scene.get_mask(1, 1) == uncut_mask | added_mask
