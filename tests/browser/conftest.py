"""Fixtures for the tests that drive the UI in a browser."""

import threading

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from harness.accounts import create_session_cookies
from harness.browser.editor_driver import EditorDriver
from harness.browser.launcher import launch_browser
from harness.synthetic_scene import SyntheticScene
from harness.threaded_server import run_threaded_server
from maskloop_server.core.resources import UI_DIRECTORY
from maskloop_workers.runtime.job_runner import JobRunner

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    assert (UI_DIRECTORY / "index.html").is_file(), "build the UI first: npm run build, in annotator_ui"
    with sync_playwright() as playwright:
        yield launch_browser(playwright)


@pytest.fixture
def create_profile(browser):
    """Return a factory of browser contexts, each with its own storage and the given session `cookies`.

    An uncaught exception in any page fails the test.
    """
    contexts, errors = [], []

    def create_profile(cookies=(), **options):
        context = browser.new_context(viewport={"width": 1366, "height": 768}, reduced_motion="reduce", **options)
        context.add_cookies([{"name": name, "value": cookies[name], "url": "http://127.0.0.1"} for name in cookies])
        context.on("weberror", lambda error: errors.append(error.error))
        contexts.append(context)
        return context

    yield create_profile
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture(scope="package")
def running_server(tmp_path_factory):
    with (
        run_threaded_server(tmp_path_factory.mktemp("home")) as (app_context, url),
        httpx.Client(base_url=url, cookies=create_session_cookies(app_context), timeout=60, trust_env=False) as api,
    ):
        yield app_context, api


@pytest.fixture
def scene(running_server, tmp_path):
    return SyntheticScene(*running_server, tmp_path)


@pytest.fixture
def create_signed_in_profile(scene, create_profile):
    """Return a factory of browser contexts signed in as the owner, or as the project member `name` with `role`."""

    def create_signed_in_profile(name="owner", role=None):
        return create_profile(create_session_cookies(scene.app_context, name, role and {scene.project_id: role}))

    return create_signed_in_profile


@pytest.fixture
def open_editor(scene, create_signed_in_profile):
    """Return a function that opens the scene in a new tab at `frame`, with the track numbered `track` selected."""

    def open_editor(frame=1, track=None, profile=None):
        page = (profile or create_signed_in_profile()).new_page()
        track_query = f"&track={scene.get_track_id(track)}" if track else ""
        page.goto(f"{scene.api.base_url}/sequences/{scene.id}?frame={frame}{track_query}")
        return EditorDriver(page).wait_for_frame(frame)

    return open_editor


@pytest.fixture
def open_project_page(scene, create_signed_in_profile):
    """Return a function that opens `tab` of the scene's project as the owner, or as `name` with `role`."""

    def open_project_page(tab, name="owner", role=None):
        page = create_signed_in_profile(name, role).new_page()
        page.goto(f"{scene.api.base_url}/projects/{scene.project_id}/{tab}")
        return page

    return open_project_page


@pytest.fixture
def page(create_signed_in_profile):
    """A blank tab that is signed in as the owner."""
    return create_signed_in_profile().new_page()


@pytest.fixture
def file_job_worker(scene):
    """Run the jobs of the `files` queue in a thread for the duration of the test."""
    stop_event = threading.Event()

    def run_jobs():
        while not stop_event.wait(0.05):
            JobRunner(scene.app_context).drain_queue("files")

    worker = threading.Thread(target=run_jobs)
    worker.start()
    yield
    stop_event.set()
    worker.join()
