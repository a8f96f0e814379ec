"""Stored pre-labels, their undo, and suggestions, on both databases."""

import pytest

from harness.proposals import store_proposed_tracks, store_suggestion
from harness.synthetic_scene import make_box_mask


def list_suggestions(scene):
    numbers = {track["id"]: number for number, track in scene.get_tracks().items()}
    suggestions = scene.get_json("/suggestions")
    return [
        (
            suggestion["kind"],
            numbers[suggestion["earlier_track_id"]],
            numbers[suggestion["track_id"]],
            suggestion["frame"],
        )
        for suggestion in suggestions
    ]


def test_undoing_a_run_restores_the_sequence(scene):
    scene.draw_mask(1, 3, make_box_mask(0, 60, 50, 90))
    before = scene.get_snapshot()
    run_id = store_proposed_tracks(scene, (range(1, 13), 10), (range(4, 8), 60))
    assert scene.get_mask(1, 3) == make_box_mask(0, 60, 50, 90) and scene.get_track_frames(12) == [4, 5, 6, 7]
    assert not scene.get_shape(12, 4)["approved"] and not scene.get_shape(12, 4)["stale"]
    undo_result = scene.api.post(f"/api/prelabels/{run_id}/undo").json()
    assert undo_result == {"removed_tracks": 2, "kept_tracks": 0} and scene.get_snapshot() == before
    assert scene.api.post(f"/api/prelabels/{run_id}/undo").json()["removed_tracks"] == 0
    store_proposed_tracks(scene, ([1], 10))
    assert 11 in scene.get_tracks()


def test_undoing_a_run_keeps_manually_edited_tracks(scene):
    run_id = store_proposed_tracks(scene, *((range(1, 7), 25 * index) for index in range(5)))
    scene.draw_mask(11, 2, make_box_mask(2, 72, 18, 90))
    scene.draw_mask(12, 2, scene.get_mask(12, 2), "approve")
    scene.apply_edit("set_class", 13, class_id=scene.classes["pedestrian"])
    scene.apply_edit("split_track", 14, frame=4)
    # A corrected track is regenerated.
    assert scene.get_shape(11, 3)["stale"] and not scene.get_shape(15, 3)["stale"]
    assert scene.api.post(f"/api/prelabels/{run_id}/undo").json() == {"removed_tracks": 1, "kept_tracks": 4}
    assert set(scene.get_tracks()) == {1, 7, 10, 11, 12, 13, 14, 16}
    assert scene.get_track_frames(11) == [1, 2, 3, 4, 5, 6] and scene.get_mask(11, 2) == make_box_mask(2, 72, 18, 90)


def test_a_track_is_extended_only_if_no_edit_ended_or_extended_it(scene):
    store_proposed_tracks(scene, *((range(1, 5), 25 * index) for index in range(3)))
    scene.apply_edit("mark_outside", 12, frame=4, until="end")
    scene.apply_edit("set_box", 13, frame=6, box=[0, 0, 9, 9])
    store_proposed_tracks(scene, *((range(5, 9), 25 * index, 11 + index) for index in range(3)))
    assert [len(scene.get_track_frames(number)) for number in range(11, 16)] == [8, 3, 6, 4, 4]


def test_suggestions_follow_merges_splits_and_their_undo(scene):
    store_proposed_tracks(scene, ([1, 2], 10), ([4, 5], 12), ([7, 8, 9, 10], 14))
    for arguments in [("merge", 11, 0, 12), ("merge", 12, 0, 13), ("split", 13, 9), ("delete", 11)] * 2:
        store_suggestion(scene, *arguments)
    initial_suggestions = [("merge", 11, 12, 4), ("merge", 12, 13, 7), ("split", 13, 13, 9), ("delete", 11, 11, 2)]
    assert list_suggestions(scene) == initial_suggestions
    merge = scene.apply_edit("merge_tracks", 11, other_id=scene.get_track_id(12))
    assert list_suggestions(scene) == [("merge", 11, 13, 7), ("split", 13, 13, 9)]
    scene.revert_edit(merge)
    assert list_suggestions(scene) == initial_suggestions
    scene.apply_edit("split_track", 13, frame=9)
    scene.draw_mask(11, 1, scene.get_mask(11, 1), "approve")
    assert list_suggestions(scene) == initial_suggestions[:2]


@pytest.mark.parametrize("dismissed", [True, False])
def test_suggestions_are_in_the_queue_until_dismissed(scene, dismissed):
    store_proposed_tracks(scene, ([1, 2], 10), ([4, 5], 12))
    store_suggestion(scene, "merge", 11, other_track_number=12)
    (suggestion,) = scene.get_json("/suggestions")
    scene.api.put(f"/api/suggestions/{suggestion['id']}", json={"dismissed": dismissed}).raise_for_status()
    store_suggestion(scene, "merge", 11, other_track_number=12)
    first_item = scene.api.get(f"/api/projects/{scene.project_id}/queue").json()[0]
    assert ((first_item["frame"], first_item["track"], first_item["reason"]) == (4, 1012, "needs a merge")) != dismissed
