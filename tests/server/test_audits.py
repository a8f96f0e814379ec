"""Tests that audit results persist when tracks, classes, members and sequences are deleted."""

import pytest

from harness.dashboard_recount import assert_dashboard_equals_recount
from harness.synthetic_scene import FRAMES, make_box_mask
from maskloop.formats.readers.mots_text import format_mots_row
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence


@pytest.fixture
def second_sequence_id(scene, tmp_path):
    """Add the sequence `square`, with 12 masks, to the scene's project, and return its id."""
    (masks_path := tmp_path / "square.txt").write_text(
        "".join(format_mots_row(frame, 1001, make_box_mask(0, 0, 9, 9)) for frame in FRAMES)
    )
    request = ImportRequest(scene.get_json("")["project"]["name"], "square", tmp_path / "frames", masks=masks_path)
    return import_sequence(scene.app_context, request).sequence_id


def start_audit(scene, size=100):
    audit_id = scene.api.post(f"/api/projects/{scene.project_id}/audits", json={"size": size}).json()["id"]
    return get_audit(scene, audit_id)


def get_audit(scene, audit_id):
    return scene.api.get(f"/api/audits/{audit_id}").raise_for_status().json()


def rate_sample(scene, audit, sample, is_incorrect):
    return scene.api.put(f"/api/audits/{audit['id']}/samples/{sample['position']}", json={"bad": is_incorrect})


def get_dashboard_audit(scene):
    return scene.api.get(f"/api/projects/{scene.project_id}/dashboard").json()["audit"]


def test_no_deletion_changes_a_finished_audit(scene, member, second_sequence_id):
    reviewer, audit = member("reviewer-1", "reviewer"), start_audit(scene)
    for sample in audit["samples"]:
        rate_sample(reviewer, audit, sample, sample["sequence"] == "square").raise_for_status()
    expected, dashboard_audit = get_audit(scene, audit["id"]), get_dashboard_audit(scene)
    assert (dashboard_audit["finished"], dashboard_audit["population"], dashboard_audit["estimate"]["share"]) == (
        True,
        48,
        0.25,
    )

    scene.apply_edit("delete_track", 10)
    for path in (
        f"classes/{scene.classes['car']}?into={scene.classes['pedestrian']}",
        f"projects/{scene.project_id}/members/{reviewer.user_id}",
        f"sequences/{second_sequence_id}?confirm=square",
    ):
        scene.api.delete(f"/api/{path}").raise_for_status()
    for sample in expected["samples"]:
        sample["sequence_deleted"] = sample["sequence"] == "square"
    assert (get_audit(scene, audit["id"]), get_dashboard_audit(scene)) == (expected, dashboard_audit)
    deleted_sample = next(sample for sample in expected["samples"] if sample["sequence_deleted"])
    assert "has been deleted" in rate_sample(scene, audit, deleted_sample, False).json()["detail"]
    assert_dashboard_equals_recount(scene.app_context, scene.api, scene.project_id)


def test_unfinished_audit_excludes_a_deleted_sequence(scene, second_sequence_id):
    audit = start_audit(scene)
    rate_sample(scene, audit, next(sample for sample in audit["samples"] if sample["sequence"] == "square"), True)
    scene.api.delete(f"/api/sequences/{second_sequence_id}?confirm=square").raise_for_status()
    audit = get_audit(scene, audit["id"])
    assert (audit["population"], audit["size"], audit["judged"], len(audit["samples"])) == (36, 36, 0, 36)
    for index, sample in enumerate(audit["samples"]):
        rate_sample(scene, audit, sample, index < 9).raise_for_status()
    assert (get_dashboard_audit(scene)["finished"], get_dashboard_audit(scene)["estimate"]["share"]) == (True, 0.25)


def test_an_audit_with_no_samples_left_can_be_discarded(scene):
    audit = start_audit(scene)
    scene.api.delete(f"/api/sequences/{scene.id}?confirm=street").raise_for_status()
    assert get_audit(scene, audit["id"]).items() >= {"size": 0, "finished": False, "samples": []}.items()
    assert scene.api.delete(f"/api/audits/{audit['id']}").status_code == 204


def test_dashboard_prefers_finished_audits_and_only_unfinished_ones_can_be_discarded(scene):
    first_audit = start_audit(scene, 2)
    assert get_dashboard_audit(scene) is None
    rate_sample(scene, first_audit, first_audit["samples"][0], True)
    assert (get_dashboard_audit(scene)["id"], get_dashboard_audit(scene)["finished"]) == (first_audit["id"], False)
    rate_sample(scene, first_audit, first_audit["samples"][1], False)
    second_audit, third_audit = start_audit(scene, 2), start_audit(scene, 2)
    for audit in (second_audit, third_audit):
        rate_sample(scene, audit, audit["samples"][0], False)
    assert (get_dashboard_audit(scene)["id"], get_dashboard_audit(scene)["estimate"]["share"]) == (
        first_audit["id"],
        0.5,
    )

    assert rate_sample(scene, first_audit, first_audit["samples"][0], None).status_code == 409
    assert [scene.api.delete(f"/api/audits/{audit['id']}").status_code for audit in (first_audit, third_audit)] == [
        409,
        204,
    ]
    rate_sample(scene, second_audit, second_audit["samples"][1], False)
    assert get_dashboard_audit(scene)["id"] == second_audit["id"]
    audits = scene.api.get(f"/api/projects/{scene.project_id}/audits").json()
    assert [audit["id"] for audit in audits] == [second_audit["id"], first_audit["id"]]
