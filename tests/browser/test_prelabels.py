"""Pre-labeling runs, trained models and identity suggestions in the browser."""

from playwright.sync_api import expect

from harness.browser.editor_driver import find_button
from harness.proposals import store_proposed_tracks, store_suggestion
from harness.tiny_models import save_tiny_detector
from maskloop_workers.runtime.job_runner import JobRunner


def test_single_key_applies_a_merge_split_or_delete_suggestion(scene, open_editor):
    store_proposed_tracks(scene, ([1, 2], 10), ([4, 5, 6, 7], 12), ([9], 80), ([10, 11], 120))
    for suggestion in [("merge", 11, 0, 12), ("split", 12, 6), ("delete", 13), ("delete", 14)]:
        store_suggestion(scene, *suggestion)
    editor = open_editor()
    panel = editor.page.get_by_role("region", name="Suggestions")
    expect(find_button(panel, "Check the identities")).to_be_visible()
    editor.press_keys("j")  # The first key press only opens the first suggestion.
    expect(panel).to_contain_text("the same object as")
    editor.wait_for_frame(4).press_keys("Shift+K")
    editor.wait_for_frame(2).press_keys("j")
    expect(panel).to_contain_text("another object from frame 6 on")
    assert scene.get_track_frames(11) == [1, 2, 4, 5, 6, 7]
    editor.wait_for_frame(6).press_keys("j")
    editor.wait_for_frame(9).press_keys("k")
    editor.wait_for_frame(11).press_keys("j")
    expect(panel).to_be_hidden()
    assert {
        track_number: scene.get_track_frames(track_number) for track_number in scene.get_tracks() if track_number > 10
    } == {
        11: [1, 2, 4, 5],
        13: [9],
        15: [6, 7],
    }
    editor.press_keys("Control+z")
    expect(panel).to_be_visible()
    assert scene.get_track_frames(14) == [10, 11]


def test_lead_trains_downloads_and_uploads_a_model_and_undoes_a_run(
    scene, open_project_page, tiny_model, tmp_path, monkeypatch
):
    settings = {"trackrcnn_start": "random", "model": tiny_model, "detector": save_tiny_detector(tmp_path / "yolos")}
    for name, value in settings.items():
        monkeypatch.setattr(scene.app_context.settings, name, str(value))
    for frame in range(1, 11):
        scene.draw_mask(1, frame, scene.get_mask(1, frame), "approve")
    store_proposed_tracks(scene, ([1, 2], 10))
    page = open_project_page("models")
    find_button(page, "Train TrackR-CNN").click()
    page.get_by_label("Steps").fill("2")
    with page.expect_response("**/models/trackrcnn") as response_info:
        find_button(page, "Train").click()
    JobRunner(scene.app_context).run_next_job("long", [response_info.value.json()["id"]])
    model_card = page.get_by_role("article", name="trackrcnn-1", exact=True)
    expect(model_card).to_contain_text("8 masks of street · started from random weights")
    expect(model_card.get_by_role("table")).to_contain_text("car")
    expect(model_card.get_by_role("img", name="Losses of trackrcnn-1")).to_contain_text("association")
    with page.expect_download() as download:
        model_card.get_by_role("link", name="Download").click()
    upload_file = {"name": "copy.safetensors", "mimeType": "", "buffer": download.value.path().read_bytes()}
    page.locator("input[type=file]").set_input_files(upload_file)
    expect(page.get_by_role("article", name="copy")).to_contain_text("Uploaded")
    find_button(page, "Undo").click()
    find_button(page, "Remove its tracks").click()
    expect(page.get_by_role("list", name="Runs")).to_contain_text("undone")
    assert 11 not in scene.get_tracks()


def test_lead_starts_a_prelabeling_run(scene, open_project_page):
    for track_number in list(scene.get_tracks()):
        scene.apply_edit("delete_track", track_number)
    page = open_project_page("models")
    find_button(page, "Pre-label").click()
    page.get_by_label("More labels").fill("truck")
    find_button(page, "Start").click()
    expect(page.get_by_role("alert")).to_contain_text("label=class")
    page.get_by_label("More labels").fill("truck=car, bus = car")
    with page.expect_response(lambda response: response.request.method == "POST") as response_info:
        find_button(page, "Start").click()
    assert response_info.value.request.post_data_json["labels"] == {"truck": "car", " bus ": " car"}
    expect(find_button(page, "Cancel: Pre-labelling")).to_be_visible()
