"""Tests of mask edits, approval, version conflicts, and the undo of every operation."""

from harness.synthetic_scene import EMPTY_MASK, make_box_mask

CORRECTED_MASK = make_box_mask(12, 22, 40, 50)


def test_every_operation_is_undone_and_redone_exactly(scene):
    scene.draw_mask(1, 4, make_box_mask(10, 20, 100, 60))
    scene.draw_mask(7, 4, make_box_mask(90, 20, 120, 60))
    other_track_id, pedestrian_class_id = scene.get_track_id(7), scene.classes["pedestrian"]
    operations = [
        (
            "set_mask",
            1,
            {"frame": 2, "rle": CORRECTED_MASK.rle, "base_version": 99, "polygons": [[[1, 2], [3, 4], [5, 1]]]},
        ),
        ("approve", 1, {"frame": 2, "rle": CORRECTED_MASK.rle, "base_version": 99}),
        ("set_ignore", None, {"frame": 2, "rle": make_box_mask(0, 0, 50, 50).rle, "base_version": 0}),
        ("set_depth", 1, {"frame": 4, "to": "front"}),
        ("set_box", 1, {"frame": 2, "box": [5, 5, 50, 50]}),
        ("mark_outside", 1, {"frame": 3, "until": "end"}),
        ("add_track", None, {"class_id": pedestrian_class_id, "frame": 2, "rle": CORRECTED_MASK.rle}),
        ("delete_track", 1, {}),
        ("set_class", 1, {"class_id": pedestrian_class_id}),
        ("split_track", 1, {"frame": 3}),
        ("swap_tracks", 1, {"other_id": other_track_id, "frame": 3}),
        ("merge_tracks", 1, {"other_id": other_track_id}),
    ]
    before = scene.get_snapshot()
    for operation_type, number, fields in operations:
        key = scene.apply_edit(operation_type, number, **fields)
        after = scene.get_snapshot()
        assert after != before, operation_type
        redo_key = scene.revert_edit(scene.revert_edit(key))
        assert scene.get_snapshot() == after, operation_type
        scene.revert_edit(redo_key)
        assert scene.get_snapshot() == before, operation_type


def test_retry_with_the_same_key_is_idempotent(scene):
    fields = {"class_id": scene.classes["car"], "frame": 1, "box": [1, 1, 9, 9]}
    first_result, second_result = (
        scene.send_operation("add_track", key="one-gesture", **fields).json() for _ in range(2)
    )
    assert first_result == second_result
    assert list(scene.get_tracks()) == [1, 7, 11, 10]
    assert first_result["added_track_id"] == scene.get_track_id(11)


def test_stale_base_version_conflicts_only_with_a_user_edit(scene):
    base = {"frame": 2, "base_version": scene.get_shape(1, 2)["version"]}
    scene.store_generated_masks(1, {2: make_box_mask(0, 0, 9, 9)})
    scene.apply_edit("set_mask", 1, rle=CORRECTED_MASK.rle, **base)
    assert scene.send_operation("set_mask", 1, rle=EMPTY_MASK.rle, **base).status_code == 409
    assert scene.send_operation("approve", 1, rle=make_box_mask(10, 20, 70, 60).rle, **base).status_code == 409
    assert scene.get_mask(1, 2) == CORRECTED_MASK


def test_base_edit_chains_offline_edits_but_conflicts_with_another_edit(scene):
    base = {"frame": 2, "base_version": scene.get_shape(1, 2)["version"]}
    first_key = scene.apply_edit("set_mask", 1, rle=CORRECTED_MASK.rle, **base)
    second_key = scene.apply_edit("set_mask", 1, rle=make_box_mask(0, 0, 5, 5).rle, base_edit=first_key, **base)
    scene.draw_mask(1, 2, CORRECTED_MASK)
    assert scene.send_operation("set_mask", 1, rle=EMPTY_MASK.rle, base_edit=second_key, **base).status_code == 409


def test_stale_base_version_cannot_overwrite_an_approval(scene):
    base = scene.get_shape(1, 2)
    scene.draw_mask(1, 2, scene.get_mask(1, 2), "approve")
    assert (
        scene.send_operation("set_mask", 1, frame=2, rle=CORRECTED_MASK.rle, base_version=base["version"]).status_code
        == 409
    )


def test_approval_stores_the_displayed_pixels(scene):
    base = scene.get_shape(1, 2)
    scene.store_generated_masks(1, {2: CORRECTED_MASK})
    scene.apply_edit("approve", 1, frame=2, rle=base["rle"], base_version=base["version"])
    scene.store_generated_masks(1, {2: CORRECTED_MASK})
    assert scene.get_shape(1, 2)["rle"] == base["rle"]


def test_occluding_an_approved_mask_withdraws_its_approval_until_undone(scene):
    scene.draw_mask(7, 2, scene.get_mask(7, 2), "approve")
    key = scene.draw_mask(1, 2, make_box_mask(10, 20, 100, 60))
    assert (scene.get_shape(7, 2)["approved"], scene.get_mask(7, 2)) == (False, make_box_mask(100, 20, 120, 60))
    scene.revert_edit(key)
    assert (scene.get_shape(7, 2)["approved"], scene.get_mask(7, 2)) == (True, make_box_mask(80, 20, 120, 60))


def test_undo_is_rejected_if_it_would_discard_a_later_edit(scene):
    key = scene.draw_mask(1, 2, CORRECTED_MASK)
    scene.draw_mask(1, 2, EMPTY_MASK)
    add_track_key = scene.apply_edit("add_track", class_id=scene.classes["car"], frame=1, box=[1, 1, 9, 9])
    scene.draw_mask(11, 5, CORRECTED_MASK)
    before = scene.get_snapshot()
    assert [scene.send_revert(edit_key).status_code for edit_key in (key, add_track_key, "never-stored")] == [
        409,
        409,
        404,
    ]
    assert scene.get_snapshot() == before


def test_depth_resolves_overlaps_between_manual_masks(scene):
    wide_mask = make_box_mask(10, 20, 100, 60)
    scene.draw_mask(1, 2, wide_mask)
    scene.apply_edit("set_depth", 7, frame=2, to="front")
    assert (scene.get_shape(7, 2)["origin"], scene.get_mask(1, 2)) == ("manual", make_box_mask(10, 20, 80, 60))
    scene.apply_edit("set_depth", 7, frame=2, to="back")
    assert scene.get_mask(1, 2) == wide_mask


def test_objects_occlude_the_ignore_region_without_changing_its_stored_pixels(scene):
    region = make_box_mask(0, 20, 20, 60)
    scene.apply_edit("set_ignore", frame=2, rle=region.rle, base_version=0)
    view = scene.get_json("/frames/2")
    assert (view["ignore_rle"], view["uncut_ignore_rle"]) == (make_box_mask(0, 20, 10, 60).rle, region.rle)
    assert scene.send_operation("set_ignore", frame=2, rle=CORRECTED_MASK.rle, base_version=0).status_code == 409


def test_invalid_operations_return_an_error_message_and_change_nothing(scene):
    valid_operation = {
        "type": "set_box",
        "track_id": scene.get_track_id(7),
        "frame": 1,
        "box": [1, 1, 5, 5],
        "base_version": 9,
    }
    track_field = {"track_id": scene.get_track_id(1)}
    cases = [
        ({"type": "set_mask", **track_field, "frame": 1, "rle": "231", "base_version": 9}, "do not add up"),
        ({"type": "set_mask", **track_field, "frame": 99, "rle": CORRECTED_MASK.rle, "base_version": 0}, "no frame 99"),
        ({"type": "set_box", **track_field, "frame": 1, "box": [300, 0, 400, 9], "base_version": 9}, "no area inside"),
        ({"type": "set_box", **track_field, "frame": 1, "box": [0, 0, 1e30, 9], "base_version": 9}, "too far outside"),
        ({"type": "set_depth", **track_field, "frame": 1, "to": "front"}, "overlaps no other"),
        ({"type": "split_track", **track_field, "frame": 1}, "after its first"),
        ({"type": "merge_tracks", **track_field, "other_id": track_field["track_id"]}, "two different"),
        ({"type": "delete_track", "track_id": 999}, "no track 999"),
        ({"type": "set_class", **track_field, "class_id": 999}, "does not have this class"),
        ({"type": "add_track", "class_id": scene.classes["car"], "frame": 1, "rle": EMPTY_MASK.rle}, "needs a box"),
    ]
    before = scene.get_snapshot()
    for operation, expected_message in cases:
        assert expected_message in scene.send_operations([valid_operation, operation]).json()["detail"]
    assert scene.get_snapshot() == before
