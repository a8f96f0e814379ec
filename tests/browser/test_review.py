"""The review queue and the contact sheet."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from harness.browser.launcher import double_click
from harness.synthetic_scene import FRAMES, make_box_mask

CAR_MASK = make_box_mask(10, 20, 70, 60)


def get_frame_states(scene, track_number):
    return scene.get_track_json(track_number, "timeline")["states"]


def test_review_queue_is_processed_with_single_keys(scene, open_editor):
    scene.store_generated_masks(10, {9: make_box_mask(140, 10, 160, 70)}, uncertainty=0.95, reason="area jumps")
    scene.store_generated_masks(1, {4: CAR_MASK}, uncertainty=0.8, reason="unstable outline")
    scene.store_generated_masks(
        7, {12: make_box_mask(80, 20, 120, 60)}, uncertainty=0.6, reason="contested with track 1001"
    )
    editor = open_editor()
    reason = editor.page.get_by_role("status", name="Reason")
    initial_viewport = editor.get_viewport()

    editor.press_keys("q")
    expect(reason).to_have_text("Area jumps")
    editor.wait_for_frame(9)
    stage, [(x, y)] = editor.stage.bounding_box(), editor.to_screen_points((150, 40))
    assert abs(x - stage["x"] - stage["width"] / 2) + abs(y - stage["y"] - stage["height"] / 2) < 2
    assert editor.get_viewport()[0] > initial_viewport[0]

    editor.press_keys("a")
    editor.wait_for_frame(4)
    editor.draw_polygon(20, 30, 60, 55)
    editor.press_keys("a")
    expect(reason).to_have_text("Contested with car 1")
    editor.press_keys("Shift+Q")
    editor.wait_for_frame(4).wait_until_saved()
    assert (get_frame_states(scene, 10), get_frame_states(scene, 1)) == ("ggggggggaggg", "gggmgggggggg")


def test_regenerated_masks_are_displayed_and_marked_without_a_reload(scene, open_editor):
    editor = open_editor(frame=3, track=1)
    assert editor.has_mask_at(60, 40)
    scene.draw_mask(1, 1, make_box_mask(10, 20, 40, 60))
    scene.store_generated_masks(1, {3: make_box_mask(10, 20, 40, 60), 4: CAR_MASK})
    expect(editor.selected_object_panel).to_contain_text("changed by the last regeneration")
    assert not editor.has_mask_at(60, 40)
    expect(editor.page.get_by_role("img", name=re.compile("^car 1: .* 1 changed"))).to_be_visible()
    editor.press_keys("g")
    expect(editor.page.get_by_role("checkbox", name="changed by the last regeneration")).to_have_count(1)


def test_contact_sheet_accepts_the_selected_masks_in_bulk(scene, open_editor):
    scene.store_generated_masks(1, {8: CAR_MASK}, uncertainty=0.9)
    editor = open_editor(track=1)
    editor.press_keys("g")
    sheet = editor.page.get_by_role("region", name="Contact sheet")
    cells = sheet.get_by_role("checkbox", name="Frame")
    expect(cells).to_have_count(len(FRAMES))
    expect(cells.last).to_be_in_viewport(ratio=1)
    cells.nth(1).click()
    cells.nth(3).click(modifiers=["Shift"])
    expect(editor.find_button("Accept 8 masks")).to_be_visible()
    editor.press_keys("a")
    editor.wait_until_saved()
    assert get_frame_states(scene, 1) == "agggaaadaaaa"
    editor.press_keys("Control+z")
    editor.wait_until_saved()
    assert get_frame_states(scene, 1) == "gggggggdgggg"

    sheet.get_by_text("By doubt").click()
    expect(cells.first).to_have_accessible_name(re.compile("^Frame 8, Doubtful"))
    cells.nth(1).click()
    double_click(cells.first)
    expect(sheet).to_be_hidden()
    editor.wait_for_frame(8).press_keys("g")
    expect(cells.nth(1)).not_to_be_checked()
    cells.first.hover()
    editor.press_keys("x", "ArrowDown")
    expect(sheet.get_by_role("heading")).to_have_text("car 7")
    editor.wait_until_saved()
    assert scene.get_mask(1, 8).area == 0


def test_contact_sheet_iterates_the_users_unfinished_tracks_and_then_submits_them(
    scene, open_editor, create_signed_in_profile
):
    owner_id = scene.api.get("/api/auth/status").json()["account"]["id"]
    scene.api.put(f"/api/tracks/{scene.get_track_id(7)}/assignee", json={"user_id": owner_id}).raise_for_status()
    editor = open_editor(profile=create_signed_in_profile("annotator-1", "annotator"))
    expect(editor.page.get_by_role("region", name="Review")).to_contain_text("36 to review")
    editor.press_keys("Shift+A", "g")
    for name, next_button_name in ("car 1", "Next track"), ("pedestrian 10", "Done"):
        expect(editor.page.get_by_role("region", name="Contact sheet").get_by_role("heading")).to_have_text(name)
        editor.find_button("Accept 11 masks").click()
        editor.find_button(next_button_name).click()
    assert [get_frame_states(scene, track_number) for track_number in (1, 7)] == ["a" * 12, "a" + "g" * 11]
    editor.find_button("Hand in 2 finished tracks").click()
    expect(editor.page.get_by_role("link", name="Find more work")).to_be_visible()
    assert [track["state"] for track in scene.get_tracks().values()] == ["in_review", "in_progress", "in_review"]
    editor.press_keys("Control+z")
    expect(editor.find_button("Hand in 2 finished tracks")).to_be_visible()


def test_the_sheet_fills_splits_and_deletes_tracks(scene, open_editor):
    scene.apply_edit("mark_outside", 1, frame=4, until="keyframe")
    editor = open_editor(track=1)
    editor.press_keys("g")
    sheet = editor.page.get_by_role("region", name="Contact sheet")
    expect(sheet.get_by_role("checkbox", name="after 1 frame without the object")).to_be_visible()
    editor.find_button("Fill 1 missing frame").click()
    expect(sheet.get_by_role("button", name="Frame 4, No mask yet")).to_be_visible()
    sheet.get_by_role("checkbox", name="Frame 9,").hover()
    editor.press_keys("Alt+m")
    expect(sheet.get_by_role("checkbox", name="Frame")).to_have_count(7)
    expect(editor.find_button("Accept 7 masks")).to_be_visible()
    editor.press_keys("Delete")
    expect(sheet.get_by_role("heading")).to_have_text("car 7")
    editor.wait_until_saved()
    assert {track_number: scene.get_track_frames(track_number)[0] for track_number in scene.get_tracks()} == {
        7: 1,
        10: 1,
        11: 9,
    }


def test_accepting_during_a_pending_click_request_saves_its_mask(scene, open_editor):
    editor = open_editor(track=1)
    held_routes = []
    editor.intercept_requests("**/segment", lambda route: held_routes.append(route))
    editor.press_keys("s")
    with editor.page.expect_request("**/segment"):
        editor.click_points((40, 40))
    editor.press_keys("a")
    expect(editor.save_state).to_have_text("Saving…")
    for route in held_routes:
        route.fulfill(json={"rle": make_box_mask(20, 30, 50, 50).rle})
    expect(editor.selected_object_panel).to_contain_text("Manual")
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == make_box_mask(20, 30, 50, 50)


def open_sheet_by_uncertainty(open_editor, page_size):
    editor = open_editor(track=1)
    preferences = f"{{state: {{sheetSize: {page_size}, sheetOrder: 'doubt'}}, version: 0}}"
    editor.page.evaluate(f"localStorage['maskloop-preferences'] = JSON.stringify({preferences})")
    editor.page.reload()
    editor.wait_for_frame(1).press_keys("g")
    return editor


def list_sheet_frames(editor):
    return editor.page.locator("button[data-frame]").evaluate_all("cells => cells.map(cell => +cell.dataset.frame)")


def test_sheet_sorted_by_uncertainty_keeps_its_pages_while_masks_are_accepted(scene, open_editor):
    for frame in FRAMES:
        scene.store_generated_masks(1, {frame: CAR_MASK}, uncertainty=frame / 1000)
    editor = open_sheet_by_uncertainty(open_editor, page_size=4)
    editor.find_button("Accept 4 masks").click()
    editor.wait_until_saved()
    # Once this mask is displayed, the page has been fetched again.
    scene.draw_mask(1, 12, make_box_mask(20, 30, 60, 55))
    expect(editor.page.get_by_role("button", name="Frame 12, Manual")).to_be_visible()
    assert list_sheet_frames(editor) == [12, 11, 10, 9]
    editor.press_keys("a")
    expect(editor.find_button("Accept 4 masks")).to_be_visible()
    assert (list_sheet_frames(editor), get_frame_states(scene, 1)) == ([8, 7, 6, 5], "ggggggggaaam")
    editor.press_keys("a", "a")
    expect(editor.page.get_by_role("checkbox", name="Frame 4,")).to_be_visible()
    editor.wait_until_saved()
    assert (list_sheet_frames(editor), get_frame_states(scene, 1)) == ([4, 3, 2, 1], "ggggaaaaaaam")


def test_the_sheet_does_not_accept_a_mask_whose_image_is_missing(scene, open_editor):
    editor = open_editor(track=1)
    editor.intercept_requests("**/frames/3/crop*", lambda route: route.abort())
    editor.press_keys("g")
    expect(editor.find_button("Accept 11 masks")).to_be_visible()
    expect(editor.find_button("Approve track")).to_be_disabled()
    editor.press_keys("Shift+A", "a")
    editor.wait_until_saved()
    assert get_frame_states(scene, 1) == "aagaaaaaaaaa"


def test_a_repeated_key_does_not_act_on_a_page_that_has_just_appeared(scene, open_editor, create_signed_in_profile):
    profile = create_signed_in_profile()
    profile.clock.install(time=datetime(2030, 1, 1, tzinfo=UTC))
    editor = open_editor(track=1, profile=profile)
    editor.press_keys("g")
    editor.find_button("Accept 12 masks").click()
    editor.wait_until_saved()
    expect(editor.find_button("Next track")).to_be_visible()
    # The page's clock advances only until the next track appears, so its masks get almost no display time.
    profile.clock.pause_at(editor.page.evaluate("Date.now()") / 1000 + 10)
    editor.press_keys("a")
    while editor.page.get_by_role("checkbox", name="Frame").count() < 12:
        profile.clock.run_for(20)
    editor.press_keys("a", "Shift+A", "Delete")
    profile.clock.resume()
    expect(editor.find_button("Accept 12 masks")).to_be_visible()
    editor.wait_until_saved()
    assert get_frame_states(scene, 7) == "g" * 12


def test_selection_is_cleared_when_an_uncertain_mask_is_regenerated(scene, open_editor):
    scene.store_generated_masks(1, {8: CAR_MASK}, uncertainty=0.9)
    editor = open_editor(track=1)
    editor.press_keys("g")
    cell = editor.page.get_by_role("checkbox", name="Frame 8,")
    cell.click()
    expect(cell).to_be_checked()
    scene.store_generated_masks(1, {8: make_box_mask(10, 20, 30, 30)}, uncertainty=0.9)
    expect(cell).not_to_be_checked()
