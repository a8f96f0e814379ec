"""Latencies of a typical first session in each large synthetic project, with a new browser profile."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.scale.inputs import CASES, generate_case_inputs
from maskloop_server.context import AppContext
from maskloop_server.projects.service import find_project

LARGE_CASE_NAMES = ["4k", "long", "crowd", "many"]
_THUMBNAIL_VIEW_SECONDS = 8  # The time for which one page of thumbnails is viewed.

_FRAME_NUMBER_SCRIPT = "document.querySelector('[aria-label=\"Frame number\"]')?.value"
_IS_PAINTED_SCRIPT = (
    f"{_FRAME_NUMBER_SCRIPT} && document.querySelector('[role=application]').dataset.frame === {_FRAME_NUMBER_SCRIPT}"
)
_IS_ITEM_SHOWN_SCRIPT = f"{_IS_PAINTED_SCRIPT} && document.querySelector('[aria-label=Reason]')"
_THUMBNAILS_SCRIPT = "[...document.querySelectorAll('[aria-label=\"Contact sheet\"] img')]"
_THUMBNAILS_LOADED_SCRIPT = f"{_THUMBNAILS_SCRIPT}.length && {_THUMBNAILS_SCRIPT}.every((image) => image.complete)"
_SAVE_STATE_SCRIPT = "document.querySelector('[aria-label=\"Save state\"]').innerText"


def add_projects(app_context: AppContext) -> dict[str, int]:
    """Import the projects of `LARGE_CASE_NAMES` that do not exist yet, and return all their ids by name."""
    project_ids, home = {}, app_context.settings.home
    for name in LARGE_CASE_NAMES:
        with app_context.begin_transaction() as session:
            project = find_project(session, name)
        if project is None:
            _import_project(name, generate_case_inputs(CASES[name], home / "drawn" / name), home)
            return add_projects(app_context)
        project_ids[name] = project.id
    return project_ids


def _import_project(name: str, dataset_directory: Path, home: Path) -> None:
    arguments = [
        "import",
        name,
        dataset_directory / "videos",
        "--masks",
        dataset_directory / "proposals",
        "--proposals",
    ]
    subprocess.run(
        [sys.executable, "-m", "maskloop_cli", *map(str, arguments)],
        env=os.environ | {"MASKLOOP_HOME": str(home), "MASKLOOP_DATABASE_URL": "", "MASKLOOP_BROKER_URL": ""},
        check=True,
    )


def report_large_projects(
    chromium_path: str, server_url: str, cookie: dict[str, str], project_ids: dict[str, int]
) -> None:
    table = defaultdict(list, {"Milliseconds": list(project_ids), "---": ["---"] * len(project_ids)})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path)
        for project_id in project_ids.values():
            with browser.new_context(viewport={"width": 1366, "height": 768}, bypass_csp=True) as context:
                context.set_default_timeout(120_000)
                page = context.new_page()
                context.new_cdp_session(page).send("Network.setCookie", cookie)
                for name, seconds in _time_session(page, f"{server_url}/projects/{project_id}"):
                    table[name].append(f"{1000 * seconds:,.0f}")
    print(*(f"| {' | '.join([name, *cells])} |" for name, cells in table.items()), sep="\n")


def _time_session(page: Page, project_url: str) -> Iterator[tuple[str, float]]:
    """Yield the name and the duration in seconds of each action of the session."""

    def time_action(action: Callable[[], object], *conditions: str) -> float:
        start_time = time.perf_counter()
        action()
        for condition in conditions:
            page.wait_for_function(f"() => !!({condition})")
        seconds = time.perf_counter() - start_time
        page.wait_for_timeout(400)
        return seconds

    def create_click_action(name: str) -> Callable[[], None]:
        return lambda: page.get_by_text(name, exact=True).first.dispatch_event("click")

    def create_key_action(key: str) -> Callable[[], None]:
        return lambda: page.keyboard.press(key)

    def time_jump(frame: int) -> float:
        page.get_by_label("Frame number").fill(str(frame))
        return time_action(create_key_action("Enter"), _IS_PAINTED_SCRIPT)

    yield (
        "Open the project",
        time_action(lambda: page.goto(project_url), "document.querySelector('main [role=group] img')"),
    )
    yield (
        "Open the dashboard",
        time_action(create_click_action("Dashboard"), "document.querySelector('[aria-label=\"Data set\"]')"),
    )
    yield (
        "Open My work",
        time_action(create_click_action("My work"), "document.querySelector('[aria-label=\"Shared queue\"]')"),
    )
    yield "Start fixing, to the first mask", time_action(create_click_action("Start fixing"), _IS_ITEM_SHOWN_SCRIPT)
    page.wait_for_timeout(1000)
    yield (
        "Accept, to the next mask",
        median(time_action(create_key_action("a"), _IS_ITEM_SHOWN_SCRIPT) for _ in range(5)),
    )
    yield "Jump to a frame", median(time_jump(frame) for frame in (12, 22, 32, 42, 48))
    yield "Open the contact sheet", time_action(create_key_action("g"), _THUMBNAILS_LOADED_SCRIPT)
    page.wait_for_timeout(1000 * _THUMBNAIL_VIEW_SECONDS)
    yield "Store a page as accepted", time_action(create_key_action("Shift+A"), f"{_SAVE_STATE_SCRIPT} === 'Saved'")
    first_thumbnail_url = page.evaluate(f"{_THUMBNAILS_SCRIPT}[0].src")
    yield (
        "Next page",
        time_action(
            create_key_action("a"),
            f"{_THUMBNAILS_SCRIPT}[0]?.src !== '{first_thumbnail_url}' && {_THUMBNAILS_LOADED_SCRIPT}",
        ),
    )
