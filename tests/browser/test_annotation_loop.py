"""End-to-end browser tests with a separate server process and its worker."""

import shutil
from zipfile import ZipFile

from playwright.sync_api import expect

from harness.browser.editor_driver import EditorDriver
from harness.installation import Installation
from harness.polling import wait_until
from maskloop.boxes import Box
from maskloop.datasets.synthetic import FRAME_HEIGHT, FRAME_WIDTH
from maskloop.formats import read_labels
from maskloop.masks.mask import Mask

MODEL_TIMEOUT_MS = 180_000


def start_import(create_profile, maskloop, sample, boxes_path):
    url = maskloop.start_server()
    page = create_profile(maskloop.api.cookies).new_page()
    page.goto(url)
    expect(page.get_by_text("No projects yet")).to_be_visible()
    page.get_by_role("link", name="Import footage").click()
    page.get_by_label("Footage: folder", exact=True).set_input_files(sample.frames)
    page.get_by_label("Labels: files", exact=True).set_input_files(boxes_path)
    page.get_by_role("button", name="Continue").click()
    return page


def test_import_correction_regeneration_and_export_succeed_in_sequence(real_maskloop, sample, create_profile, tmp_path):
    maskloop = real_maskloop
    invalid_labels_path = tmp_path / "broken.txt"
    invalid_labels_path.write_text(sample.boxes.read_text().replace("\n0 2 Car", "\n0 two Car", 1))
    page = start_import(create_profile, maskloop, sample, invalid_labels_path)
    expect(page.get_by_role("alert")).to_contain_text("broken.txt, line 2")
    assert maskloop.api.get("/projects/1").json()["sequences"] == []
    page.get_by_label("Labels: files", exact=True).set_input_files(sample.boxes)
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="Open in the editor").click()
    editor = EditorDriver(page).wait_for_frame(0)
    expect(page.get_by_role("region", name="Review")).to_contain_text("48 to review", timeout=MODEL_TIMEOUT_MS)

    def read_mask_canvas():
        editor.get_viewport()
        return editor.stage.locator("canvas").nth(1).evaluate("canvas => canvas.toDataURL()")

    maskloop.wait_for_jobs(1)
    editor.press_keys("Tab", "f")
    editor.wait_for_frame(1)
    canvas_before = read_mask_canvas()
    editor.go_to_frame(0)
    editor.draw_polygon(770, 305, 950, 375)
    editor.press_keys("Escape", "f")
    editor.wait_for_frame(1).wait_until_saved()
    maskloop.wait_for_jobs(1)
    wait_until(lambda: read_mask_canvas() != canvas_before, timeout_seconds=30)
    expect(editor.selected_object_panel).not_to_contain_text("being remade")

    page.get_by_role("link", name="street").click()
    page.get_by_role("link", name="Exports").click()
    page.get_by_role("button", name="Export KITTI MOTS").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    with ZipFile(download.value.path()) as archive:
        name = next(name for name in archive.namelist() if name.endswith("instances_txt/street.txt"))
        rows = archive.read(name).decode().splitlines()
    assert (
        f"0 1001 1 {FRAME_HEIGHT} {FRAME_WIDTH} {Mask.from_box(Box(770, 305, 950, 375), FRAME_HEIGHT, FRAME_WIDTH).rle}"
        in rows
    )


def test_a_failed_job_shows_its_reason_and_is_retried(sample, tiny_model, create_profile, tmp_path):
    model_directory = tmp_path / "model"
    model_directory.mkdir()
    with Installation(tmp_path / "home", model=model_directory) as maskloop:
        page = start_import(create_profile, maskloop, sample, sample.boxes)
        page.get_by_role("button", name="Import", exact=True).click()
        page.get_by_role("link", name="Go to the project").click()
        failure_alert = page.get_by_role("alert").filter(has_text="Making masks failed (4 jobs)")
        expect(failure_alert).to_contain_text(str(model_directory), timeout=MODEL_TIMEOUT_MS)
        shutil.copytree(tiny_model, model_directory, dirs_exist_ok=True)
        failure_alert.get_by_role("button", name="Retry").click()
        expect(page.get_by_text("48 to review")).to_be_visible(timeout=MODEL_TIMEOUT_MS)


def test_click_prompts_create_a_track_that_is_propagated_in_both_directions(real_maskloop, sample, create_profile):
    real_maskloop.run_json_command("import", "p", sample.frames)
    url = real_maskloop.start_server()
    page = create_profile(real_maskloop.api.cookies).new_page()
    page.goto(f"{url}/sequences/1?frame=2")
    editor = EditorDriver(page).wait_for_frame(2)
    true_masks = {label.frame: label.mask for label in read_labels(sample.truth).labels if label.track == 1002}

    def get_stored_mask(frame):
        shapes = real_maskloop.api.get(f"/sequences/1/frames/{frame}").json()["shapes"]
        return Mask(FRAME_HEIGHT, FRAME_WIDTH, shapes[0]["rle"]) if shapes else None

    editor.press_keys("s")
    blank_screenshot = editor.stage.screenshot()
    with page.expect_response("**/segment", timeout=MODEL_TIMEOUT_MS):
        editor.hover_points((260, 415))
    wait_until(lambda: editor.stage.screenshot() != blank_screenshot)
    editor.drag_pointer((125, 350), (395, 460))
    editor.click_points((260, 415))
    editor.click_points((260, 300), button="right")
    editor.press_keys("n")
    assert wait_until(lambda: get_stored_mask(2)).iou(true_masks[2]) > 0.85

    editor.press_keys("Shift+1")
    editor.drag_pointer((130, 340), (180, 340))
    editor.wait_until_saved()
    brushed_mask = get_stored_mask(2)
    editor.press_keys("s")
    editor.click_points((370, 425), button="right")
    editor.press_keys("Enter")
    editor.wait_until_saved()
    removed_region = brushed_mask - get_stored_mask(2)
    assert (get_stored_mask(2) - brushed_mask).area == 0
    assert removed_region.area > 0 and removed_region.bounds().x0 > 290
    track_id = real_maskloop.api.get("/sequences/1/tracks").json()[0]["id"]
    prompt = {"clicks": [{"x": 150, "y": 425, "positive": False}], "track_id": track_id}
    response_mask = Mask(
        FRAME_HEIGHT, FRAME_WIDTH, real_maskloop.api.post("/sequences/1/frames/2/segment", json=prompt).json()["rle"]
    )
    assert (response_mask - get_stored_mask(2)).area == 0 < response_mask.area
    editor.press_keys("Control+z", "Control+z")

    for key, frame in ("Shift+T", 0), ("t", 4):
        with page.expect_response("**/follow"):
            editor.press_keys(key)
        real_maskloop.wait_for_jobs(1)
        assert get_stored_mask(frame).iou(true_masks[frame]) > 0.8
    editor.press_keys("Control+z")
    wait_until(lambda: get_stored_mask(3) is None)
    assert get_stored_mask(1)
