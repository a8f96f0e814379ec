"""Launches the system browser that the environment variable `TEST_BROWSER` names: chromium (default) or firefox."""

import os
import shutil

BROWSER_NAME = os.environ.get("TEST_BROWSER", "chromium")

_EXECUTABLE_NAMES = {"chromium": ["chromium"], "firefox": ["firefox-esr", "firefox"]}
# Playwright's profile already disables updates and safe browsing. The test server has an IP address, so with DNS and
# proxies disabled, no remaining background service can reach another host.
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "ui.prefersReducedMotion": 1,  # Playwright does not emulate this media feature over BiDi.
}


def launch_browser(playwright):
    assert BROWSER_NAME in _EXECUTABLE_NAMES, f"TEST_BROWSER={BROWSER_NAME!r} is not one of {list(_EXECUTABLE_NAMES)}"
    executable_path = next(filter(None, map(shutil.which, _EXECUTABLE_NAMES[BROWSER_NAME])), None)
    assert executable_path, f"the browser tests need {' or '.join(_EXECUTABLE_NAMES[BROWSER_NAME])} on PATH"
    if BROWSER_NAME == "chromium":
        return playwright.chromium.launch(executable_path=executable_path)
    # The "moz-firefox" channel drives an unpatched Firefox through WebDriver BiDi.
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=executable_path, firefox_user_prefs=_FIREFOX_PREFERENCES
    )


def double_click(locator):
    locator.dblclick()
    if BROWSER_NAME == "firefox":  # Playwright sends two separate clicks over BiDi, which raise no `dblclick` event.
        locator.dispatch_event("dblclick")
