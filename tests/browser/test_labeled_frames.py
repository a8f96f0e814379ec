"""Editing and display of a sequence's labeled frame ranges."""

from playwright.sync_api import expect

from harness.browser.editor_driver import fill_fields, find_button


def test_lead_changes_the_labeled_frames_and_an_annotator_sees_them(scene, open_editor, create_signed_in_profile):
    page = open_editor().page
    find_button(page, "All frames labelled").click()
    dialog = page.get_by_role("dialog")
    fill_fields(dialog, {"From frame": "5", "To frame": "8"})
    dialog.get_by_label("Mark as").select_option("Not labelled")
    find_button(dialog, "Mark").click()
    find_button(page, "8 of 12 frames labelled").click()
    expect(dialog).to_contain_text("Labelled now: 1\N{EN DASH}4, 9\N{EN DASH}12.")
    assert scene.get_json("/labeled-ranges") == [[1, 4], [9, 12]]

    annotator_page = open_editor(profile=create_signed_in_profile("annotator-1", "annotator")).page
    expect(annotator_page.get_by_text("8 of 12 frames labelled")).to_be_visible()
    expect(find_button(annotator_page, "8 of 12 frames labelled")).to_have_count(0)
