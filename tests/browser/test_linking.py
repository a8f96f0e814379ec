"""Tracker training and linking of detections in the browser."""

from playwright.sync_api import expect

from harness.accounts import create_session_cookies
from harness.synthetic_crowd import SyntheticCrowd
from harness.tiny_models import save_tiny_resnet
from maskloop.progress import ignore_progress
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence
from maskloop_workers.runtime.inline_runner import run_jobs_to_completion


def test_a_lead_trains_a_tracker_and_links_with_it(running_server, create_profile, tmp_path, monkeypatch):
    app_context, api = running_server
    monkeypatch.setattr(app_context.settings, "tracker_encoder", str(save_tiny_resnet(tmp_path / "encoder")))
    monkeypatch.setattr("maskloop_models.tracking.consistency.visual.FeatureMatcher.min_steps", 1)
    monkeypatch.setattr("maskloop_models.tracking.consistency.spatial.RelativeMatcher.min_steps", 1)
    project_id = import_sequence(
        app_context, ImportRequest("crowd", "square", *SyntheticCrowd(4).write_files(tmp_path))
    ).project_id
    page = create_profile(create_session_cookies(app_context)).new_page()
    page.goto(f"{api.base_url}/projects/{project_id}/models")
    tracker_card = page.get_by_role("region", name="Tracker", exact=True)

    def click_and_run_job(name):
        with page.expect_response(lambda response: response.status == 202) as response_info:
            tracker_card.get_by_role("button", name=name).click()
        run_jobs_to_completion(app_context, [response_info.value.json()["id"]], ignore_progress)

    expect(tracker_card).to_contain_text("detections without a track")
    click_and_run_job("Train tracker")
    expect(page.get_by_role("article", name="tracker-1")).to_contain_text("of square")
    click_and_run_job("Link into tracks")
    expect(tracker_card.get_by_role("status")).to_contain_text("tracker-1 made 4 tracks")
    expect(tracker_card.get_by_role("button", name="Suggest merges")).to_be_visible()
