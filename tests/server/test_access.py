"""Authorization of every route for each role. A route that is not listed here must require the lead role."""

import pytest

from harness.full_project import create_full_project
from harness.synthetic_scene import SyntheticScene, make_box_mask

PUBLIC_ROUTES = {"get_health", "get_sign_in_status", "sign_in", "describe_link", "join"}
ACCOUNT_ROUTES = {"list_projects", "sign_out", "change_password", "list_tokens", "create_token", "revoke_token"}
ANY_LEAD_ROUTES = {"create_project", "open_project_draft", "list_import_paths", "get_metrics", "get_workers"}
MEMBER_ROUTES = {
    *("get_project", "list_members", "get_my_work", "list_jobs", "get_job"),
    *("get_sequence", "get_sequence_status", "stream_changes", "get_image", "get_crop", "get_cover"),
    *("get_frame_masks", "get_tracks", "get_timeline", "get_sheet", "get_history", "get_advice"),
    *("post_edit", "segment", "follow", "get_queue", "pull_from_queue", "keep_pulled", "release_pulled"),
    *("set_track_state", "list_comments", "add_comment", "resolve_comment", "list_suggestions", "judge_suggestion"),
    *("delete_comment", "get_labeled_ranges", "get_lineage"),
}
REVIEWER_ROUTES = {"list_audits", "start_audit", "get_audit", "judge_sample", "discard_audit"}
REVIEWER_ROUTES |= {"list_edits", "restore_edit", "confirm_deletion"}
UPLOADER_ROUTES = {"send_chunk", "delete_upload"}
NOT_FOUND_PREFIXES = ("There is no ", "You have no ")


def request_all_routes(api_client, ids):
    """Return "allowed" or the rejection status for each operation id. Deletions and the sign-out are sent last."""
    api_client.app.state.is_stopping = lambda: True  # Event streams end at once.
    routes = [
        (method, path, route)
        for path, methods in api_client.app.openapi()["paths"].items()
        for method, route in methods.items()
    ]
    outcomes = {}
    for method, path, route in sorted(
        routes, key=lambda entry: (entry[2]["operationId"] == "sign_out", entry[0] == "delete")
    ):
        response = api_client.request(method, path.format(**ids))
        is_hidden = response.status_code == 404 and response.json()["detail"].startswith(NOT_FOUND_PREFIXES)
        assert response.status_code < 500, path
        outcomes[route["operationId"]] = (
            response.status_code if is_hidden or response.status_code in (401, 403) else "allowed"
        )
    assert len(outcomes) == len(routes)
    return outcomes


@pytest.mark.parametrize("app_context", ["sqlite"], indirect=True)
def test_every_route_enforces_its_required_role(scene, client_factory):
    ids = create_full_project(scene)
    other_project_id = scene.api.post("/api/projects", json={"name": "other"}).json()["id"]

    def assert_access(api_client, allowed_routes, default_outcome, exceptions=()):
        outcomes = request_all_routes(api_client, ids)
        assert outcomes == dict.fromkeys(outcomes, default_outcome) | dict.fromkeys(allowed_routes, "allowed") | dict(
            exceptions
        )

    signed_in_routes, other_user_outcomes = PUBLIC_ROUTES | ACCOUNT_ROUTES, {"revoke_token": 404}
    assert_access(client_factory(), PUBLIC_ROUTES, 401)
    assert_access(
        client_factory("outsider", {other_project_id: "annotator"}),
        signed_in_routes,
        404,
        other_user_outcomes | dict.fromkeys(ANY_LEAD_ROUTES, 403),
    )
    assert_access(
        client_factory("other lead", {other_project_id: "lead"}),
        signed_in_routes | ANY_LEAD_ROUTES,
        404,
        other_user_outcomes,
    )
    assert_access(
        client_factory("annotator", {scene.project_id: "annotator"}),
        signed_in_routes | MEMBER_ROUTES,
        403,
        other_user_outcomes,
    )
    assert_access(
        client_factory("reviewer", {scene.project_id: "reviewer"}),
        signed_in_routes | MEMBER_ROUTES | REVIEWER_ROUTES,
        403,
        other_user_outcomes,
    )
    # The reviewer's requests discarded the first audit.
    ids["audit_id"] = scene.api.post(f"/api/projects/{scene.project_id}/audits", json={}).json()["id"]
    assert_access(
        client_factory("lead", {scene.project_id: "lead"}),
        (),
        "allowed",
        other_user_outcomes | dict.fromkeys(UPLOADER_ROUTES, 404),
    )


def test_unauthenticated_requests_return_401(client_factory):
    anonymous_client = client_factory()
    for headers in ({}, {"authorization": "Bearer wrong"}, {"cookie": "maskloop_session=wrong"}):
        assert anonymous_client.post("/api/projects", content="{", headers=headers).status_code == 401
        assert anonymous_client.get("/api/no/such/route", headers=headers).status_code == 401
    assert anonymous_client.get("/openapi.json").status_code == 200


def test_ids_in_a_request_cannot_reach_another_project(app_context, scene, member, tmp_path_factory):
    other_scene = SyntheticScene(app_context, scene.api, tmp_path_factory.mktemp("other"))
    lead, track_id = member("lead", "lead"), other_scene.get_track_id(1)
    project_url = f"/api/projects/{scene.project_id}"
    operations = [
        {"type": "delete_track", "track_id": track_id},
        {
            "type": "set_mask",
            "track_id": track_id,
            "frame": 1,
            "rle": make_box_mask(0, 0, 9, 9).rle,
            "base_version": 99,
        },
        {"type": "set_depth", "track_id": track_id, "frame": 1, "to": "front"},
        {"type": "merge_tracks", "track_id": scene.get_track_id(1), "other_id": track_id},
        {"type": "set_class", "track_id": scene.get_track_id(1), "class_id": other_scene.classes["car"]},
        {"type": "revert", "key": other_scene.apply_edit("set_box", 1, frame=1, box=[10, 20, 70, 60])},
    ]
    expected_snapshot = other_scene.get_snapshot()
    assert all(lead.send_operations([operation]).is_client_error for operation in operations)
    assert lead.api.post(f"/api/sequences/{scene.id}/frames/1/segment", json={"track_id": track_id}).is_client_error
    assert lead.api.delete(f"/api/classes/{scene.classes['car']}?into={other_scene.classes['car']}").is_client_error
    assert lead.api.get(f"{project_url}/queue?sequence_id={other_scene.id}").json() == []
    assert lead.api.post(f"{project_url}/queue/pull", json={"sequence_id": other_scene.id}).json()["items"] == []
    assert lead.get_json(f"/advice?track_id={track_id}") == []
    assert other_scene.get_snapshot() == expected_snapshot
