"""Tests of the list of a sequence's edits, and of restoring the deletions in it."""

import random

import pytest
from sqlalchemy import event, update

from harness.synthetic_scene import EMPTY_MASK, FRAMES, make_box_mask
from maskloop_server.db.models.tracks import Track
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

CORRECTED_MASK, OTHER_CORRECTED_MASK = make_box_mask(20, 30, 60, 55), make_box_mask(25, 35, 50, 50)


@pytest.fixture
def annotator(member):
    return member("annotator-1", "annotator")


@pytest.fixture
def reviewer(member):
    return member("reviewer-1", "reviewer")


def list_deletions(scene):
    return scene.get_json("/edits?deletions_only=true")


def restore_deletion(scene, deletion):
    result = scene.api.post(f"/api/edits/{deletion['id']}/restore").raise_for_status().json()
    return result["restored_shape_count"], result["skipped_shape_count"]


def list_deleted_tracks(scene):
    return scene.api.get(f"/api/projects/{scene.project_id}/work").json()["deleted"]


def get_shapes(scene):
    return scene.get_snapshot()[1]


def test_edits_are_listed_newest_first_in_pages(annotator, reviewer):
    annotator.draw_mask(1, 3, CORRECTED_MASK)
    annotator.apply_edit("split_track", 7, frame=5)
    annotator.apply_edit("swap_tracks", 7, other_id=annotator.get_track_id(10), frame=3)
    annotator.apply_edit("mark_outside", 1, frame=9, until="end")
    deletion, swap = reviewer.get_json("/edits?limit=2")
    assert (deletion["action"], deletion["author"], deletion["deletion"]) == ("mark_outside", "annotator-1", "deleted")
    assert [(track["number"], track["deleted_shape_count"], track["was_removed"]) for track in deletion["tracks"]] == [
        (1, 4, False)
    ]
    older_edits = reviewer.get_json(f"/edits?before_id={swap['id']}")
    assert [edit["action"] for edit in older_edits] == ["split_track", "set_mask", "import"]
    assert list_deletions(reviewer) == [deletion]
    assert reviewer.api.post(f"/api/edits/{swap['id']}/restore").status_code == 400


def test_a_reviewer_sees_and_restores_a_deleted_approved_track(annotator, reviewer):
    annotator.draw_mask(1, 3, CORRECTED_MASK)
    reviewer.set_track_state(1, "approved").raise_for_status()
    expected_shapes = get_shapes(reviewer)
    annotator.apply_edit("delete_track", 1)
    (deletion,), (deleted_track,) = list_deletions(reviewer), list_deleted_tracks(reviewer)
    assert [(track["was_approved"], track["was_removed"]) for track in deletion["tracks"]] == [(True, True)]
    assert [deleted_track[name] for name in ("number", "author", "edit_id")] == [1, "annotator-1", deletion["id"]]
    assert list_deleted_tracks(annotator) == []
    assert [restore_deletion(reviewer, deletion) for _ in range(2)] == [(12, 0), (0, 0)]
    assert get_shapes(reviewer) == expected_shapes
    assert (list_deletions(reviewer)[0]["deletion"], list_deleted_tracks(reviewer)) == ("restored", [])
    assert reviewer.get_tracks()[1]["state"] == "in_review"


def test_a_confirmed_deletion_leaves_the_list_until_it_is_repeated(annotator, reviewer):
    reviewer.set_track_state(1, "approved").raise_for_status()
    path = f"/api/tracks/{reviewer.get_track_id(1)}/confirm-deletion"
    assert reviewer.api.post(path).status_code == 409
    annotator.apply_edit("delete_track", 7)  # It was never approved.
    key = annotator.apply_edit("delete_track", 1)
    reviewer.api.post(path).raise_for_status()
    assert list_deleted_tracks(reviewer) == []
    annotator.revert_edit(annotator.revert_edit(key))
    assert [track["number"] for track in list_deleted_tracks(reviewer)] == [1]
    redo, original, _ = list_deletions(reviewer)
    assert (redo["deletion"], original["deletion"]) == ("deleted", "undone")
    assert (restore_deletion(reviewer, original), restore_deletion(reviewer, redo)) == ((0, 0), (12, 0))


def test_track_is_restored_after_its_class_is_removed_and_its_number_reused(scene, app_context):
    scene.draw_mask(1, 3, CORRECTED_MASK)
    scene.apply_edit("delete_track", 1)
    deleted_id = scene.get_track_id(1)
    scene.api.delete(f"/api/classes/{scene.classes['car']}?into={scene.classes['pedestrian']}").raise_for_status()
    with app_context.begin_transaction() as session:
        session.execute(update(Track).filter_by(id=scene.get_track_id(10)).values(number=1))
    restore_deletion(scene, list_deletions(scene)[0])
    tracks = scene.get_tracks()
    assert (sorted(tracks), tracks[8]["id"]) == ([1, 7, 8], deleted_id)
    assert (tracks[8]["class_id"], scene.get_mask(8, 3)) == (scene.classes["pedestrian"], CORRECTED_MASK)


def test_restoring_keeps_later_masks_and_boxes(scene):
    for frame in 6, 7, 8:
        scene.draw_mask(1, frame, CORRECTED_MASK)
    scene.apply_edit("mark_outside", 1, frame=5, until="end")
    scene.draw_mask(1, 6, OTHER_CORRECTED_MASK)
    scene.apply_edit("set_box", 1, frame=7, box=[1, 2, 75, 65])
    scene.store_generated_masks(7, {8: make_box_mask(40, 20, 120, 60)})
    scene.draw_mask(7, 8, scene.get_mask(7, 8), "approve")
    assert restore_deletion(scene, list_deletions(scene)[0]) == (7, 1)
    assert scene.get_track_frames(1) == list(FRAMES)
    assert [scene.get_mask(1, frame) for frame in (6, 7, 8)] == [
        OTHER_CORRECTED_MASK,
        CORRECTED_MASK,
        make_box_mask(20, 30, 40, 55),
    ]
    assert scene.get_shape(1, 7)["box"] == [1, 2, 75, 65]
    assert (scene.get_shape(7, 8)["approved"], scene.get_mask(7, 8)) == (True, make_box_mask(40, 20, 120, 60))


@pytest.mark.parametrize(("action", "expected_number"), [("swap_tracks", 7), ("split_track", 11), ("merge_tracks", 7)])
def test_shapes_return_to_the_track_that_now_has_the_object(scene, action, expected_number):
    scene.draw_mask(1, 10, CORRECTED_MASK)
    if action == "merge_tracks":
        scene.apply_edit("mark_outside", 7, frame=2, until="end")
    scene.apply_edit("mark_outside", 1, frame=9, until="end")
    (deletion, *_) = list_deletions(scene)
    if action == "merge_tracks":
        scene.apply_edit(action, 7, other_id=scene.get_track_id(1))
    else:
        scene.apply_edit(action, 1, frame=4, **{"other_id": scene.get_track_id(7)} if action == "swap_tracks" else {})
    assert restore_deletion(scene, deletion) == (4, 0)
    assert (scene.get_mask(expected_number, 10), scene.get_track_frames(expected_number)[-5:]) == (
        CORRECTED_MASK,
        [8, 9, 10, 11, 12],
    )


def test_restoring_a_merge_separates_the_tracks_and_keeps_later_corrections(scene):
    scene.apply_edit("mark_outside", 7, frame=4, until="end")
    neighbor_mask = make_box_mask(85, 25, 110, 50)
    for frame in 2, 3:
        scene.draw_mask(1, frame, CORRECTED_MASK)
        scene.draw_mask(7, frame, neighbor_mask)
    scene.apply_edit("merge_tracks", 7, other_id=scene.get_track_id(1))
    scene.draw_mask(7, 3, make_box_mask(90, 25, 110, 50))
    scene.draw_mask(7, 9, OTHER_CORRECTED_MASK)
    scene.apply_edit("split_track", 7, frame=8)
    assert restore_deletion(scene, list_deletions(scene)[0]) == (12, 0)
    assert {number: scene.get_track_frames(number) for number in scene.get_tracks()} == {
        1: list(FRAMES),
        7: [1, 2, 3],
        10: list(FRAMES),
    }
    assert [scene.get_mask(1, frame) for frame in (2, 3, 9)] == [CORRECTED_MASK, CORRECTED_MASK, OTHER_CORRECTED_MASK]
    assert [scene.get_mask(7, frame) for frame in (2, 3)] == [neighbor_mask, make_box_mask(90, 25, 110, 50)]


def test_a_cleared_ignore_region_is_added_to_the_current_one(scene):
    def set_region(mask):
        return scene.apply_edit("set_ignore", frame=2, rle=mask.rle, base_version=scene.get_json("")["revision"])

    set_region(make_box_mask(0, 80, 20, 100))
    scene.revert_edit(set_region(EMPTY_MASK))
    set_region(EMPTY_MASK)
    set_region(make_box_mask(20, 80, 40, 100))
    latest_deletion, undone_deletion = list_deletions(scene)
    assert (latest_deletion["deletion"], undone_deletion["deletion"]) == ("deleted", "undone")
    restore_deletion(scene, latest_deletion)
    assert scene.get_json("/frames/2")["ignore_rle"] == make_box_mask(0, 80, 40, 100).rle


@pytest.mark.parametrize("seed", range(3))
def test_restoring_random_deletions_in_reverse_order_recovers_every_mask(scene, seed):
    def list_masks():
        return [[(shape[0], shape[3], shape[4]) for shape in shapes] for _, shapes in get_shapes(scene)]

    rng = random.Random(seed)
    for frame in rng.sample(FRAMES, 4):
        scene.draw_mask(1, frame, CORRECTED_MASK)
    expected_masks = list_masks()
    while len(numbers := list(scene.get_tracks())) > 1:
        number, other_number = rng.sample(numbers, 2)
        match rng.choice(["delete_track", "merge_tracks", "keyframe", "end", "end"]):
            case "delete_track":
                scene.apply_edit("delete_track", number)
            case "merge_tracks":
                scene.apply_edit("merge_tracks", number, other_id=scene.get_track_id(other_number))
            case until:
                scene.apply_edit("mark_outside", number, frame=rng.choice(scene.get_track_frames(number)), until=until)
    for deletion in list_deletions(scene):
        restore_deletion(scene, deletion)
    assert list_masks() == expected_masks


def test_restoring_runs_no_query_per_shape(scene, app_context):
    def count_restore_queries(number, first_frame):
        scene.apply_edit("mark_outside", number, frame=first_frame, until="end")
        deletion, statements = list_deletions(scene)[0], []

        def record_statement(connection, cursor, statement, *arguments):
            statements.append(statement)

        event.listen(app_context.engine, "before_cursor_execute", record_statement)
        restore_deletion(scene, deletion)
        event.remove(app_context.engine, "before_cursor_execute", record_statement)
        return sum(statement.startswith("SELECT") for statement in statements)

    assert count_restore_queries(1, 11) >= count_restore_queries(7, 2)


def test_history_attributes_imported_and_reopened_masks_correctly(scene, annotator, tmp_path):
    (tmp_path / "masks.txt").write_text(
        f"2 1050 1 {CORRECTED_MASK.height} {CORRECTED_MASK.width} {make_box_mask(0, 70, 50, 90).rle}\n"
    )
    import_sequence(
        scene.app_context,
        ImportRequest(scene.get_json("")["project"]["name"], "street", None, masks=tmp_path / "masks.txt"),
    )
    scene.draw_mask(50, 2, make_box_mask(0, 70, 40, 90))
    scene.draw_mask(50, 2, scene.get_mask(50, 2), "approve")
    annotator.draw_mask(1, 2, make_box_mask(10, 20, 70, 80))
    history = [(entry["action"], entry["author"]) for entry in scene.get_track_json(50, "frames/2/history")]
    assert history == [("reopen", "annotator-1"), ("approve", "owner"), ("set_mask", "owner"), ("import", None)]
