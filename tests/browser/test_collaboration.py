"""Concurrent users in one project: the shared review queue, assignments, review and concurrent changes."""

import re

from playwright.sync_api import expect

from harness.browser.editor_driver import EditorDriver, fill_fields, find_button, get_rectangle_corners
from harness.installation import Installation
from harness.polling import wait_until
from harness.synthetic_scene import FRAMES, make_box_mask
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

CORRECTION_BOX = (20, 30, 60, 55)
CAR_MASK = make_box_mask(10, 20, 70, 60)


def find_track_state(editor):
    return editor.page.get_by_role("group", name="Track state")


def find_contact_sheet(editor):
    return editor.page.get_by_role("region", name="Contact sheet")


def set_track_state(scene, track_number, state):
    request_body = {"state": state, "revision": scene.get_json("")["revision"]}
    scene.api.put(f"/api/tracks/{scene.get_track_id(track_number)}/state", json=request_body).raise_for_status()


def test_two_users_never_claim_the_same_mask(scene, open_project_page):
    editors = []
    for name in "annotator-1", "annotator-2":
        page = open_project_page("work", name, "annotator")
        find_button(page, "Start fixing").click()
        expect(page.get_by_role("status", name="Reason")).to_be_visible()
        editors.append(EditorDriver(page))
    expect(editors[0].page.get_by_role("img", name="Also here: annotator-2")).to_be_visible()

    def get_current_item(editor):
        return editor.selected_object_panel.get_by_role("heading").inner_text(), editor.page.get_by_label(
            "Frame number"
        ).input_value()

    claimed_items = []
    for editor in editors * 5:
        claimed_items.append(get_current_item(editor))
        editor.press_keys("q")
        wait_until(lambda: get_current_item(editor) != claimed_items[-1])  # noqa: B023
    assert len(set(claimed_items)) == 10

    editors[1].page.get_by_role("link", name="All projects").click()
    expect(editors[0].page.get_by_role("img", name="Also here")).to_be_hidden()


def test_track_is_assigned_submitted_rejected_and_approved(scene, open_project_page):
    annotator_editor = EditorDriver(open_project_page("work", "annotator-1", "annotator"))
    reviewer_editor = EditorDriver(open_project_page("work", "reviewer-1", "reviewer"))
    lead_page = open_project_page("sequences")
    find_button(lead_page, "Actions for street").click()
    lead_page.get_by_role("menuitem", name="Assign tracks").click()
    with lead_page.expect_response("**/assignee"):
        lead_page.get_by_label("Assignee of car 1").select_option("annotator-1")
    lead_page.close()

    annotator_editor.page.reload()
    annotator_editor.page.get_by_role("table", name="Assigned to you").get_by_role("link", name="Open").click()
    expect(find_track_state(annotator_editor)).to_contain_text("To do")
    annotator_editor.wait_for_frame(1).draw_polygon(*CORRECTION_BOX)
    expect(find_track_state(annotator_editor)).to_contain_text("In progress")
    annotator_editor.press_keys("Shift+Enter")
    annotator_editor.find_button("Hand in anyway").click()
    annotator_editor.press_keys("g")
    expect(find_contact_sheet(annotator_editor)).to_contain_text("In review")
    expect(annotator_editor.find_button("Approve track")).to_be_hidden()

    reviewer_editor.page.reload()
    reviewer_editor.page.get_by_role("link", name="Review", exact=True).click()
    find_contact_sheet(reviewer_editor).get_by_role("checkbox", name="Frame 5,").click()
    reviewer_editor.find_button("Send back").click()
    reviewer_editor.wait_for_frame(5).click_points((65, 25))
    fill_fields(reviewer_editor.page, {"Comment on car 1 in frame 5": "<b>The mirror</b> is missing"})
    reviewer_editor.find_button("Send back").click()
    expect(find_track_state(reviewer_editor)).to_contain_text("Sent back")
    reviewer_editor.press_keys("Control+z")
    expect(find_track_state(reviewer_editor)).to_contain_text("In review")
    reviewer_editor.press_keys("g")
    reviewer_editor.find_button("Send back").click()  # The undo kept the comment.
    expect(find_track_state(reviewer_editor)).to_contain_text("Sent back")

    annotator_editor.page.go_back()
    annotator_editor.page.get_by_role("link", name="See comments").click()
    annotator_editor.wait_for_frame(5)
    expect(annotator_editor.page.get_by_role("note")).to_have_text("reviewer-1<b>The mirror</b> is missing")
    [(x, y)] = annotator_editor.to_screen_points((65, 25))
    pin_bounds = annotator_editor.page.get_by_label("Comment pin").bounding_box()
    assert abs(pin_bounds["x"] - x) + abs(pin_bounds["y"] + pin_bounds["height"] - y) < 3
    annotator_editor.draw_polygon(*CORRECTION_BOX)
    annotator_editor.find_button("Resolve").click()
    expect(annotator_editor.page.get_by_label("Comment pin")).to_be_hidden()
    annotator_editor.find_button("Hand in").click()
    annotator_editor.find_button("Hand in anyway").click()

    reviewer_editor.find_button("Review").click()
    expect(
        find_contact_sheet(reviewer_editor).get_by_role("button", name="Frame 5, Manual, reviewer-1: <b>The mirror")
    ).to_be_visible()
    expect(find_contact_sheet(reviewer_editor).get_by_role("listitem")).to_have_text(
        "Frame 5 · reviewer-1 · marked as resolved<b>The mirror</b> is missing"
    )
    reviewer_editor.find_button("Approve track").click()
    expect(find_track_state(annotator_editor)).to_contain_text("Approved")
    assert all(scene.get_shape(1, frame)["approved"] for frame in FRAMES)


def test_approval_requires_that_all_masks_were_displayed(scene, open_editor):
    editor = open_editor(track=1)
    editor.page.evaluate("localStorage['maskloop-preferences'] = JSON.stringify({state: {sheetSize: 6}, version: 0})")
    editor.page.reload()
    editor.wait_for_frame(1).press_keys("g")
    cell = find_contact_sheet(editor).get_by_role("checkbox", name="Frame 2,")
    expect(editor.find_button("Approve track")).to_be_enabled()
    editor.press_keys("Control+Enter")
    expect(editor.page.get_by_text("6 masks still to look at")).to_be_visible()
    expect(find_contact_sheet(editor).get_by_role("checkbox", name="Frame 12,")).to_be_visible()
    expect(editor.find_button("Approve track")).to_be_enabled()

    scene.store_generated_masks(1, {2: make_box_mask(*CORRECTION_BOX)}, reason="area jumps")
    with editor.page.expect_response("**/sheet?*offset=0&limit=6"):
        editor.press_keys("Control+Enter")
    expect(editor.page.get_by_text("The mask in frame 2 has changed since you saw it")).to_be_visible()
    assert scene.get_tracks()[1]["state"] == "to_do"
    expect(cell).to_have_accessible_name(re.compile("area jumps"))
    expect(editor.find_button("Approve track")).to_be_enabled()
    cell.click()
    editor.press_keys("Control+Enter")
    expect(editor.page.get_by_text("The mask in frame 2 is not ticked")).to_be_visible()
    cell.click()
    editor.press_keys("Control+Enter")
    expect(find_track_state(editor)).to_contain_text("Approved")
    assert scene.get_mask(1, 2) == make_box_mask(*CORRECTION_BOX)


def test_stale_tab_gets_a_conflict_on_an_approved_track(scene, open_editor, create_signed_in_profile):
    editor = open_editor(track=1, profile=create_signed_in_profile("annotator-1", "annotator"))
    editor.press_keys("n")
    editor.click_points(*get_rectangle_corners(*CORRECTION_BOX))
    set_track_state(scene, 1, "approved")
    editor.press_keys("n")
    expect(editor.draft_alert).to_contain_text("Somebody has changed this mask")
    expect(find_track_state(editor)).to_contain_text("Approved")
    assert scene.get_mask(1, 1) == CAR_MASK

    editor.find_button("Keep mine").click()
    expect(editor.page.get_by_text("puts the approved car 1 back in review")).to_be_visible()
    expect(find_track_state(editor)).to_contain_text("In review")
    assert scene.get_mask(1, 1) == make_box_mask(*CORRECTION_BOX)


def test_unsaved_drawings_persist_after_their_class_is_deleted(
    scene, open_editor, create_signed_in_profile, open_project_page
):
    online_editor, offline_editor = (
        open_editor(profile=create_signed_in_profile(f"annotator-{user_number}", "annotator")) for user_number in (1, 2)
    )
    offline_editor.intercept_requests("**/edits", lambda route: route.abort())
    offline_editor.draw_polygon(170, 60, 190, 90)
    online_editor.press_keys("n")
    online_editor.click_points(*get_rectangle_corners(170, 10, 190, 40))

    lead_page = open_project_page("settings")
    find_button(lead_page, "Remove car").click()
    find_button(lead_page, "Remove").click()
    expect(lead_page.get_by_role("alert")).to_contain_text("The class car has 2 tracks")
    lead_page.get_by_label("Move its tracks into").select_option("pedestrian")
    find_button(lead_page, "Remove").click()
    find_button(lead_page, "Remove anyway").click()

    expect(online_editor.page.get_by_text("A lead has removed the class car")).to_be_visible()
    online_editor.press_keys("n")
    online_editor.wait_until_saved()
    offline_editor.page.unroute("**/edits")
    offline_editor.find_button("Save as a new object").click()
    expect(offline_editor.draft_alert).to_be_hidden()
    offline_editor.wait_until_saved()
    assert [scene.get_mask(track_number, 1) for track_number in (11, 12)] == [
        make_box_mask(170, 10, 190, 40),
        make_box_mask(170, 60, 190, 90),
    ]
    assert {track["class_id"] for track in scene.get_tracks().values()} == {scene.classes["pedestrian"]}


def test_two_annotators_share_one_track_and_it_is_exported_with_one_id(
    scene, open_editor, create_signed_in_profile, tmp_path
):
    scene.apply_edit("mark_outside", 1, frame=7, until="end")
    first_editor, second_editor = (
        open_editor(frame, 1, create_signed_in_profile(f"annotator-{user_number}", "annotator"))
        for user_number, frame in ((1, 2), (2, 9))
    )
    for editor in first_editor, second_editor:
        editor.press_keys("n")
        editor.click_points(*get_rectangle_corners(*CORRECTION_BOX))
    for editor in second_editor, first_editor:
        editor.press_keys("n")
        editor.wait_until_saved()

    export_process = Installation(scene.app_context.settings.home).run_command(
        "export", scene.get_json("")["project"]["name"], tmp_path / "out"
    )
    assert export_process.returncode == 0, export_process.stderr
    rows = [line.split() for line in (tmp_path / "out/instances_txt/street.txt").read_text().splitlines()]
    assert [row[:2] for row in rows if row[-1] == make_box_mask(*CORRECTION_BOX).rle] == [["2", "1001"], ["9", "1001"]]
    assert {row[1] for row in rows} == {"1001", "1007", "2010"}


def test_second_concurrent_box_edit_reports_a_conflict(scene, open_editor):
    editor = open_editor(track=1)
    editor.press_keys("b")
    editor.drag_pointer((70, 60), (75, 65))
    editor.drag_pointer((75, 65), (78, 68))
    editor.wait_until_saved()
    editor.intercept_requests(
        "**/edits", lambda route: (scene.apply_edit("set_box", 1, frame=1, box=CORRECTION_BOX), route.continue_())
    )
    editor.drag_pointer((78, 68), (90, 90))
    expect(editor.page.get_by_text("Somebody has changed this box")).to_be_visible()
    assert scene.get_shape(1, 1)["box"] == list(CORRECTION_BOX)


def test_forbidden_edit_is_retained_and_does_not_block_later_edits(scene, open_editor):
    editor = open_editor(track=1)
    editor.intercept_requests("**/edits", lambda route: route.fulfill(status=403, json={"detail": "Not now"}), times=1)
    editor.press_keys("a", "f")
    editor.wait_for_frame(2).draw_polygon(*CORRECTION_BOX)
    wait_until(lambda: scene.get_mask(1, 2) == make_box_mask(*CORRECTION_BOX))
    expect(editor.page.get_by_role("alert")).to_contain_text("1 edit could not be stored: accept")
    editor.find_button("Try again").click()
    editor.wait_until_saved()
    assert scene.get_shape(1, 1)["approved"]


def test_submission_warns_of_unreviewed_and_missing_masks(scene, open_editor, create_signed_in_profile):
    scene.apply_edit("mark_outside", 1, frame=11, until="end")
    scene.apply_edit("set_box", 1, frame=11, box=CORRECTION_BOX)
    editor = open_editor(track=1, profile=create_signed_in_profile("annotator-1", "annotator"))
    editor.press_keys("Shift+Enter")
    dialog = editor.page.get_by_role("dialog", name="Hand in car 1?")
    expect(dialog).to_contain_text("10 masks are not reviewed")
    expect(dialog).to_contain_text("1 box has no mask yet")
    expect(editor.find_button("Look at the masks")).to_be_focused()
    editor.press_keys("Enter")
    editor.find_button("Accept 10 masks").click()
    editor.wait_until_saved()
    assert scene.get_tracks()[1]["state"] == "in_progress"

    scene.draw_mask(1, 11, make_box_mask(*CORRECTION_BOX))
    editor.press_keys("Shift+Enter")
    expect(find_contact_sheet(editor)).to_contain_text("In review")
    expect(dialog).to_be_hidden()


def test_a_reviewer_finds_and_restores_deletions(scene, open_editor, create_signed_in_profile, open_project_page):
    for track_number in 1, 10:
        set_track_state(scene, track_number, "approved")
    editor = open_editor(track=1, profile=create_signed_in_profile("annotator-1", "annotator"))
    editor.press_keys("Delete")
    editor.wait_until_saved()
    scene.apply_edit("delete_track", 10)
    scene.apply_edit("mark_outside", 7, frame=9, until="end")

    page = open_project_page("work", "reviewer-1", "reviewer")
    deleted_tracks = page.get_by_role("table", name="Deleted after approval")
    expect(deleted_tracks).to_contain_text("Deleted by annotator-1")
    find_button(deleted_tracks.get_by_role("row", name="pedestrian 10"), "Leave deleted").click()
    find_button(deleted_tracks.get_by_role("row", name="car 1"), "Restore").click()
    expect(deleted_tracks).to_be_hidden()
    expect(page.get_by_role("table", name="Waiting for review")).to_contain_text("car 1")
    assert (list(scene.get_tracks()), scene.get_mask(1, 5)) == ([1, 7], CAR_MASK)

    page.goto(f"{scene.api.base_url}/projects/{scene.project_id}/sequences")
    find_button(page, "Recent changes in street").click()
    expect(page.get_by_role("row", name="annotator-1 Deleted a track")).to_contain_text("Had been approved")
    page.get_by_text("Deletions").click()
    expect(page.get_by_role("row")).to_have_count(3)
    deletion_row = page.get_by_role("row", name="car 7, frames 8 to 12, 4 boxes removed")
    find_button(deletion_row, "Restore").click()
    expect(deletion_row).to_contain_text("Restored")
    assert scene.get_track_frames(7) == list(FRAMES)


def test_history_shows_each_version_with_its_author_or_source(scene, open_editor, create_signed_in_profile, tmp_path):
    (tmp_path / "masks.txt").write_text(
        f"1 1050 1 {CAR_MASK.height} {CAR_MASK.width} {make_box_mask(0, 70, 50, 90).rle}\n"
    )
    project_name = scene.get_json("")["project"]["name"]
    import_sequence(scene.app_context, ImportRequest(project_name, "street", masks=tmp_path / "masks.txt"))
    editor = open_editor(track=50, profile=create_signed_in_profile("annotator-1", "annotator"))
    editor.draw_polygon(10, 70, 40, 90)
    editor.wait_until_saved()
    editor.press_keys("y")
    expect(editor.page.get_by_role("group", name="Version 2")).to_contain_text("Drawnby annotator-1")
    expect(editor.page.get_by_role("group", name="Version 1")).to_contain_text("Importedfrom a label file")
