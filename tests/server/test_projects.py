"""Tests of archiving and deleting projects and sequences, and of changing classes."""

import pytest

from harness.synthetic_scene import SyntheticScene, make_box_mask
from maskloop_server.api.events.changes import get_changes_since
from maskloop_server.db.models.tracks import Track


def get_project(scene):
    return scene.api.get(f"/api/projects/{scene.project_id}").json()


def test_archived_sequence_is_preserved_and_read_only(scene):
    before = scene.get_snapshot()
    for path in (f"/api/sequences/{scene.id}", f"/api/projects/{scene.project_id}"):
        scene.api.patch(path, json={"archived": True}).raise_for_status()
        assert scene.send_operation("delete_track", 1).status_code == 409
        if "sequences" in path:
            assert (len(get_project(scene)["sequences"]), len(get_project(scene)["archived_sequences"])) == (0, 1)
            assert scene.api.get(f"/api/projects/{scene.project_id}/queue").json() == []
        scene.api.patch(path, json={"archived": False}).raise_for_status()
    assert scene.get_snapshot() == before
    scene.apply_edit("delete_track", 1)


def test_deletion_requires_the_name_and_removes_only_unreferenced_files(app_context, scene, tmp_path_factory):
    deleted_scene, retained_scene = (
        SyntheticScene(app_context, scene.api, tmp_path_factory.mktemp("scene")) for _ in range(2)
    )
    scene.draw_mask(1, 3, make_box_mask(10, 20, 40, 60))
    for path, name in (
        (f"projects/{scene.project_id}", get_project(scene)["name"]),
        (f"sequences/{deleted_scene.id}", "street"),
    ):
        assert scene.api.delete(f"/api/{path}", params={"confirm": "yes"}).status_code == 400
        scene.api.delete(f"/api/{path}", params={"confirm": name}).raise_for_status()
        assert scene.api.get(f"/api/{path}").status_code == 404
    assert len(list(app_context.get_local_path("frames").iterdir())) == 1
    retained_scene.api.get(f"/api/sequences/{retained_scene.id}/frames/1/image").raise_for_status()


def test_classes_are_added_renamed_and_removed_without_losing_a_track(scene):
    api, car_class_id = scene.api, scene.classes["car"]
    van_class = api.post(f"/api/projects/{scene.project_id}/classes", json={"name": "van"}).json()
    assert api.patch(f"/api/classes/{van_class['id']}", json={"name": "CAR"}).status_code == 400
    assert api.patch(f"/api/classes/{van_class['id']}", json={"name": "truck"}).json() == van_class | {
        "name": "truck",
        "number": 3,
    }
    deletion_key = scene.apply_edit("delete_track", 7)
    assert api.delete(f"/api/classes/{car_class_id}").status_code == 409
    api.delete(f"/api/classes/{car_class_id}", params={"into": van_class["id"]}).raise_for_status()
    assert [track["exported_id"] for track in scene.get_tracks().values()] == [2010, 3001]
    assert scene.send_operation("add_track", class_id=car_class_id, frame=1, box=[0, 0, 9, 9]).status_code == 409
    scene.revert_edit(deletion_key)
    assert scene.get_tracks()[7]["exported_id"] == 3007
    assert api.patch(f"/api/classes/{van_class['id']}", json={"name": "Car"}).json()["number"] == 1


def add_class(scene, name):
    return scene.api.post(f"/api/projects/{scene.project_id}/classes", json={"name": name}).json()["id"]


def remove_class(scene, class_id, **query):
    return scene.api.delete(f"/api/classes/{class_id}", params=query)


def get_exported_ids(scene):
    return {track["id"]: track["exported_id"] for track in scene.get_json("/tracks")}


def preview_change(scene, **change):
    return scene.api.post(f"/api/projects/{scene.project_id}/classes/preview", json=change)


@pytest.mark.parametrize("archived", [None, "sequences/{id}", "projects/{project_id}"])
def test_removing_a_class_keeps_review_states_and_masks_even_in_an_archive(scene, archived):
    scene.set_track_state(1, "approved").raise_for_status()
    frames, revision = scene.get_snapshot()[1], scene.get_json("")["revision"]
    assert get_project(scene)["sequences"][0]["states"] == {"approved": 1, "to_do": 2}
    if archived:
        scene.api.patch(f"/api/{archived.format(**vars(scene))}", json={"archived": True}).raise_for_status()
    remove_class(scene, scene.classes["car"], into=scene.classes["pedestrian"]).raise_for_status()
    states = {track["exported_id"]: track["state"] for track in scene.get_tracks().values()}
    assert (states, scene.get_snapshot()[1]) == ({2001: "approved", 2007: "to_do", 2010: "to_do"}, frames)
    with scene.app_context.begin_transaction() as session:
        assert get_changes_since(session, scene.id, revision).track_ids == [
            scene.get_track_id(1),
            scene.get_track_id(7),
        ]


def test_edits_from_before_a_class_was_removed_are_undone_and_redone(scene):
    car_class_id, pedestrian_class_id, van_class_id = (
        scene.classes["car"],
        scene.classes["pedestrian"],
        add_class(scene, "van"),
    )
    frames, (first_track_id, second_track_id, third_track_id) = (
        scene.get_snapshot()[1],
        map(scene.get_track_id, (1, 7, 10)),
    )
    edit_keys = [
        scene.apply_edit("set_class", 10, class_id=car_class_id),
        scene.apply_edit("set_class", 1, class_id=pedestrian_class_id),
        scene.apply_edit("split_track", 7, frame=5),
        scene.apply_edit("merge_tracks", 10, other_id=scene.get_track_id(11)),
        scene.apply_edit("delete_track", 7),
    ]
    remove_class(scene, car_class_id, into=van_class_id).raise_for_status()
    undo_keys = [scene.revert_edit(key) for key in reversed(edit_keys)]
    assert (get_exported_ids(scene), scene.get_snapshot()[1]) == (
        {first_track_id: 3001, second_track_id: 3007, third_track_id: 2010},
        frames,
    )
    for key in reversed(undo_keys):
        scene.revert_edit(key)
    assert get_exported_ids(scene) == {first_track_id: 2001, third_track_id: 3010}


@pytest.mark.parametrize(
    ("edit", "expected_ids"),
    [
        (None, [2011, 2001]),  # Both are live, so the moved track is renumbered.
        ("delete the car", [2011, 2001]),
        ("delete the pedestrian", [2001, 2011]),  # The live track keeps its number.
        ("reclassify the car", [2011, 2001]),  # Only the log holds the car's new number.
    ],
)
def test_tracks_that_shared_a_number_get_different_ones_at_every_revision(scene, edit, expected_ids):
    car_id, pedestrian_id, van_class_id = scene.get_track_id(1), scene.get_track_id(10), add_class(scene, "van")
    with scene.app_context.begin_transaction() as session:
        session.get(Track, pedestrian_id).number = 1
    operations = {
        "delete the car": {"type": "delete_track", "track_id": car_id},
        "delete the pedestrian": {"type": "delete_track", "track_id": pedestrian_id},
        "reclassify the car": {"type": "set_class", "track_id": car_id, "class_id": van_class_id},
    }
    if edit:
        scene.send_operations([operations[edit]], "earlier-edit").raise_for_status()
    change = {"class_id": scene.classes["car"], "into": scene.classes["pedestrian"]}
    assert preview_change(scene, **change).json()["renumbered_track_count"] == (edit is None)
    remove_class(scene, **change).raise_for_status()
    scene.apply_edit("add_track", class_id=scene.classes["pedestrian"], frame=1, box=[0, 0, 9, 9])
    if edit:
        scene.revert_edit("earlier-edit")
    exported_ids = get_exported_ids(scene)
    assert [exported_ids[car_id], exported_ids[pedestrian_id]] == expected_ids and len(set(exported_ids.values())) == 4


def test_removing_a_class_with_only_deleted_tracks_requires_an_unambiguous_target(scene):
    van_class_id, deletion_key = add_class(scene, "van"), scene.apply_edit("delete_track", 10)
    assert "an undo can bring back" in remove_class(scene, scene.classes["pedestrian"]).json()["detail"]
    remove_class(scene, van_class_id).raise_for_status()
    remove_class(scene, scene.classes["pedestrian"]).raise_for_status()
    scene.revert_edit(deletion_key)
    assert scene.get_tracks()[10]["exported_id"] == 1010


def test_the_preview_lists_the_exported_ids_that_a_class_change_alters(scene):
    def list_id_changes(**change):
        rows = preview_change(scene, **change).raise_for_status().json()["id_changes"]
        return [(row["name"], row["track_count"], *row["before"].values(), *row["after"].values()) for row in rows]

    car_class_id, pedestrian_class_id, van_class_id = (
        scene.classes["car"],
        scene.classes["pedestrian"],
        add_class(scene, "van"),
    )
    before = get_project(scene)
    assert (
        list_id_changes(class_id=car_class_id, name="CAR") == list_id_changes(class_id=van_class_id, name="truck") == []
    )
    assert list_id_changes(name="bus") == list_id_changes(class_id=van_class_id) == []
    # Each row holds the name, the track count, and the class number and YOLO index before and after.
    assert list_id_changes(class_id=car_class_id, name="vehicle") == [
        ("car", 2, 1, 0, 4, 2),
        ("pedestrian", 1, 2, 1, 2, 0),
    ]
    assert list_id_changes(class_id=pedestrian_class_id, into=van_class_id) == [("pedestrian", 1, 2, 1, 3, 1)]
    invalid_changes = [
        {},
        {"name": "van"},
        {"class_id": car_class_id},
        {"class_id": car_class_id, "into": car_class_id},
        {"class_id": 99, "name": "a"},
    ]
    assert [preview_change(scene, **change).status_code for change in invalid_changes] == [400, 400, 409, 400, 404]
    assert get_project(scene) == before

    scene.api.patch(f"/api/classes/{car_class_id}", json={"name": "vehicle"}).raise_for_status()
    assert sorted(get_exported_ids(scene).values()) == [2010, 4001, 4007]
    assert list_id_changes(name="car") == [("pedestrian", 1, 2, 0, 2, 1), ("vehicle", 2, 4, 2, 4, 3)]
