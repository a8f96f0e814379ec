"""Undoing a track's approval also reverts the mask approvals that it made."""

import pytest

from tests.support.dashboard_recount import assert_dashboard_equals_recount
from tests.support.scene import FRAMES, block


@pytest.fixture
def reviewer(member):
    return member("reviewer-1", "reviewer")


def list_approved_frames(scene):
    return [frame for frame in FRAMES if scene.shape(1, frame)["approved"]]


def get_accepted_count(scene, person):
    assert_dashboard_equals_recount(scene.store, scene.api, scene.project_id)
    people = scene.api.get(f"/api/projects/{scene.project_id}/dashboard").json()["people"]
    return next(row["accepted"] for row in people if row["id"] == person.user_id)


def test_undo_reverts_only_the_accepts_of_the_approval(scene, reviewer):
    reviewer.draw(1, 2, scene.mask(1, 2), "approve")
    scene.draw(1, 3, block(10, 20, 90, 60))
    covering_key = scene.draw(7, 3, block(60, 20, 120, 60))
    scene.move(1, "in_review").raise_for_status()
    expected = scene.contents()
    for _ in range(2):
        reviewer.move(1, "approved").raise_for_status()
        assert get_accepted_count(scene, reviewer) == 11
        reviewer.move(1, "in_review", undo=True).raise_for_status()
        assert (scene.contents(), get_accepted_count(scene, reviewer)) == (expected, 1)
    reviewer.move(1, "in_review", undo=True).raise_for_status()
    assert scene.contents() == expected
    scene.revert(covering_key)
    assert (scene.mask(1, 3) & block(60, 20, 80, 60)).area == 20 * 40


def test_undo_keeps_the_masks_that_changed_after_the_approval(scene, reviewer):
    scene.move(1, "in_review").raise_for_status()
    reviewer.move(1, "approved").raise_for_status()
    scene.draw(1, 2, block(10, 20, 50, 50))
    scene.draw(7, 3, block(60, 20, 120, 60))
    scene.draw(1, 3, scene.mask(1, 3), "approve")
    scene.edit("set_box", 1, frame=4, box=[5, 15, 75, 65])

    reviewer.move(1, "in_review", undo=True).raise_for_status()

    assert (list_approved_frames(scene), get_accepted_count(scene, reviewer)) == ([3], 0)
    assert (scene.mask(1, 2), scene.shape(1, 4)["box"]) == (block(10, 20, 50, 50), [5, 15, 75, 65])


def test_another_reviewer_cannot_undo_the_approval(scene, reviewer):
    reviewer.move(1, "approved").raise_for_status()
    assert scene.move(1, "in_review", undo=True).status_code == 409
    assert list_approved_frames(scene) == list(FRAMES)
