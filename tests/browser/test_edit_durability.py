"""Durability of edits across network failures, closed tabs, concurrent edits and regeneration."""

from playwright.sync_api import expect

from harness.browser.editor_driver import EditorDriver, get_rectangle_corners
from harness.polling import wait_until
from harness.synthetic_scene import make_box_mask

CORRECTION_BOX = (20, 30, 60, 70)


def test_offline_edits_persist_after_the_tab_is_closed(scene, open_editor, create_signed_in_profile):
    profile = create_signed_in_profile()
    editor = open_editor(track=1, profile=profile)
    for frame in 1, 2:
        editor.draw_polygon(*CORRECTION_BOX)
        editor.press_keys("f")
        editor.wait_for_frame(frame + 1).wait_until_saved()
    profile.set_offline(True)
    editor.draw_polygon(*CORRECTION_BOX)
    editor.draw_polygon(30, 40, 40, 50, key="Shift+4")
    editor.press_keys("Escape", "Escape")
    editor.draw_polygon(170, 60, 190, 90)
    editor.draw_polygon(175, 65, 180, 70, key="Shift+4")
    expect(editor.save_state).to_have_text("Offline: 4 edits waiting")
    editor.page.close()
    assert scene.get_shape(1, 3)["origin"] == "generated"

    profile.set_offline(False)
    open_editor(profile=profile).wait_until_saved()
    assert [scene.get_mask(1, frame) for frame in (1, 2, 3)] == [make_box_mask(*CORRECTION_BOX)] * 2 + [
        make_box_mask(*CORRECTION_BOX) - make_box_mask(30, 40, 40, 50)
    ]
    assert scene.get_mask(11, 3) == make_box_mask(170, 60, 190, 90) - make_box_mask(175, 65, 180, 70)


def test_edit_whose_response_is_lost_is_stored_once(scene, open_editor, create_signed_in_profile):
    profile = create_signed_in_profile()
    # Patch `fetch` in the page, because `route.fetch` loses the request body in Firefox.
    profile.add_init_script("""{
        const send = window.fetch;
        window.editRequestCount = 0;
        window.fetch = async (...parameters) => {
            const response = await send(...parameters);
            if (response.url.endsWith("/edits") && ++window.editRequestCount === 1) throw new TypeError("lost");
            return response;
        };
    }""")
    editor = open_editor(profile=profile)
    editor.draw_polygon(170, 60, 190, 90)
    editor.wait_until_saved()
    assert editor.page.evaluate("window.editRequestCount") == 2
    assert list(scene.get_tracks()) == [1, 7, 11, 10]


def test_second_tab_gets_a_conflict_and_keeps_its_draft(scene, open_editor, create_signed_in_profile):
    profile = create_signed_in_profile()
    first_editor, second_editor = (open_editor(track=1, profile=profile) for _ in range(2))
    second_editor.press_keys("n")
    second_editor.click_points(*get_rectangle_corners(*CORRECTION_BOX))
    first_editor.draw_polygon(5, 5, 30, 30)
    first_editor.wait_until_saved()
    second_editor.press_keys("n")
    expect(second_editor.draft_alert).to_contain_text("Somebody has changed this mask")
    expect(second_editor.save_state).to_have_text("1 drawing not saved")
    assert scene.get_mask(1, 1) == make_box_mask(5, 5, 30, 30)

    second_editor.page.reload()
    second_editor.find_button("Keep mine").click()
    expect(second_editor.draft_alert).to_be_hidden()
    second_editor.wait_until_saved()
    assert scene.get_mask(1, 1) == make_box_mask(*CORRECTION_BOX)
    assert make_box_mask(5, 5, 30, 30).rle in [entry["rle"] for entry in scene.get_track_json(1, "frames/1/history")]


def test_drawing_on_a_concurrently_merged_track_is_recoverable(scene, open_editor):
    editor = open_editor(track=1)
    editor.press_keys("n")
    editor.click_points(*get_rectangle_corners(*CORRECTION_BOX))
    scene.apply_edit("merge_tracks", 7, other_id=scene.get_track_id(1))
    expect(editor.page.get_by_role("region", name="Timeline")).to_contain_text("2 tracks")
    editor.press_keys("n")
    expect(editor.draft_alert).to_contain_text("merged into another")
    expect(editor.find_button("Save as a new object")).to_be_visible()
    editor.object_list.get_by_text("car 7").click()
    editor.find_button("Save to car 7").click()
    editor.wait_until_saved()
    assert scene.get_mask(7, 1) == make_box_mask(*CORRECTION_BOX)


def test_a_regenerated_mask_never_replaces_the_one_being_edited(scene, open_editor):
    editor = open_editor(track=1)
    editor.press_keys("Shift+3")
    editor.click_points(*get_rectangle_corners(50, 50, 75, 80))
    scene.store_generated_masks(1, {1: make_box_mask(0, 0, 8, 8)}, uncertainty=0.9)
    expect(editor.selected_object_panel).to_contain_text("Doubtful")
    assert (editor.has_mask_at(15, 25), editor.has_mask_at(4, 4)) == (True, False)
    editor.press_keys("n")
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == make_box_mask(10, 20, 70, 60) | make_box_mask(50, 50, 75, 80)


def test_unloading_during_a_polygon_requests_confirmation_and_keeps_a_draft(scene, open_editor):
    editor = open_editor(track=1)
    editor.press_keys("n")
    editor.click_points(*get_rectangle_corners(*CORRECTION_BOX))
    dialog_types = []
    editor.page.on("dialog", lambda dialog: (dialog_types.append(dialog.type), dialog.accept()))
    editor.page.reload()
    assert dialog_types == ["beforeunload"]
    expect(editor.draft_alert).to_contain_text("closed before you finished")
    assert scene.get_shape(1, 1)["origin"] == "generated"
    editor.find_button("Keep mine").click()
    expect(editor.draft_alert).to_be_hidden()
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == make_box_mask(*CORRECTION_BOX)


def test_editor_resynchronizes_after_a_server_restart(maskloop, sample, create_profile):
    sequence_id = maskloop.run_json_command("import", "p", sample.frames)["sequence_id"]
    url = maskloop.start_server()
    page = create_profile(maskloop.api.cookies).new_page()
    page.goto(f"{url}/sequences/{sequence_id}")
    editor = EditorDriver(page).wait_for_frame(0)
    maskloop.server.terminate()
    maskloop.server.wait()
    editor.draw_polygon(100, 100, 200, 200)
    expect(editor.save_state).to_contain_text("Offline")
    editor.press_keys("End")
    expect(page.get_by_role("alert")).to_contain_text("Frame 11 could not be loaded")

    maskloop.start_server(port=url.rpartition(":")[2])
    editor.wait_for_frame(11).wait_until_saved()
    assert wait_until(lambda: maskloop.api.get(f"/sequences/{sequence_id}/tracks").json())
