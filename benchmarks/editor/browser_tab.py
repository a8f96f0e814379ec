"""A tab of the editor that receives input events on a fixed schedule, whether or not the page keeps up."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, CDPSession, Page, expect

MOUSE_EVENT_INTERVAL_SECONDS = 1 / 125


class EditorTab:
    def __init__(self, page: Page, cdp_session: CDPSession) -> None:
        self.page, self.cdp_session = page, cdp_session

    async def time_opening(self, url: str) -> float:
        """Return the milliseconds from the start of navigation to `url` until a frame is painted with its masks."""
        await self.page.goto(url)
        await self.page.wait_for_function("probe.firstPaint")
        await self.page.wait_for_selector("text=to review")
        await self.page.get_by_role("button", name="Got it").click()
        await asyncio.sleep(1)
        return float(await self.page.evaluate("probe.firstPaint"))

    async def time_steps(self, count: int, presses_per_second: float, *, is_held: bool = False) -> list[float]:
        """Return the latency in milliseconds of `count` next-frame presses. With `is_held`, omit dropped repeats."""
        await self.page.evaluate("probe.start({ key: 'f' })")
        presses = [{"type": "keyDown", "key": "f", "autoRepeat": is_held}] * count
        # The interval is not a multiple of the refresh interval, so that presses sample all its phases.
        await self._send_events("Input.dispatchKeyEvent", presses, 1.03 / presses_per_second)
        return await self._wait_for_samples(1 if is_held else count)

    async def time_jumps(self, frames: Iterable[int]) -> list[float]:
        await self.page.evaluate("probe.start({ key: 'Enter' })")
        count = 0
        for count, frame in enumerate(frames, start=1):
            await self.page.get_by_label("Frame number").fill(str(frame))
            await asyncio.sleep(0.5 + random.random() / 60)
            await self.page.keyboard.press("Enter")
            await self._wait_for_samples(count)
        return await self._wait_for_samples(count)

    async def time_drag(self, x: float, y: float, count: int) -> list[float]:
        """Drag along a spiral from the screen point (`x`, `y`), and return the latencies in milliseconds.

        On a spiral, each of the `count` moves changes the mask.
        """
        await self.page.mouse.move(x, y)
        await self.page.mouse.down()
        await self.page.evaluate("probe.start({ moves: true })")
        spiral = [(index / count * 200, math.sqrt(index / count) * 25) for index in range(count)]
        drag_event = {"type": "mouseMoved", "button": "left", "buttons": 1}
        moves = [
            drag_event | {"x": x + radius * math.cos(angle), "y": y + radius * math.sin(angle)}
            for radius, angle in spiral
        ]
        await self._send_events("Input.dispatchMouseEvent", moves, MOUSE_EVENT_INTERVAL_SECONDS)
        samples = await self._wait_for_samples(count // 8)
        await self.page.keyboard.press("Escape")
        await self.page.mouse.up()
        return samples

    async def find_outline_point(self) -> tuple[float, float]:
        """Return a screen point, right of the stage's center, at which the selected mask's outline can be dragged."""
        stage = self.page.get_by_role("application")
        box = await stage.bounding_box()
        assert box
        for offset in range(0, int(box["width"] / 2), 6):
            x, y = box["x"] + box["width"] / 2 + offset, box["y"] + box["height"] / 2
            await self.page.mouse.move(x, y)
            await asyncio.sleep(0.04)
            if await stage.evaluate("stage => stage.style.cursor") == "move":
                return x, y
        raise RuntimeError("the outline was not found")

    async def time_save(self) -> float:
        """Return the milliseconds until the server has stored an edit of the selected mask."""
        async with self.page.expect_request_finished(lambda request: request.url.endswith("/edits")) as request_info:
            await self.page.keyboard.press("x")
        await expect(self.page.get_by_role("status", name="Save state")).to_have_text("Saved")
        return (await request_info.value).timing["responseEnd"]

    async def _send_events(self, method: str, events: list[dict[str, Any]], interval_seconds: float) -> None:
        start_time, tasks = time.perf_counter(), []
        for index, event in enumerate(events):
            await asyncio.sleep(start_time + index * interval_seconds - time.perf_counter())
            tasks.append(asyncio.create_task(self.cdp_session.send(method, event)))
        await asyncio.gather(*tasks)

    async def _wait_for_samples(self, min_count: int) -> list[float]:
        await self.page.wait_for_function("count => probe.samples.length >= count", arg=min_count, polling=50)
        return list(await self.page.evaluate("probe.samples"))


@asynccontextmanager
async def open_editor_tab(
    browser: Browser, cookie: dict[str, str], width: int, height: int, pixel_ratio: float
) -> AsyncIterator[EditorTab]:
    """Yield a tab in a new browser context, whose cache is empty."""
    async with await browser.new_context(
        viewport={"width": width, "height": height}, device_scale_factor=pixel_ratio, bypass_csp=True
    ) as context:
        await context.add_init_script(path=Path(__file__).with_name("probe.js"))
        page = await context.new_page()
        cdp_session = await context.new_cdp_session(page)
        await cdp_session.send("Network.setCookie", cookie)
        yield EditorTab(page, cdp_session)
