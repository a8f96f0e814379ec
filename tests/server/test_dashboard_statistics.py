"""Tests of the definitions in docs/dashboard.md: manually computed cases, and a recount after random edits."""

import random
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from harness.dashboard_recount import assert_dashboard_equals_recount
from harness.synthetic_scene import FRAMES, OBJECTS, make_box_mask
from maskloop.formats.readers.mots_text import format_mots_row
from maskloop_server.db import base
from maskloop_server.db.models.masks import Shape
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence


@pytest.fixture
def advance_clock(monkeypatch):
    """Freeze the server's clock at the start of the next hour, and return a function that advances it."""
    current_time = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)

    class FrozenDatetime(datetime):
        @classmethod
        def now(cls, tz=None):
            return current_time

    def advance_time(**duration):
        nonlocal current_time
        current_time += timedelta(**duration)
        return current_time

    monkeypatch.setattr(base, "datetime", FrozenDatetime)
    return advance_time


@pytest.fixture
def annotators(member):
    return member("annotator-1", "annotator"), member("annotator-2", "annotator")


def get_dashboard(scene):
    assert_dashboard_equals_recount(scene.app_context, scene.api, scene.project_id)
    return scene.api.get(f"/api/projects/{scene.project_id}/dashboard").json()


def get_activity_counts(scene):
    """Return (correction count, accepted count) by user name, for the users who have either."""
    counts = {user["name"]: (user["fixes"], user["accepted"]) for user in get_dashboard(scene)["people"]}
    return {name: pair for name, pair in counts.items() if any(pair)}


def accept_masks(user, number, frames):
    track_id, key = user.get_track_id(number), uuid4().hex
    shapes = {frame: user.get_shape(number, frame) for frame in frames}
    operations = [
        {"type": "approve", "track_id": track_id, "frame": frame, "rle": shape["rle"], "base_version": shape["version"]}
        for frame, shape in shapes.items()
    ]
    user.send_operations(operations, key).raise_for_status()
    return key


def test_five_strokes_on_a_mask_are_one_correction_in_one_round(scene, annotators):
    for corrected_x1, generated_x1 in ((65, 70), (60, 70), (55, 55), (45, 55), (40, 55)):
        annotators[0].draw_mask(1, 3, make_box_mask(10, 20, corrected_x1, 60))
        for batch in (FRAMES[:5], FRAMES[5:]):
            scene.store_generated_masks(1, dict.fromkeys(batch, make_box_mask(10, 20, generated_x1, 60)))
    assert get_activity_counts(scene) == {"annotator-1": (1, 0)}
    # The correction keeps 30 of the generated mask's 60 columns, and the 11 other masks keep 45.
    expected = [{"number": 1, "fixes": 1, "fix_change": 0.5, "masks": 11, "mask_change": 0.25}]
    assert get_dashboard(scene)["rounds"] == expected

    second_correction_key = annotators[0].draw_mask(1, 9, make_box_mask(10, 20, 46, 60))
    scene.store_generated_masks(1, dict.fromkeys(FRAMES, make_box_mask(10, 20, 37, 60)))
    second_round = {"number": 2, "fixes": 1, "fix_change": 0.2, "masks": 10, "mask_change": 0.4}
    assert get_dashboard(scene)["rounds"] == [*expected, second_round]
    undo_key = annotators[0].revert_edit(second_correction_key)
    scene.store_generated_masks(1, dict.fromkeys(FRAMES, make_box_mask(10, 20, 55, 60)))
    assert get_dashboard(scene)["rounds"] == expected
    annotators[0].revert_edit(undo_key)
    assert get_dashboard(scene)["rounds"] == [*expected, second_round]


def test_undone_approval_does_not_count_and_a_redone_one_counts_once(scene, annotators):
    first_annotator, second_annotator = annotators
    first_annotator.revert_edit(accept_masks(first_annotator, 1, range(1, 11)))
    assert get_activity_counts(scene) == {}
    approval_key = accept_masks(first_annotator, 1, range(1, 11))
    assert get_activity_counts(scene) == {"annotator-1": (0, 10)}
    second_annotator.revert_edit(second_annotator.revert_edit(approval_key))
    accept_masks(second_annotator, 1, FRAMES)
    assert get_activity_counts(scene) == {"annotator-1": (0, 10), "annotator-2": (0, 2)}


def test_a_mask_counts_once_for_the_author_of_its_current_state(scene, annotators):
    first_annotator, second_annotator = annotators
    accept_masks(first_annotator, 7, [1, 2, 3])
    first_annotator.draw_mask(1, 5, make_box_mask(10, 20, 40, 60))
    second_annotator.draw_mask(7, 1, make_box_mask(80, 20, 100, 60))
    second_annotator.draw_mask(
        1, 2, make_box_mask(10, 20, 100, 60)
    )  # It covers part of an accepted mask, which is reopened.
    correction_key = second_annotator.draw_mask(1, 5, make_box_mask(10, 20, 45, 60))
    assert get_activity_counts(scene) == {"annotator-1": (0, 1), "annotator-2": (3, 0)}
    second_annotator.revert_edit(correction_key)
    assert get_activity_counts(scene) == {"annotator-1": (1, 1), "annotator-2": (2, 0)}


def test_attribution_follows_masks_between_tracks(scene, annotators):
    first_annotator, second_annotator = annotators
    first_annotator.draw_mask(1, 8, make_box_mask(10, 20, 40, 60))
    accept_masks(first_annotator, 1, [1, 9, 10])
    second_annotator.apply_edit("split_track", 1, frame=7)
    second_annotator.apply_edit("swap_tracks", 11, other_id=scene.get_track_id(7), frame=9)
    second_annotator.apply_edit("merge_tracks", 1, other_id=scene.get_track_id(11))
    assert get_activity_counts(scene) == {"annotator-1": (1, 3)}
    deletion_key = second_annotator.apply_edit("delete_track", 1)
    assert get_activity_counts(scene) == {"annotator-1": (0, 2)}
    scene.revert_edit(deletion_key)
    assert get_activity_counts(scene) == {"annotator-1": (1, 3)}


def test_imported_mask_counts_as_a_correction_only_after_it_is_redrawn(scene, annotators, tmp_path):
    annotators[0].draw_mask(1, 3, make_box_mask(10, 20, 40, 60))
    (masks_path := tmp_path / "street.txt").write_text(
        "".join(format_mots_row(frame, 1001, make_box_mask(10, 20, 50, 60)) for frame in (3, 4))
    )
    project_name = scene.get_json("")["project"]["name"]
    import_sequence(scene.app_context, ImportRequest(project_name, "street", None, masks=masks_path, replace=True))
    assert (get_dashboard(scene)["total"]["manual"], get_activity_counts(scene)) == (2, {})
    annotators[1].draw_mask(1, 4, make_box_mask(10, 20, 45, 60))
    assert (get_activity_counts(scene), get_dashboard(scene)["rounds"]) == ({"annotator-2": (1, 0)}, [])


def test_moving_an_unattributed_approved_mask_attributes_it_to_no_user(scene, annotators):
    with scene.app_context.begin_transaction() as session:
        session.get(Shape, (scene.get_track_id(1), 9)).approved = True
    annotators[0].apply_edit("split_track", 1, frame=7)
    assert (get_dashboard(scene)["total"]["approved"], get_activity_counts(scene)) == (1, {})


def test_active_time_remaining_count_and_forecast_match_computed_values(scene, annotators, advance_clock):
    annotator = annotators[0]
    accept_masks(annotator, 10, FRAMES[:6])  # A first edit counts for 120 s.
    start_time = advance_clock(days=8)
    annotator.draw_mask(1, 1, make_box_mask(10, 20, 40, 60))  # 120 s
    advance_clock(seconds=30)
    undone_key = accept_masks(annotator, 7, FRAMES)  # 30 s
    advance_clock(seconds=3570)
    annotator.revert_edit(undone_key)  # 120 s
    advance_clock(seconds=60)
    annotator.draw_mask(1, 1, make_box_mask(10, 20, 45, 60))  # 60 s
    current_time = advance_clock(seconds=30)
    accept_masks(annotator, 1, range(2, 7))  # 30 s

    dashboard = get_dashboard(scene)
    hours = [
        (row["fixes"], row["accepted"], round(3600 * row["active_hours"]), row["left"]) for row in dashboard["hours"]
    ]
    assert hours == [(0, 6, 120, 30), (0, 0, 150, 29), (1, 5, 210, 24)]
    assert dashboard["people"][0]["fixes_per_hour"] == pytest.approx(3600 / 480)
    # The last seven days have 6 reviewed masks in 360 s of active time, and 24 masks are left.
    done_at = datetime.fromisoformat(dashboard["forecast"].pop("done_at"))
    assert dashboard["forecast"] == pytest.approx({"masks_left": 24, "masks_per_hour": 60, "hours_left": 0.4})
    assert abs(done_at - (current_time + 4 * (current_time - start_time))) < timedelta(seconds=1)


def test_review_decisions_persist_after_undo_track_deletion_and_member_removal(scene, annotators):
    first_annotator, second_annotator = annotators
    for number in OBJECTS:
        scene.api.put(f"/api/tracks/{scene.get_track_id(number)}/assignee", json={"user_id": first_annotator.user_id})
    for number in (1, 7):
        first_annotator.set_track_state(number, "in_review").raise_for_status()
    assert get_dashboard(scene)["people"][0].items() >= {"assigned_tracks": 3, "assigned_done": 2}.items()
    second_annotator.set_track_state(10, "in_review").raise_for_status()
    comment = {"frame": 1, "x": 1, "y": 1, "text": "Too small"}
    scene.set_track_state(1, "sent_back", comment=comment).raise_for_status()
    scene.set_track_state(7, "sent_back", comment=comment).raise_for_status()
    scene.set_track_state(7, "in_review", undo=True).raise_for_status()
    for number in (7, 10):
        scene.set_track_state(number, "approved").raise_for_status()
    scene.apply_edit("delete_track", 1)
    scene.api.delete(f"/api/projects/{scene.project_id}/members/{first_annotator.user_id}").raise_for_status()
    dashboard = get_dashboard(scene)
    rates = [(user["name"], user["role"], user["rejection_rate"]) for user in dashboard["people"]]
    assert rates == [("annotator-1", None, 0.5), ("annotator-2", "annotator", 0), ("owner", "lead", None)]
    assert dashboard["rejection_rate"] == pytest.approx(1 / 3)


def apply_random_action(scene, user, rng, edit_keys):
    """Apply one random action as `user`, and return its name if the server accepted it."""
    tracks = scene.get_tracks()
    number, frame = rng.choice(list(tracks)), rng.choice(FRAMES[:6])
    other_id, shape = rng.choice(list(tracks.values()))["id"], scene.get_shape(number, frame)
    x0 = rng.randrange(0, 150, 10)
    mask, base_version = make_box_mask(x0, 20, x0 + rng.randrange(10, 50), 60), scene.get_json("")["revision"]
    class_id = rng.choice(scene.get_json("")["project"]["classes"])["id"]
    base_fields = {"frame": frame, "base_version": base_version if shape else 0}
    fields_by_operation = {
        "set_mask": base_fields | {"rle": mask.rle},
        "approve": base_fields | {"rle": (shape and shape["rle"]) or mask.rle},
        "set_box": base_fields | {"box": list(mask.bounds())},
        "set_depth": {"frame": frame, "to": "front"},
        "split_track": {"frame": frame},
        "swap_tracks": {"frame": frame, "other_id": other_id},
        "merge_tracks": {"other_id": other_id},
        "set_class": {"class_id": class_id},
        "delete_track": {},
    }
    name = rng.choice(
        [*fields_by_operation, "add_track", "generate", "review", *["set_mask", "approve", "revert", "revert"] * 2]
    )
    key = uuid4().hex
    if name == "generate":
        scene.store_generated_masks(number, dict.fromkeys(scene.get_track_frames(number), mask))
        return name
    if name == "review":
        user.set_track_state(number, "in_review")
        comment = {"frame": frame, "x": 1, "y": 1, "text": "Too small"}
        return scene.set_track_state(number, rng.choice(["approved", "sent_back"]), comment=comment).is_success and name
    if name == "revert" and edit_keys:
        response = user.send_revert(rng.choice(edit_keys[-3:]), key)
    elif name in fields_by_operation and len(tracks) > 1:
        response = user.send_operation(name, number, key, **fields_by_operation[name])
    else:
        name, response = (
            "add_track",
            user.send_operation("add_track", key=key, class_id=class_id, frame=frame, rle=mask.rle),
        )
    assert response.status_code in (200, 400, 409), response.text
    edit_keys += [key] * response.is_success
    return response.is_success and name


def test_the_dashboard_equals_a_recount_after_random_edits(scene, annotators, advance_clock):
    rng, edit_keys, applied_actions = random.Random(1), [], set()
    scene.apply_edit("add_track", class_id=scene.classes["car"], frame=1, box=[170, 70, 190, 90])
    for step in range(80):
        advance_clock(seconds=rng.choice([5, 40, 300, 2000]))
        if not scene.get_tracks():
            scene.apply_edit("add_track", class_id=scene.classes["pedestrian"], frame=1, box=[0, 0, 9, 9])
        applied_actions.add(apply_random_action(scene, rng.choice(annotators), rng, edit_keys))
        if step == 50:
            query = {"into": scene.classes["pedestrian"]}
            scene.api.delete(f"/api/classes/{scene.classes['car']}", params=query).raise_for_status()
        if step % 4 == 3:
            assert_dashboard_equals_recount(scene.app_context, scene.api, scene.project_id)
    assert applied_actions >= {"set_mask", "approve", "revert", "generate", "swap_tracks", "delete_track"}
