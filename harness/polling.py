"""Polling with a timeout."""

import time
from contextlib import suppress


def wait_until(condition, timeout_seconds=180, ignored_exceptions=(), poll_interval_seconds=0.05):
    """Return the first truthy result of `condition()`, or raise `TimeoutError` after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        with suppress(ignored_exceptions):
            if result := condition():
                return result
        time.sleep(poll_interval_seconds)
    raise TimeoutError(f"{getattr(condition, '__qualname__', condition)} was still false after {timeout_seconds} s")
