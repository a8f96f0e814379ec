"""Tests of box interpolation, and of operations on whole tracks."""

from harness.synthetic_scene import FRAMES, make_box_mask
from maskloop.boxes import Box
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.edits.changeset import Changeset


def add_track(scene, frame, x0):
    scene.apply_edit("add_track", class_id=scene.classes["car"], frame=frame, box=[x0, 70, x0 + 10, 90])
    return 11


def set_keyframe(scene, frame, x0):
    return scene.apply_edit("set_box", 11, frame=frame, box=[x0, 70, x0 + 10, 90])


def get_left_edges(scene):
    return {frame: scene.get_shape(11, frame)["box"][0] for frame in scene.get_track_frames(11)}


def test_boxes_between_keyframes_are_interpolated(scene):
    add_track(scene, 4, 10)
    set_keyframe(scene, 8, 50)
    assert get_left_edges(scene) == {4: 10, 5: 20, 6: 30, 7: 40, 8: 50}
    set_keyframe(scene, 6, 50)
    set_keyframe(scene, 2, 0)
    assert get_left_edges(scene) == {2: 0, 3: 5, 4: 10, 5: 30, 6: 50, 7: 50, 8: 50}
    assert scene.get_track_json(11, "timeline")["keyframes"] == [2, 4, 6, 8]


def test_gap_after_mark_outside_is_not_interpolated(scene):
    add_track(scene, 1, 10)
    set_keyframe(scene, 5, 50)
    scene.apply_edit("mark_outside", 11, frame=3, until="keyframe")
    assert get_left_edges(scene) == {1: 10, 2: 20, 5: 50}
    scene.apply_edit("mark_outside", 11, frame=5, until="end")
    set_keyframe(scene, 9, 90)
    assert get_left_edges(scene) == {1: 10, 2: 20, 9: 90}
    scene.apply_edit("mark_outside", 11, frame=1, until="end")
    assert 11 not in scene.get_tracks()


def test_a_moved_box_makes_only_its_own_mask_stale(scene):
    scene.apply_edit("set_box", 1, frame=2, box=[0, 0, 50, 50])
    assert [frame for frame in FRAMES if scene.get_shape(1, frame)["stale"]] == [2]


def test_a_split_and_a_merge_keep_manual_masks(scene):
    corrected_mask = make_box_mask(12, 22, 40, 50)
    scene.draw_mask(1, 9, corrected_mask)
    scene.apply_edit("split_track", 1, frame=6)
    assert (scene.get_track_frames(1), scene.get_track_frames(11)) == ([1, 2, 3, 4, 5], [6, 7, 8, 9, 10, 11, 12])
    assert scene.get_mask(11, 9) == corrected_mask
    scene.apply_edit("merge_tracks", 1, other_id=scene.get_track_id(11))
    assert (list(scene.get_tracks()), scene.get_track_frames(1), scene.get_mask(1, 9)) == (
        [1, 7, 10],
        list(FRAMES),
        corrected_mask,
    )


def test_a_merge_joins_two_manual_masks_and_prefers_one_to_a_generated_mask(scene):
    left_mask, right_mask = make_box_mask(10, 20, 30, 40), make_box_mask(90, 20, 110, 40)
    for number, frame, mask in (1, 2, left_mask), (7, 2, right_mask), (7, 3, right_mask):
        scene.draw_mask(number, frame, mask)
    scene.apply_edit("merge_tracks", 1, other_id=scene.get_track_id(7))
    assert (scene.get_mask(1, 2), scene.get_mask(1, 3)) == (left_mask | right_mask, right_mask)
    assert scene.get_shape(1, 4)["box"] == [10, 20, 120, 60]


def test_swap_exchanges_later_frames_and_conflicts_with_stale_corrections(scene):
    base_shape, first_mask, second_mask = scene.get_shape(1, 6), scene.get_mask(1, 6), scene.get_mask(7, 6)
    scene.apply_edit("swap_tracks", 1, other_id=scene.get_track_id(7), frame=6)
    assert [scene.get_mask(number, frame) for frame in (5, 6) for number in (1, 7)] == [
        first_mask,
        second_mask,
        second_mask,
        first_mask,
    ]
    assert (
        scene.send_operation("set_mask", 1, frame=6, rle=first_mask.rle, base_version=base_shape["version"]).status_code
        == 409
    )


def test_a_track_keeps_its_number_in_another_class(scene):
    scene.apply_edit("set_class", 7, class_id=scene.classes["pedestrian"])
    assert scene.get_tracks()[7]["exported_id"] == 2007


def test_single_undo_reverts_an_edit_stored_in_several_transactions(scene, app_context):
    track_id = scene.get_track_id(add_track(scene, 1, 10))
    for frame in 2, 3:
        with app_context.begin_transaction() as session:
            changeset = Changeset(session, session.get(Sequence, scene.id))
            changeset.add_shape(track_id, frame, Box(0, 0, 5, 5), "tracked")
            changeset.record_edit("following", "tracker", "follow", focus_frame=None)
    assert scene.get_track_frames(11) == [1, 2, 3]
    scene.revert_edit("following")
    assert scene.get_track_frames(11) == [1]
