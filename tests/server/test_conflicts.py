"""An edit changes only what its author had seen, and never conflicts with that author's own unsent edits."""

from uuid import uuid4

import pytest

from harness.synthetic_scene import EMPTY_MASK, FRAMES, make_box_mask

CORRECTED_MASK = make_box_mask(12, 22, 40, 50)
WIDE_MASK = make_box_mask(10, 20, 100, 60)
NEIGHBOR_MASK = make_box_mask(80, 20, 120, 60)


class OfflineEditor:
    """A client that sends every edit with the revision and shape versions from the time of its creation."""

    def __init__(self, scene):
        self.scene, self.key_prefix, self.revision = scene, uuid4().hex[:8], scene.get_json("")["revision"]
        self.versions = {
            (shape["track_id"], frame): shape["version"]
            for frame in FRAMES
            for shape in scene.get_json(f"/frames/{frame}")["shapes"]
        }

    def create_operation(self, operation_type, number, **fields):
        operation = {"type": operation_type, "track_id": self.scene.get_track_id(number), **fields}
        if operation_type in ("set_mask", "approve", "set_box"):
            operation["base_version"] = self.versions.get((operation["track_id"], fields["frame"]), 0)
        return operation

    def send_operations(self, operations):
        self.last_key = self.key_prefix + uuid4().hex
        edit = {"key": self.last_key, "seen_revision": self.revision, "own_key_prefix": self.key_prefix}
        return self.scene.api.post(f"/api/sequences/{self.scene.id}/edits", json=edit | {"operations": operations})

    def send_operation(self, operation_type, number, **fields):
        return self.send_operations([self.create_operation(operation_type, number, **fields)])

    def draw_mask(self, number, frame, mask, **fields):
        return self.send_operation("set_mask", number, frame=frame, rle=mask.rle, **fields)


def get_lineage(scene, number, frame, since_revision):
    lineage = scene.get_track_json(number, f"frames/{frame}/lineage", since=since_revision)
    numbers = {track["id"]: number for number, track in scene.get_tracks().items()}
    return numbers.get(lineage["track_id"]), lineage["events"]


def test_track_operations_conflict_only_with_unseen_changes_in_their_frames(scene, member):
    editor, other_id = OfflineEditor(scene), scene.get_track_id(7)
    member("annotator-2", "annotator").draw_mask(1, 8, WIDE_MASK)
    before = scene.get_snapshot()
    conflicting_operations = [
        ("mark_outside", 1, {"frame": 3, "until": "end"}),
        ("mark_outside", 1, {"frame": 8, "until": "keyframe"}),
        ("delete_track", 1, {}),
        ("merge_tracks", 1, {"other_id": other_id}),
        ("set_depth", 1, {"frame": 8, "to": "front"}),
        ("set_depth", 7, {"frame": 8, "to": "front"}),
    ]
    for operation_type, number, fields in conflicting_operations:
        response = editor.send_operation(operation_type, number, **fields)
        assert (response.status_code, "you had not seen" in response.text) == (409, True), operation_type
    assert scene.get_snapshot() == before
    editor.send_operation("mark_outside", 1, frame=9, until="end").raise_for_status()
    editor.send_operation("split_track", 1, frame=5).raise_for_status()
    editor.send_operation("delete_track", 7).raise_for_status()
    OfflineEditor(scene).send_operation("delete_track", 11).raise_for_status()


def test_unseen_swap_or_class_change_conflicts_with_identity_dependent_operations(scene):
    editor, swap_fields = OfflineEditor(scene), {"other_id": scene.get_track_id(7), "frame": 6}
    scene.apply_edit("swap_tracks", 1, **swap_fields)
    scene.apply_edit("set_class", 10, class_id=scene.classes["car"])
    conflicting_operations = [
        ("swap_tracks", 1, swap_fields),
        ("split_track", 1, {"frame": 8}),
        ("set_box", 1, {"frame": 8, "box": [1, 1, 9, 9]}),
        ("set_class", 1, {"class_id": scene.classes["pedestrian"]}),
        ("set_class", 10, {"class_id": scene.classes["pedestrian"]}),
    ]
    assert [
        editor.send_operation(operation_type, number, **fields).status_code
        for operation_type, number, fields in conflicting_operations
    ] == [409] * 5


def test_undo_of_a_swap_conflicts_with_a_correction_based_on_the_swap(scene):
    pre_swap_editor = OfflineEditor(scene)
    key = scene.apply_edit("swap_tracks", 1, other_id=scene.get_track_id(7), frame=6)
    post_swap_editor = OfflineEditor(scene)
    scene.revert_edit(key)
    assert [editor.draw_mask(1, 6, CORRECTED_MASK).status_code for editor in (post_swap_editor, pre_swap_editor)] == [
        409,
        200,
    ]


def test_set_depth_conflicts_with_an_unseen_regeneration(scene):
    scene.draw_mask(1, 2, WIDE_MASK)
    editor = OfflineEditor(scene)
    scene.store_generated_masks(7, {2: make_box_mask(50, 0, 200, 100)})
    assert editor.send_operation("set_depth", 7, frame=2, to="front").status_code == 409


def test_conflict_response_lists_every_conflicting_operation_and_stores_nothing(scene):
    editor, displayed_mask = OfflineEditor(scene), scene.get_mask(1, 1)
    for frame in 2, 5:
        scene.draw_mask(1, frame, CORRECTED_MASK)
    before = scene.get_snapshot()
    response = editor.send_operations(
        [editor.create_operation("approve", 1, frame=frame, rle=displayed_mask.rle) for frame in FRAMES]
    )
    assert (response.status_code, list(response.json()["conflicts"])) == (409, ["1", "4"])
    assert scene.get_snapshot() == before


def test_edits_are_rebased_over_the_same_clients_swaps_and_removals(scene):
    scene.draw_mask(7, 6, NEIGHBOR_MASK)
    editor = OfflineEditor(scene)
    editor.send_operation("swap_tracks", 1, other_id=scene.get_track_id(7), frame=6).raise_for_status()
    for mask in make_box_mask(0, 0, 5, 5), CORRECTED_MASK:
        editor.draw_mask(1, 6, mask, base_edit=editor.last_key).raise_for_status()
    assert (scene.get_mask(7, 6), scene.get_mask(1, 6)) == (CORRECTED_MASK, NEIGHBOR_MASK)
    editor.send_operation("mark_outside", 10, frame=3, until="end").raise_for_status()
    editor.draw_mask(10, 5, CORRECTED_MASK).raise_for_status()
    assert scene.get_track_frames(10) == [1, 2, 5]


def test_set_mask_conflicts_with_the_same_clients_undisplayed_merge(scene):
    scene.draw_mask(7, 2, NEIGHBOR_MASK)
    editor = OfflineEditor(scene)
    editor.send_operation("merge_tracks", 1, other_id=scene.get_track_id(7)).raise_for_status()
    assert (editor.draw_mask(1, 2, CORRECTED_MASK).status_code, scene.get_mask(1, 2)) == (409, NEIGHBOR_MASK)


def test_key_prefix_does_not_match_edits_of_another_user(scene, member):
    editor = OfflineEditor(scene)
    editor.draw_mask(1, 2, CORRECTED_MASK).raise_for_status()
    editor.scene = member("annotator-2", "annotator")
    assert editor.draw_mask(1, 2, WIDE_MASK).status_code == 409


def test_the_lineage_follows_an_object_through_swaps_splits_and_merges(scene):
    since_revision = scene.get_shape(1, 8)["version"]
    assert get_lineage(scene, 1, 8, since_revision) == (1, [])
    scene.apply_edit("swap_tracks", 1, other_id=scene.get_track_id(7), frame=4)
    scene.apply_edit("split_track", 7, frame=6)
    assert get_lineage(scene, 1, 8, since_revision) == (
        11,
        ["owner swapped the track with another", "owner split the track"],
    )
    merge_key = scene.apply_edit("merge_tracks", 10, other_id=scene.get_track_id(11))
    assert [get_lineage(scene, 1, frame, since_revision)[0] for frame in (2, 5, 8)] == [1, 7, 10]
    scene.revert_edit(merge_key)
    assert get_lineage(scene, 1, 8, since_revision)[0] == 11
    scene.apply_edit("delete_track", 11)
    assert get_lineage(scene, 1, 8, since_revision)[0] is None


def test_set_mask_is_ordered_behind_an_unseen_manual_mask(scene):
    editor = OfflineEditor(scene)
    key = scene.draw_mask(7, 2, NEIGHBOR_MASK)
    editor.draw_mask(1, 2, WIDE_MASK).raise_for_status()
    assert (scene.get_mask(7, 2), scene.get_mask(1, 2)) == (NEIGHBOR_MASK, WIDE_MASK - NEIGHBOR_MASK)
    scene.revert_edit(key)
    assert scene.get_mask(1, 2) == WIDE_MASK


def test_keep_covered_preserves_occluded_pixels_and_occludes_only_the_stroke(scene):
    scene.draw_mask(1, 2, WIDE_MASK)
    scene.draw_mask(7, 2, NEIGHBOR_MASK)
    editor, stroke, before = OfflineEditor(scene), make_box_mask(75, 30, 90, 40), scene.get_snapshot()
    editor.draw_mask(1, 2, (WIDE_MASK - NEIGHBOR_MASK) | stroke, keep_covered=True).raise_for_status()
    assert (scene.get_mask(1, 2), scene.get_mask(7, 2)) == (
        (WIDE_MASK - NEIGHBOR_MASK) | stroke,
        NEIGHBOR_MASK - stroke,
    )
    redo_key = scene.revert_edit(editor.last_key)
    assert scene.get_snapshot() == before
    scene.revert_edit(redo_key)
    scene.draw_mask(7, 2, EMPTY_MASK)
    assert scene.get_mask(1, 2) == WIDE_MASK


@pytest.mark.parametrize(("target_number", "source_number"), [(1, 10), (10, 1)])
def test_merge_does_not_occlude_a_neighbor(scene, target_number, source_number):
    for number, mask in (1, WIDE_MASK), (7, NEIGHBOR_MASK), (10, make_box_mask(110, 10, 160, 70)):
        scene.draw_mask(number, 2, mask)
    displayed_mask = scene.get_mask(7, 2)
    scene.apply_edit("merge_tracks", target_number, other_id=scene.get_track_id(source_number))
    assert scene.get_mask(7, 2) == displayed_mask
