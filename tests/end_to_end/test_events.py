"""Presence events on the server-sent event stream of a sequence."""

import json
from contextlib import ExitStack

import httpx

from harness.accounts import create_session_cookies
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings


def test_presence_lists_users_until_they_disconnect_or_are_removed(maskloop, sample):
    maskloop.run_json_command("import", "p", sample.frames)
    url = maskloop.start_server()
    app_context = AppContext(Settings(home=maskloop.home))
    student_client = httpx.Client(
        base_url=f"{url}/api", cookies=create_session_cookies(app_context, "student", {1: "annotator"}), timeout=60
    )

    def subscribe_to_presence(stack, api):
        lines = stack.enter_context(api.stream("GET", "/sequences/1/events")).iter_lines()
        events = (json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:"))
        return ([user["name"] for user in event["people"]] for event in events)

    with ExitStack() as lead_connection, ExitStack() as student_connection:
        lead_events = subscribe_to_presence(lead_connection, maskloop.api)
        assert next(lead_events) == ["owner"]
        student_events = subscribe_to_presence(student_connection, student_client)
        assert next(student_events) == next(lead_events) == ["owner", "student"]
        student_connection.close()
        assert next(lead_events) == ["owner"]

        student_events = subscribe_to_presence(student_connection, student_client)
        next(student_events)
        maskloop.api.delete("/projects/1/members/2").raise_for_status()
        assert list(student_events) == []
