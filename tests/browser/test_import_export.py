"""Import, scoring and export in the browser."""

from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from harness.browser.editor_driver import find_button
from harness.reference_labels import build_ground_truth_text
from harness.synthetic_scene import FRAMES, make_box_mask
from harness.synthetic_videos import write_video
from maskloop_server.imports import uploads

pytestmark = pytest.mark.usefixtures("file_job_worker")


def test_video_upload_resumes_after_a_reload_and_its_classes_are_mapped(scene, page, tmp_path, monkeypatch):
    monkeypatch.setattr(uploads, "CHUNK_BYTES", 500)
    video_path, labels_path = write_video(tmp_path / "drive.mp4"), tmp_path / "labels.txt"
    numbered_classes = enumerate(["Car", "Van", "Tram", "Cyclist"])
    labels_path.write_text(
        "".join(f"0 {track} {name} 0 0 0 2 2 20 20 0 0 0 0 0 0 0\n" for track, name in numbered_classes)
    )

    def submit_import_form():
        page.goto(f"{scene.api.base_url}/import")
        page.get_by_label("Footage: files").set_input_files(video_path)
        page.get_by_label("Labels: files").set_input_files(labels_path)
        page.get_by_label("Take every n-th frame").fill("3")
        find_button(page, "Continue").click()

    page.route("**/chunks/3", lambda route: route.abort())
    with page.expect_response("**/chunks/0"):
        submit_import_form()
    expect(page.get_by_role("status").filter(has_text="The upload goes on as soon as it can")).to_be_visible()
    find_button(page, "Stop").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    page.unroute("**/chunks/3")
    sent_chunks = []
    page.on("request", lambda request: sent_chunks.append(request.url.rpartition("chunks/")[2]))
    submit_import_form()
    page.get_by_label("Van becomes").select_option("car")
    page.get_by_label("Tram becomes").select_option("Tram")
    assert "3" in sent_chunks and sent_chunks.count("0") == 1  # This is the label file's only chunk.
    find_button(page, "Import").click()
    expect(page.get_by_role("heading", name="Imported drive")).to_be_visible()
    page.reload()
    expect(page.get_by_role("note")).to_have_text("Left out, and notesCyclist: 1 label")
    sequence = scene.api.get("/api" + page.get_by_role("link", name="Open in the editor").get_attribute("href")).json()
    assert (sequence["frames"], [track_json["exported_id"] for track_json in sequence["tracks"]]) == (
        [0, 3, 6, 9],
        [1000, 1001, 3002],
    )


def test_stopped_import_cannot_be_resumed_after_the_form_changes(scene, page, tmp_path):
    page.goto(f"{scene.api.base_url}/import")
    page.get_by_label("Footage: files").set_input_files(write_video(tmp_path / "first.mp4"))
    page.route("**/chunks/0", lambda route: route.abort())
    find_button(page, "Continue").click()
    find_button(page, "Stop").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    page.unroute("**/chunks/0")
    page.get_by_label("Project", exact=True).first.fill("second")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Resume")).to_be_hidden()
    find_button(page, "Continue").click()
    expect(page.get_by_role("heading", name="Imported first")).to_be_visible()
    names = {project["name"] for project in scene.api.get("/api/projects").json()}
    assert names & {"first", "second"} == {"second"}


def test_a_failed_import_leaves_no_project_and_no_class(scene, page, tmp_path):
    (labels_path := tmp_path / "labels.txt").write_text("99 1 Tram 0 0 0 2 2 20 20 0 0 0 0 0 0 0\n")
    projects = scene.api.get("/api/projects").json()
    for project in ("failing", scene.get_json("")["project"]["name"]):
        page.goto(f"{scene.api.base_url}/import?project={project}")
        page.get_by_label("Footage: files").set_input_files(write_video(tmp_path / "short.mp4"))
        page.get_by_label("Labels: files").set_input_files(labels_path)
        find_button(page, "Continue").click()
        expect(page.get_by_label("Tram becomes")).to_have_value("Tram")
        find_button(page, "Import").click()
        expect(page.get_by_role("alert")).to_contain_text("there is no image for frame 99")
        assert scene.api.get("/api/projects").json() == projects


def test_conflicting_track_is_rejected_and_then_imported_as_a_new_track(scene, page, tmp_path):
    (labels_path := tmp_path / "street.txt").write_text("1 1 Car 0 0 0 10 70 50 95 0 0 0 0 0 0 0\n")
    page.goto(f"{scene.api.base_url}/import?project={scene.get_json('')['project']['name']}")
    page.get_by_label("Labels: files").set_input_files(labels_path)
    find_button(page, "Continue").click()
    find_button(page, "Import").click()
    expect(page.get_by_role("alert")).to_contain_text("track 1 has a different box")
    page.get_by_label("Where a track differs").select_option("Add it as a new track")
    find_button(page, "Import").click()
    expect(page.get_by_role("note")).to_contain_text("track 1 became track 11")


def test_import_without_labels_offers_prelabeling(scene, page, tmp_path):
    page.goto(f"{scene.api.base_url}/import")
    page.get_by_label("Footage: files").set_input_files(write_video(tmp_path / "raw.mp4"))
    find_button(page, "Continue").click()
    find_button(page, "Pre-label").click()
    find_button(page, "Start").click()
    expect(page.get_by_role("group", name="raw")).to_contain_text("Being pre-labelled")
    expect(page.get_by_role("button", name="Pre-label", exact=True)).to_be_hidden()


def test_score_report_links_to_each_type_of_tracking_error(scene, page, tmp_path):
    scene.draw_mask(1, 3, make_box_mask(10, 20, 20, 60))
    scene.apply_edit("split_track", 7, frame=5)
    (tmp_path / "street.txt").write_bytes(build_ground_truth_text())
    page.goto(f"{scene.api.base_url}/projects/{scene.project_id}/scores")
    find_button(page, "Add a reference").click()
    page.get_by_label("Ground truth: files").set_input_files(tmp_path / "street.txt")
    find_button(page, "Add").click()
    find_button(page, "Score against it").click()
    find_button(page, "Score").click()
    viewer = page.get_by_role("dialog")

    find_button(page, "1 IDS: car in street").click()
    expect(viewer.get_by_role("status")).to_contain_text("but was result 1007 in frame 4")
    expect(viewer.get_by_role("img", name="Frame 5").locator("image")).to_have_attribute(
        "href", f"/api/sequences/{scene.id}/frames/5/image"
    )
    page.keyboard.press("Escape")
    find_button(page, f"{len(FRAMES)} FP: pedestrian in street").click()
    expect(viewer.get_by_role("img", name="Frame 1")).to_be_visible()
    page.keyboard.press("f")
    expect(viewer.get_by_role("img", name="Frame 2")).to_be_visible()
    page.keyboard.press("Escape")
    find_button(page, "1 FN: car in street").click()
    editor_path = f"/sequences/{scene.id}?frame=3&track={scene.get_track_id(1)}"
    expect(viewer.get_by_role("link", name="Open in the editor")).to_have_attribute("href", editor_path)


def test_export_is_created_downloaded_and_deleted(scene, page):
    scene.draw_mask(1, 3, make_box_mask(10, 20, 20, 60))
    page.goto(f"{scene.api.base_url}/projects/{scene.project_id}/exports")
    page.get_by_label("Format").select_option("COCO")
    page.get_by_label("Holds").select_option("Manual and approved masks")
    find_button(page, "Export COCO").click()
    expect(page.get_by_text("Every frame has an ignore region")).to_be_visible()
    page.get_by_label("Frames with ignore regions").select_option("Paint the regions grey")
    find_button(page, "Export COCO").click()
    expect(page.get_by_text("1 mask · 35 kept from training")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    with ZipFile(download.value.path()) as archive:
        assert "annotations/instances_train.json" in archive.namelist()
    find_button(page, "Delete this export").click()
    find_button(page, "Delete").click()
    expect(page.get_by_role("link", name="Download")).to_have_count(0)


def test_rejected_scoring_request_is_corrected_in_its_dialog(scene, page, tmp_path):
    sparse_labels = build_ground_truth_text(
        {(frame, track_number): None for frame in FRAMES[2:-1] for track_number in (1, 7)}
    )
    (tmp_path / "0006.txt").write_bytes(sparse_labels)
    page.goto(f"{scene.api.base_url}/projects/{scene.project_id}/scores")
    find_button(page, "Add a reference").click()
    page.get_by_label("Ground truth: files").set_input_files(tmp_path / "0006.txt")
    expect(page.get_by_role("button", name="Add", exact=True)).to_be_disabled()
    page.get_by_placeholder("Choose one").fill("0006")
    find_button(page, "Add").click()
    find_button(page, "Score against it").click()
    dialog = page.get_by_role("dialog")
    find_button(page, "Score").click()
    expect(dialog).to_contain_text("The reference is of 0006, but the project has street")
    dialog.get_by_placeholder("0006").fill("street")
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("whether they are empty or unlabelled")
    dialog.get_by_label("Frames").select_option("labelled")
    dialog.get_by_label("Rename classes").fill("pedestrian=")
    page.keyboard.press("Enter")
    find_button(page, "Score").click()
    metrics_table = page.get_by_role("table", name="Figures")
    expect(metrics_table.get_by_role("row")).to_have_count(2)
    expect(metrics_table).to_contain_text("car100.00")
    expect(page.get_by_text("Left out 9 frames")).to_be_visible()
