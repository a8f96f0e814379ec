"""Times the built editor in Chromium: `python -m benchmarks.editor [speed|crowd|memory|large]`."""

import argparse
import asyncio
import random
import shutil
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.async_api import async_playwright

from benchmarks.editor.browser_tab import EditorTab, open_editor_tab
from benchmarks.editor.large_projects import add_projects, report_large_projects
from benchmarks.editor.memory import report_memory
from benchmarks.editor.server import run_server_process
from harness.accounts import create_session_cookies
from harness.synthetic_sequences import add_synthetic_sequence
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings

TabFactory = Callable[[], AbstractAsyncContextManager[EditorTab]]

LONG_SEQUENCE = {"frame_count": 10_000, "masked_frame_count": 4_000, "masks_per_frame": 50, "max_mask_height": 400}
CROWDED_SEQUENCE = {"frame_count": 200, "masked_frame_count": 200, "masks_per_frame": 1_000, "max_mask_height": 100}


def print_latencies(name: str, milliseconds: list[float]) -> None:
    median, percentile_95 = np.percentile(milliseconds, [50, 95])
    print(
        f"{name:<32} median {median:7.1f} ms   95th percentile {percentile_95:7.1f} ms   n={len(milliseconds)}",
        flush=True,
    )


async def time_editing(tab: EditorTab, frame_count: int) -> None:
    print_latencies(
        "jump to an unloaded frame",
        await tab.time_jumps(random.sample(range(0, frame_count, 8), min(40, frame_count // 8))),
    )
    await tab.page.keyboard.press("q")
    await tab.page.get_by_role("status", name="Reason").wait_for()
    await tab.page.keyboard.press("w")
    x, y = await tab.find_outline_point()
    print_latencies("vertex drag", await tab.time_drag(x, y, 600))
    await tab.page.keyboard.press("Shift+1")
    print_latencies("brush", await tab.time_drag(x + 210, y, 600))
    save_latencies = []
    for _ in range(10):
        save_latencies.append(await tab.time_save())
        await tab.page.keyboard.press("Tab")
    print_latencies("save an edit", save_latencies)


async def time_long_sequence(open_tab: TabFactory, url: str) -> None:
    opening_latencies = []
    for _ in range(10):
        async with open_tab() as tab:
            opening_latencies.append(await tab.time_opening(url))
    print_latencies("open", opening_latencies)
    async with open_tab() as tab:
        await tab.time_opening(url)
        print_latencies("step, 10 a second", await tab.time_steps(200, 10))
        print_latencies("step, 300 repeats, 30 a second", await tab.time_steps(300, 30, is_held=True))
        await time_editing(tab, LONG_SEQUENCE["masked_frame_count"])


async def time_crowded_sequence(open_tab: TabFactory, url: str) -> None:
    async with open_tab() as tab:
        print_latencies("open", [await tab.time_opening(url)])
        print_latencies("step, 2 a second", await tab.time_steps(40, 2))
        await time_editing(tab, CROWDED_SEQUENCE["frame_count"])


async def time_in_chromium(
    part: str, chromium_path: str, url: str, cookie: dict[str, str], window_size: tuple[int, int], pixel_ratio: float
) -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium_path)
        print(f"Chromium {browser.version}, {window_size[0]}x{window_size[1]} at {pixel_ratio}x", flush=True)
        await (time_long_sequence if part == "speed" else time_crowded_sequence)(
            partial(open_editor_tab, browser, cookie, *window_size, pixel_ratio), url
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("speed", "crowd", "memory", "large"), default="speed")
    parser.add_argument("--window", type=int, nargs=2, default=(1366, 768), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--density", type=float, default=1.0)
    parser.add_argument("--home", type=Path, help="For `large`: keep its projects here, for the next run.")
    arguments = parser.parse_args()
    part, window_size = arguments.part, arguments.window
    chromium_path = shutil.which("chromium") or parser.error("chromium is not on PATH")
    random.seed(0)
    with TemporaryDirectory() as temporary_path:
        settings = Settings(home=arguments.home or Path(temporary_path), database_url=None, broker_url=None)
        app_context = AppContext(settings)
        [(name, secret)] = create_session_cookies(app_context).items()
        cookie = {"name": name, "value": secret, "url": "http://127.0.0.1"}
        if part == "large":
            project_ids = add_projects(app_context)
            with run_server_process(settings) as server_url:
                return report_large_projects(chromium_path, server_url, cookie, project_ids)
        sequence_id = add_synthetic_sequence(
            app_context, part, **(CROWDED_SEQUENCE if part == "crowd" else LONG_SEQUENCE)
        )
        with run_server_process(settings) as server_url:
            url = f"{server_url}/sequences/{sequence_id}"
            if part == "memory":  # Step forward and backward, within the frames that have masks.
                report_memory(chromium_path, url, cookie, window_size, ["f"] * 7 + ["d"] * 3, steps_per_key=500)
            else:
                asyncio.run(time_in_chromium(part, chromium_path, url, cookie, window_size, arguments.density))


if __name__ == "__main__":
    main()
