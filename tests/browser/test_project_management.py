"""The dashboard, audits and project settings."""

import csv

from playwright.sync_api import expect

from harness.browser.editor_driver import EditorDriver, fill_fields, find_button
from harness.synthetic_scene import make_box_mask


def find_row_cells(page, table, row):
    return page.get_by_role("table", name=table).get_by_role("row").filter(has_text=row).get_by_role("cell")


def test_dashboard_updates_after_edits_and_cancels_jobs(
    scene, open_project_page, open_editor, create_signed_in_profile
):
    page = open_project_page("dashboard")
    expect(page.get_by_role("group", name="Reviewed")).to_contain_text("0%36 masks left")
    expect(page.get_by_role("region", name="Workers")).to_contain_text("No worker is running")
    editor = open_editor(track=1, profile=create_signed_in_profile("=annotator", "annotator"))
    editor.draw_polygon(10, 20, 40, 60)
    editor.press_keys("Shift+A")
    editor.wait_until_saved()

    expect(page.get_by_role("group", name="Reviewed")).to_contain_text("8%33 masks left")
    expect(page.get_by_role("group", name="Time remaining")).to_contain_text("Done by")
    expect(find_row_cells(page, "By sequence", "street")).to_have_text(["street", "8%", "0 of 3", "1", "2", "33"])
    expect(find_row_cells(page, "By class", "car")).to_have_text(["car", "8%", "0 of 2", "1", "1", "22"])
    expect(find_row_cells(page, "By person", "=annotator")).to_contain_text(["=annotator", "1", "2"])
    expect(find_row_cells(page, "Data set", "car")).to_have_text(["train", "car", "1", "12", "2", "24", "1", "4.2%"])
    page.get_by_role("region", name="Change by round").get_by_role("application").hover()
    expect(page.get_by_role("region", name="Change by round")).to_contain_text("The fixed mask50%")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV: By person").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert {row["name"]: row["fixes"] for row in rows}["'=annotator"] == "1"

    jobs_panel = page.get_by_role("region", name="Jobs")
    jobs_panel.get_by_role("button", name="Cancel: Making masks").first.click()
    expect(jobs_panel).to_contain_text("Cancelled")


def test_audit_estimates_the_error_rate_and_links_to_the_bad_masks(scene, open_project_page):
    page = open_project_page("audit", "reviewer-1", "reviewer")
    find_button(page, "Start an audit").click()
    page.get_by_label("Sample").select_option("30")
    find_button(page, "Draw the sample").click()
    sample_panel, estimate_panel = (page.get_by_role("region", name=name) for name in ("Sample", "Estimate"))
    for sample_number, key in enumerate("xxaaaaaaaa", start=1):
        expect(sample_panel).to_contain_text(f"Mask {sample_number} of 30")
        page.keyboard.press(key)
    # This is the tabulated Clopper-Pearson interval for 2 of 10.
    expect(estimate_panel).to_contain_text("20%95% interval: 2.5% to 55.6%")
    page.reload()
    expect(sample_panel).to_contain_text("Mask 11 of 30")

    bad_mask_link = page.get_by_role("region", name="Bad masks").get_by_role("link").first
    frame = int(bad_mask_link.inner_text().split()[-1])
    bad_mask_link.click()
    EditorDriver(page).wait_for_frame(frame)
    summary_card = open_project_page("dashboard").get_by_role("group", name="Bad masks left")
    expect(summary_card).to_contain_text("20%")
    expect(summary_card).to_contain_text("Unfinished audit, 10 of 30 judged")


def test_finished_audit_persists_after_an_unfinished_audit_and_its_sequence_are_deleted(scene, open_project_page):
    for ratings in ([True, False, False, False, False], [False]):
        audit = scene.api.post(f"/api/projects/{scene.project_id}/audits", json={"size": 5}).json()
        for position, is_bad in enumerate(ratings):
            scene.api.put(f"/api/audits/{audit['id']}/samples/{position}", json={"bad": is_bad}).raise_for_status()
    expect(open_project_page("dashboard").get_by_role("group", name="Bad masks left")).to_contain_text("left20%")
    page = open_project_page("audit", "reviewer-1", "reviewer")
    find_button(page, "Discard").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 verdict.")
    find_button(page.get_by_role("dialog"), "Discard").click()
    expect(page.get_by_role("link", name="Go on")).to_be_hidden()

    scene.api.delete(f"/api/sequences/{scene.id}?confirm=street").raise_for_status()
    page.get_by_role("link", name="Open").click()
    expect(page.get_by_role("region", name="Estimate")).to_contain_text("20%")
    expect(page.get_by_role("region", name="Bad masks")).to_contain_text("street (deleted)")
    find_button(page, "Previous mask").click()
    expect(page.get_by_role("region", name="Sample")).to_contain_text("The mask was judged good")


def test_a_class_change_that_alters_exported_ids_warns_first(scene, open_project_page):
    def get_exported_ids():
        return sorted(track["exported_id"] for track in scene.get_tracks().values())

    page = open_project_page("settings")
    dialog = page.get_by_role("dialog")
    find_button(page, "Rename car").click()
    fill_fields(page, {"Class name": "vehicle"})
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("car (2 tracks): KITTI MOTS and COCO class 1 becomes 3")
    expect(dialog.get_by_role("alert")).to_contain_text("pedestrian (1 track): YOLO class 1 becomes 0")
    assert get_exported_ids() == [1001, 1007, 2010]
    fill_fields(page, {"Class name": "Car"})  # This name keeps the ids, so it needs no confirmation.
    expect(dialog.get_by_role("alert")).to_be_hidden()
    find_button(dialog, "Rename").click()

    find_button(page, "Rename Car").click()
    fill_fields(page, {"Class name": "vehicle"})
    find_button(dialog, "Rename").click()
    find_button(dialog, "Rename anyway").click()
    find_button(page, "Remove vehicle").click()
    assert get_exported_ids() == [2010, 3001, 3007]
    page.get_by_label("Move its tracks into").select_option("pedestrian")
    find_button(dialog, "Remove").click()
    expect(dialog.get_by_role("alert")).to_contain_text("ids 3xxx become 2xxx")
    assert get_exported_ids() == [2010, 3001, 3007]
    find_button(dialog, "Remove anyway").click()
    expect(find_button(page, "Remove vehicle")).to_be_hidden()
    assert get_exported_ids() == [2001, 2007, 2010]


def test_sequences_classes_and_the_project_are_managed(scene, open_project_page, open_editor):
    def get_project():
        return scene.api.get(f"/api/projects/{scene.project_id}").json()

    def click_sequence_menu_item(item):
        find_button(page, "Actions for street").click()
        page.get_by_role("menuitem", name=item, exact=True).click()

    editor, page = open_editor(track=1), open_project_page("settings")
    find_button(page, "Rename car").click()
    fill_fields(page, {"Class name": "vehicle"})
    find_button(page.get_by_role("dialog"), "Rename").click()
    find_button(page, "Rename anyway").click()
    find_button(page, "Add a class").click()
    fill_fields(page, {"Class name": "cyclist"})
    find_button(page, "Add").click()
    editor.find_button("Track actions").click()
    expect(editor.page.get_by_role("menuitem")).to_contain_text(["cyclist"])
    expect(editor.selected_object_panel.get_by_role("heading")).to_have_text("vehicle 1")

    page.get_by_role("link", name="Sequences").click()
    page.get_by_text("val", exact=True).click()
    page.get_by_label("Assignee of street").select_option("owner")
    click_sequence_menu_item("Archive")
    expect(page.get_by_role("region", name="Archived")).to_contain_text("street")
    editor.page.reload()
    editor.wait_for_frame(1).draw_polygon(20, 30, 60, 70)
    expect(editor.page.get_by_text("so it cannot be edited")).to_be_visible()
    editor.page.close()
    find_button(page, "Restore").click()
    expect(page.get_by_role("region", name="Archived")).to_be_hidden()
    [sequence] = get_project()["sequences"]
    assert (sequence["split"], bool(sequence["assignee_id"]), scene.get_mask(1, 1)) == (
        "val",
        True,
        make_box_mask(10, 20, 70, 60),
    )

    click_sequence_menu_item("Delete")
    fill_fields(page, {"Type “street” to confirm": "stree"})
    expect(find_button(page, "Delete for good")).to_be_disabled()
    fill_fields(page, {"Type “street” to confirm": "street"})
    find_button(page, "Delete for good").click()
    expect(page.get_by_text("No sequences yet")).to_be_visible()

    name = get_project()["name"]
    page.get_by_role("link", name="Settings").click()
    find_button(page, "Archive the project").click()
    find_button(page, "Restore the project").click()
    find_button(page, "Delete the project").click()
    fill_fields(page, {f"Type “{name}” to confirm": name})
    find_button(page, "Delete for good").click()
    expect(page.get_by_text(f"Deleted {name}")).to_be_visible()
    assert scene.api.get(f"/api/projects/{scene.project_id}").status_code == 404
