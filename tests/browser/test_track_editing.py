"""Creation of tracks and correction of their identities."""

import numpy as np
from playwright.sync_api import expect

from harness.synthetic_scene import FRAMES, make_box_mask


def test_a_track_is_drawn_with_keyframes_adjusted_and_marked_outside(scene, open_editor):
    editor = open_editor(frame=2)
    editor.press_keys("b")
    editor.page.get_by_label("Class of the new object").select_option(label="New pedestrian")
    editor.drag_pointer((10, 70), (30, 90))
    editor.go_to_frame(6)
    editor.click_points((40, 70), (60, 90))
    editor.drag_pointer((50, 80), (60, 80))
    editor.drag_pointer((70, 90), (78, 94))
    editor.wait_until_saved()
    assert scene.get_tracks()[11]["exported_id"] == 2011
    assert np.allclose(scene.get_shape(11, 4)["box"], [30, 70, 54, 92], atol=0.3)

    editor.press_keys("e")
    editor.wait_for_frame(2).press_keys("r")
    editor.wait_for_frame(6).go_to_frame(4)
    editor.press_keys("o")
    editor.wait_until_saved()
    assert scene.get_track_frames(11) == [2, 3, 6]
    editor.press_keys(*["Control+z"] * 5)
    editor.wait_until_saved()
    assert 11 not in scene.get_tracks()


def test_split_swap_merge_class_and_delete_are_all_undone(scene, open_editor):
    for track_number in 1, 7:  # The first edit would set this state, and undo does not revert it.
        scene.api.put(f"/api/tracks/{scene.get_track_id(track_number)}/state", json={"state": "in_progress"})
    editor = open_editor(frame=6, track=1)
    snapshot_before, first_mask, second_mask = scene.get_snapshot(), scene.get_mask(1, 6), scene.get_mask(7, 6)

    editor.press_keys("Shift+M")
    editor.click_points((100, 40))
    editor.wait_until_saved()
    assert [scene.get_mask(1, 5), scene.get_mask(1, 6), scene.get_mask(7, 6)] == [first_mask, second_mask, first_mask]

    editor.press_keys("Alt+m")
    expect(editor.object_list).to_contain_text("car 11")
    assert scene.get_track_frames(11) == list(FRAMES[5:])

    editor.go_to_frame(2)
    editor.object_list.get_by_text("car 1", exact=True).click()
    editor.press_keys("m")
    editor.page.get_by_role("region", name="Timeline").get_by_role("button", name="car 11").click()
    editor.wait_until_saved()
    assert scene.get_track_frames(1) == list(FRAMES)

    editor.find_button("Track actions").click()
    editor.page.get_by_role("menuitem", name="pedestrian").click()
    expect(editor.selected_object_panel).to_contain_text("pedestrian 1")
    editor.press_keys("Delete")
    editor.wait_until_saved()
    assert list(scene.get_tracks()) == [7, 10]

    editor.press_keys(*["Control+z"] * 5)
    editor.wait_until_saved()
    assert scene.get_snapshot() == snapshot_before


def test_merging_tracks_of_two_classes_requires_confirmation(scene, open_editor):
    editor = open_editor(track=1)
    dialog = editor.page.get_by_role("dialog", name="Merge tracks of two classes?")
    for button_name, expected_numbers in ("Cancel", [1, 7, 10]), ("Merge as car", [1, 7]):
        editor.press_keys("m")
        editor.click_points((150, 40))
        expect(dialog).to_contain_text("pedestrian 10 become part of car 1")
        editor.find_button(button_name).click()
        expect(dialog).to_be_hidden()
        editor.wait_until_saved()
        assert list(scene.get_tracks()) == expected_numbers


def test_a_new_object_leaves_other_tracks_and_manual_masks_intact(scene, open_editor):
    scene.draw_mask(7, 10, make_box_mask(85, 25, 115, 55))
    _, snapshot_before = scene.get_snapshot()
    editor = open_editor(frame=10)
    editor.draw_polygon(170, 60, 190, 90)
    editor.wait_until_saved()
    expect(editor.selected_object_panel).to_contain_text("car 11")
    for track_number in 7, 11:
        scene.store_generated_masks(track_number, {10: make_box_mask(0, 0, 200, 100)})
    assert scene.get_mask(11, 10) == make_box_mask(170, 60, 190, 90)
    new_track_id = scene.get_track_id(11)
    assert [
        (ignore_region, [shape for shape in shapes if shape[0] != new_track_id])
        for ignore_region, shapes in scene.get_snapshot()[1]
    ] == snapshot_before
