"""The memory use of the editor's tab over many frame steps.

Playwright makes the tab retain every response for inspection, which resembles a leak. This module therefore uses the
DevTools protocol directly, and enables none of its domains.
"""

import json
import subprocess
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from websockets.sync.client import connect

_STEP_SCRIPT = """async (key, count) => {
  const getFrame = () => document.querySelector("[role=application]")?.dataset.frame;
  const waitForFrameChange = async (before) => {
    while (!getFrame() || getFrame() === before) await new Promise(requestAnimationFrame);
  };
  await waitForFrameChange("");
  for (let step = 0; step < count; step++) {
    const before = getFrame();
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await waitForFrameChange(before);
  }
}"""


def report_memory(
    chromium_path: str,
    url: str,
    cookie: dict[str, str],
    window_size: tuple[int, int],
    keys: list[str],
    steps_per_key: int,
) -> None:
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile_directory:
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--remote-debugging-port=0"]
        command = [
            chromium_path,
            *flags,
            f"--user-data-dir={profile_directory}",
            "--window-size={},{}".format(*window_size),
            "about:blank",
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
            try:
                assert browser.stderr
                devtools_url = next(
                    line.split()[-1] for line in browser.stderr if line.startswith("DevTools listening")
                )
                _report_step_memory(devtools_url, browser.pid, url, cookie, keys, steps_per_key)
            finally:
                browser.terminate()


def _report_step_memory(
    devtools_url: str, browser_pid: int, url: str, cookie: dict[str, str], keys: list[str], steps_per_key: int
) -> None:
    with connect(devtools_url, proxy=None, ping_interval=None) as socket:
        session: dict[str, str] = {}

        def call_method(method: str, **params: Any) -> Any:
            socket.send(json.dumps({"id": 1, "method": method, "params": params, **session}))
            result = next(message["result"] for message in map(json.loads, socket) if "id" in message)
            assert "exceptionDetails" not in result, result
            return result

        target_id = call_method("Target.createTarget", url="about:blank")["targetId"]
        session |= call_method("Target.attachToTarget", targetId=target_id, flatten=True)
        call_method("Network.setCookie", **cookie)
        call_method("Page.navigate", url=url)
        for key_count, key in enumerate(keys, start=1):
            call_method("Runtime.evaluate", expression=f"({_STEP_SCRIPT})('{key}', {steps_per_key})", awaitPromise=True)
            call_method("HeapProfiler.collectGarbage")
            heap_bytes = call_method("Runtime.getHeapUsage")["usedSize"]
            processes = psutil.Process(browser_pid).children(recursive=True)
            renderer_bytes = max(
                process.memory_info().rss for process in processes if "--type=renderer" in " ".join(process.cmdline())
            )
            step_count = key_count * steps_per_key
            heap_mb, renderer_mb = heap_bytes / 1e6, renderer_bytes / 1e6
            print(
                f"after {step_count:5} steps   heap {heap_mb:6.1f} MB   process {renderer_mb:6.1f} MB",
                flush=True,
            )
