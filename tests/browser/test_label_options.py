"""The import form's options for ambiguous labels."""

import pytest
from playwright.sync_api import expect

from harness.browser.editor_driver import find_button
from harness.synthetic_videos import write_video

pytestmark = pytest.mark.usefixtures("file_job_worker")


def test_validation_error_names_the_form_option_that_resolves_it(scene, page, tmp_path):
    (tmp_path / "boxes.txt").write_text("0,1,5,9,8,10,1,4,1\n1,1,13,9,8,10,1,4,1\n")
    page.goto(f"{scene.api.base_url}/import")
    page.get_by_label("Footage: files").set_input_files(write_video(tmp_path / "ambiguous.mp4"))
    page.get_by_label("Labels: files").set_input_files(tmp_path / "boxes.txt")
    find_button(page, "Continue").click()
    expect(page.get_by_role("alert")).to_contain_text('set the option "count from" (--count-from) to 0')
    find_button(page, "Options for unclear labels").click()
    page.get_by_label("Count from").fill("0")
    page.get_by_placeholder("As the files show").first.click()
    page.get_by_role("option", name="mot15").click()
    find_button(page, "Continue").click()
    expect(page.get_by_label("pedestrian becomes")).to_be_visible()
    find_button(page, "Import").click()
    expect(page.get_by_role("heading", name="Imported ambiguous")).to_be_visible()
    sequence_path = page.get_by_role("link", name="Open in the editor").get_attribute("href")
    assert [shape["box"] for shape in scene.api.get(f"/api{sequence_path}/frames/0").json()["shapes"]] == [
        [4, 8, 12, 18]
    ]
