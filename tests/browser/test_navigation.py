"""Navigation, view options, keyboard access and empty states."""

import re

import numpy as np
from playwright.sync_api import expect

from harness.polling import wait_until
from harness.synthetic_scene import make_box_mask
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence


def test_keys_playback_timeline_and_url_select_the_frame(scene, open_editor):
    editor = open_editor()
    for key, frame in ("f", 2), ("v", 12), ("d", 11), ("c", 1), ("Space", 12), ("Home", 1):
        editor.press_keys(key)
        assert editor.wait_for_frame(frame).get_canvas_pixel(5, 5, layer=0)[0] == 60 + 10 * frame
    editor.find_button("Got it").click()
    row = editor.page.get_by_role("img", name=re.compile("^car 7: frames 1 to 12"))
    row.click(position={"x": row.bounding_box()["width"] * 4.5 / 12, "y": 5})
    editor.wait_for_frame(5).press_keys("Tab")
    expect(editor.page).to_have_url(re.compile(rf"\?frame=5&track={scene.get_track_id(10)}$"))
    editor.page.reload()
    expect(editor.wait_for_frame(5).selected_object_panel).to_contain_text("pedestrian 10")


def test_view_options_change_the_rendering(scene, open_editor):
    scene.store_generated_masks(1, {1: make_box_mask(10, 70, 70, 90)})
    editor = open_editor(frame=2, track=1)

    def probe_mask_visibility():
        return [editor.has_mask_at(x, 40) for x in (40, 100)]

    def is_previous_outline_visible():
        return any(editor.has_mask_at(x, 70.05) for x in np.arange(20, 22, 0.4))

    for key, expected in ("h", [False, True]), ("Shift+H", [True, False]), ("u", [False, False]):
        editor.press_keys(key)
        assert probe_mask_visibility() == expected
        editor.press_keys(key)
    assert (probe_mask_visibility(), is_previous_outline_visible()) == ([True, True], False)
    editor.press_keys("p")
    wait_until(is_previous_outline_visible)

    editor.find_button("View").click()
    editor.page.get_by_role("slider", name="Mask opacity").press("End")
    editor.page.get_by_role("slider", name="Brightness").press("End")
    assert editor.get_canvas_pixel(40, 40)[3] == 255
    expect(editor.stage.locator("canvas").first).to_have_css("filter", "brightness(3) contrast(1)")


def test_a_trackpad_pans_and_pinches(open_editor):
    editor = open_editor()
    editor.find_button("View").click()
    editor.page.get_by_role("switch", name="Trackpad").click()
    editor.hover_points((50, 50))
    zoom, offset_x, top = editor.get_viewport()
    editor.page.mouse.wheel(10, 30)
    wait_until(lambda: editor.get_viewport() == (zoom, offset_x - 10, top - 30))
    with editor.hold_keys("Control"):
        editor.page.mouse.wheel(0, -10)
        wait_until(lambda: editor.get_viewport()[0] > zoom)


def test_help_and_onboarding_hint_close_and_controls_are_keyboard_accessible(open_editor):
    editor = open_editor(track=1)
    page = editor.page
    hint = page.get_by_role("region", name="How it works")
    hint.get_by_role("button", name="Got it").click()
    page.reload()
    editor.wait_for_frame(1).press_keys("Control+s", "F1")
    expect(hint).to_be_hidden()
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Split the track here")
    editor.press_keys("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()

    editor.press_keys("F6", "Tab", "Enter")
    expect(editor.find_button("Smart clicks")).to_have_attribute("aria-pressed", "true")
    editor.press_keys("F6")
    expect(editor.stage).to_be_focused()
    controls = re.findall(r"- (?:button|link|textbox|slider|checkbox)\b(.?.?)", page.locator("body").aria_snapshot())
    assert len(controls) > 40
    assert set(controls) == {' "'}, "a control has no name"
    assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [1366, 768]


def test_missing_resources_show_an_error_and_names_are_escaped(scene, sample, create_signed_in_profile):
    page = create_signed_in_profile().new_page()
    for path, message in ("sequences/99999", "There is no sequence 99999"), ("nowhere", "There is no such page"):
        page.goto(f"{scene.api.base_url}/{path}")
        expect(page.get_by_role("alert")).to_contain_text(message)
    name = "<b>Ünï & co #1?"
    import_sequence(scene.app_context, ImportRequest(name, "empty", sample.frames))
    page.get_by_role("link", name="All projects").click()
    page.get_by_role("link", name=name).click()
    page.get_by_role("link", name="Add a sequence").click()
    expect(page.get_by_role("combobox", name="Project", exact=True)).to_have_value(name)
    page.go_back()
    page.get_by_role("link", name="empty").click()
    expect(page.get_by_text("No objects here")).to_be_visible()


def dispatch_key(editor, key, code, **modifiers):
    """Dispatch a keydown with `key` and `code` of another layout. Playwright's keyboard has only the US layout."""
    editor.stage.dispatch_event("keydown", {"key": key, "code": code, **modifiers})


def test_tool_keys_select_tools_on_layouts_where_they_type_a_plus_sign(scene, open_editor):
    # The mask overlaps car 7, so "Bring to front" would make it manual.
    scene.store_generated_masks(1, {1: make_box_mask(10, 20, 90, 60)})
    editor = open_editor(track=1)
    for code, is_shifted, tool in [
        ("Digit1", True, "Brush"),  # Swiss
        ("Digit3", True, "Add a polygon"),  # Hungarian
        ("Digit4", True, "Subtract a polygon"),  # Turkish
        ("Digit1", False, "Brush"),  # Czech
    ]:
        dispatch_key(editor, "+", code, shiftKey=is_shifted)
        expect(editor.find_button(tool)).to_have_attribute("aria-pressed", "true")
    dispatch_key(editor, "ö", "KeyX")  # The Turkish F layout has X on another key.
    editor.wait_until_saved()
    assert scene.get_shape(1, 1)["origin"] == "generated"
    dispatch_key(editor, "=", "Digit0", shiftKey=True)
    wait_until(lambda: scene.get_shape(1, 1)["origin"] == "manual")


def test_backspace_deletes_the_track_except_during_a_gesture(scene, open_editor):
    editor = open_editor(track=1)
    editor.press_keys("n")
    editor.click_points((20, 30), (60, 30))
    editor.press_keys("Backspace", "Escape")
    editor.wait_until_saved()
    assert 1 in scene.get_tracks()
    editor.press_keys("Backspace")
    wait_until(lambda: 1 not in scene.get_tracks())
