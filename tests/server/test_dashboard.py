"""Tests of the dashboard, its CSV exports and audit estimates."""

import csv
import io

import pytest
from scipy.stats import binomtest

from harness.synthetic_scene import FRAMES, make_box_mask
from maskloop_server.audits.service import estimate_error_rate


def request_dashboard(scene, path=""):
    return scene.api.get(f"/api/projects/{scene.project_id}/dashboard{path}").raise_for_status()


def test_dashboard_counts_corrections_approvals_and_decisions(scene, member):
    annotator, reviewer = member("annotator", "annotator"), member("reviewer", "reviewer")
    assert request_dashboard(scene).json()["forecast"] == {"masks_left": 36} | dict.fromkeys(
        ["masks_per_hour", "hours_left", "done_at"]
    )
    annotator.draw_mask(1, 3, make_box_mask(10, 20, 40, 60))  # Half of the generated mask.
    scene.store_generated_masks(1, dict.fromkeys(FRAMES, make_box_mask(10, 20, 55, 60)))  # Three quarters.
    annotator.revert_edit(annotator.draw_mask(7, 1, make_box_mask(80, 20, 120, 60), "approve"))
    annotator.set_track_state(1, "in_review")
    reviewer.set_track_state(1, "sent_back", comment={"frame": 1, "x": 1, "y": 1, "text": "Too small"})
    annotator.set_track_state(1, "in_review")
    reviewer.set_track_state(1, "approved")

    dashboard = request_dashboard(scene).json()
    assert dashboard["total"].items() >= {"boxes": 36, "manual": 1, "approved": 11, "unreviewed": 24}.items()
    assert dashboard["total"]["states"] == {"approved": 1, "in_progress": 1, "to_do": 1}
    assert [(row["name"], row["boxes"]) for row in dashboard["classes"]] == [("car", 24), ("pedestrian", 12)]
    expected_row = {
        "split": "train",
        "class_name": "car",
        "sequences": 1,
        "frames": 12,
        "tracks": 2,
        "masks": 24,
        "manual": 1,
    }
    assert dashboard["data_set"][0] == expected_row | {"manual_share": 1 / 24}
    users = {user["name"]: user for user in dashboard["people"]}
    assert users["annotator"].items() >= {"fixes": 1, "accepted": 0, "sent_back": 1, "rejection_rate": 0.5}.items()
    assert users["annotator"]["fixes_per_hour"] == pytest.approx(1 / users["annotator"]["active_hours"])
    assert (users["reviewer"]["accepted"], users["owner"]["active_hours"], dashboard["rejection_rate"]) == (11, 0, 0.5)
    assert dashboard["rounds"] == [{"number": 1, "fixes": 1, "fix_change": 0.5, "masks": 11, "mask_change": 0.25}]
    active_hours = sum(hour["active_hours"] for hour in dashboard["hours"])
    assert dashboard["forecast"]["hours_left"] == pytest.approx(
        2 * active_hours
    )  # 12 masks are reviewed, and 24 remain.
    assert dashboard["forecast"]["done_at"] and dashboard["hours"][-1]["left"] == 24


def test_class_counts_are_updated_by_edits_and_undo(scene):
    def count_by_class():
        return {row["name"]: (row["tracks"], row["boxes"]) for row in request_dashboard(scene).json()["classes"]}

    before = count_by_class()
    deletion_key = scene.apply_edit("delete_track", 1)
    scene.apply_edit("set_class", 7, class_id=scene.classes["pedestrian"])
    assert (before, count_by_class()) == (
        {"car": (2, 24), "pedestrian": (1, 12)},
        {"car": (0, 0), "pedestrian": (2, 24)},
    )
    scene.revert_edit(deletion_key)
    assert count_by_class()["car"] == (1, 12)


@pytest.mark.parametrize("name", ["=1+1", "@SUM(A1)", '-2;"=3"', "+A1"])
def test_csv_export_escapes_formula_prefixes(scene, member, name):
    member(name, "annotator")
    rows = csv.DictReader(io.StringIO(request_dashboard(scene, "/people.csv").content.decode("utf-8-sig")))
    assert {row["name"] for row in rows} == {f"'{name}", "owner"}


def test_every_table_is_exported_as_csv(scene):
    scene.draw_mask(1, 3, make_box_mask(10, 20, 40, 60))
    for table, rows in request_dashboard(scene).json().items():
        if isinstance(rows, list):
            assert len(request_dashboard(scene, f"/{table}.csv").text.splitlines()) == len(rows) + 1 > 1


def test_audit_estimates_the_error_rate(scene, member):
    reviewer = member("reviewer", "reviewer").api
    audit = reviewer.post(f"/api/projects/{scene.project_id}/audits", json={"size": 100}).json()
    samples = reviewer.get(f"/api/audits/{audit['id']}").json()["samples"]
    shape_keys = [(sample["track_id"], sample["frame"]) for sample in samples]
    assert len(set(shape_keys)) == audit["population"] == 36 and shape_keys != sorted(shape_keys)
    for sample in samples[:10]:
        rating = {"bad": sample["position"] < 2}
        reviewer.put(f"/api/audits/{audit['id']}/samples/{sample['position']}", json=rating).raise_for_status()
    assert request_dashboard(scene).json()["audit"]["estimate"] == pytest.approx(
        {"share": 0.2, "low": 0.0252, "high": 0.5561}, abs=1e-4
    )


def test_replacing_another_reviewers_rating_requires_the_seen_value(scene, member):
    first_reviewer, second_reviewer = member("reviewer-1", "reviewer").api, member("reviewer-2", "reviewer").api
    audit = first_reviewer.post(f"/api/projects/{scene.project_id}/audits", json={}).json()

    def rate_sample(reviewer, **rating):
        response = reviewer.put(f"/api/audits/{audit['id']}/samples/0", json=rating)
        return response.status_code, first_reviewer.get(f"/api/audits/{audit['id']}").json()["samples"][0]["bad"]

    assert [rate_sample(first_reviewer, bad=False), rate_sample(first_reviewer, bad=True)] == [
        (200, False),
        (200, True),
    ]
    assert [rate_sample(second_reviewer, bad=False), rate_sample(second_reviewer, bad=True)] == [
        (409, True),
        (200, True),
    ]
    assert rate_sample(second_reviewer, bad=False, seen=True) == (200, False)


@pytest.mark.parametrize(("incorrect_count", "rated_count"), [(0, 1), (0, 100), (7, 100), (5, 5)])
def test_confidence_interval_equals_clopper_pearson(incorrect_count, rated_count):
    estimate = estimate_error_rate(incorrect_count, rated_count)
    assert (estimate.low, estimate.high) == pytest.approx(
        tuple(binomtest(incorrect_count, rated_count).proportion_ci())
    )
