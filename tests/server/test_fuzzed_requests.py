"""Valid and invalid Schemathesis requests for every route. Most use existing row ids, to pass the access checks."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from harness.accounts import create_session_cookies
from harness.full_project import create_full_project
from maskloop_server.interactive import service as interactive_service

EXAMPLE_COUNT = int(os.environ.get("MASKLOOP_FUZZ_EXAMPLES", 4))


def substitute_ids(value, ids):
    if isinstance(value, list):
        return [substitute_ids(item, ids) for item in value]
    if isinstance(value, dict):
        return {name: ids[name] if name in ids else substitute_ids(item, ids) for name, item in value.items()}
    return value


@pytest.mark.timeout(0)
@pytest.mark.parametrize("app_context", ["postgres", "sqlite"][: 1 + (EXAMPLE_COUNT > 4)], indirect=True)
def test_no_request_causes_a_server_error(app_context, scene, client, monkeypatch, subtests):
    monkeypatch.setattr(interactive_service, "_SEGMENT_TIMEOUT_SECONDS", 0)  # No worker runs here.
    client.app.state.is_stopping = lambda: True
    ids = create_full_project(scene)
    operations = [result.ok() for result in schemathesis.openapi.from_dict(client.app.openapi()).get_all_operations()]
    requested_labels = set()

    def fuzz_operation(operation):
        cookie = "=".join(*create_session_cookies(app_context).items())
        cases = operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)

        @settings(max_examples=EXAMPLE_COUNT, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(cases, st.integers(0, 3))
        def send_request(case, id_choice):
            if id_choice < 3:
                case.path_parameters, case.body = (
                    substitute_ids(part, ids) for part in (case.path_parameters, case.body)
                )
            request = case.as_transport_kwargs(base_url="http://localhost")
            request["headers"] = {"cookie": cookie, "content-type": case.media_type or "application/json"}
            response = client.request(**{name: value for name, value in request.items() if name != "cookies"})
            assert response.status_code < 500 or "No worker answered" in response.text, response.text
            requested_labels.add(operation.label)

        send_request()

    # Archiving and deleting come last, or they would stop the other requests early.
    for operation in sorted(
        operations, key=lambda operation: {"patch": 1, "delete": 2}.get(operation.method.lower(), 0)
    ):
        with subtests.test(operation.label):
            fuzz_operation(operation)
    assert len(requested_labels) == len(operations)
