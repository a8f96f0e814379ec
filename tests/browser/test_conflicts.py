"""Edits that conflict with another user's, and the recovery of rejected edits."""

from copy import copy

import httpx
import pytest
from playwright.sync_api import expect

from harness.accounts import create_session_cookies
from harness.browser.editor_driver import get_rectangle_corners
from harness.synthetic_scene import FRAMES, make_box_mask

CORRECTION_BOX = (20, 30, 60, 70)
OTHER_USER_MASK = make_box_mask(5, 5, 30, 30)

STORE_ENTRIES_SCRIPT = """([owner, entries]) => new Promise((resolve) => {
    for (const { patches } of entries)
        for (const { change } of patches) if (change) change.mask.runs = Int32Array.from(change.mask.runs);
    indexedDB.open(`maskloop-outbox-${owner}`, 1).onsuccess = ({ target }) => {
        const transaction = target.result.transaction("entries", "readwrite");
        entries.forEach((entry) => transaction.objectStore("entries").put(entry));
        transaction.oncomplete = resolve;
    };
})"""


@pytest.fixture
def other_user(scene):
    """A copy of `scene` whose API client is signed in as another annotator."""
    user_scene = copy(scene)
    cookies = create_session_cookies(scene.app_context, "annotator-2", {scene.project_id: "annotator"})
    with httpx.Client(base_url=scene.api.base_url, cookies=cookies, timeout=60, trust_env=False) as user_scene.api:
        yield user_scene


def test_bulk_approval_skips_a_mask_that_another_user_corrected(scene, open_editor, other_user):
    editor = open_editor(track=1)
    editor.press_keys("g")
    expect(editor.page.get_by_role("region", name="Contact sheet").locator("canvas")).to_have_count(len(FRAMES))
    expect(editor.find_button(f"Accept {len(FRAMES)} masks")).to_be_visible()
    with editor.simulate_disconnection():
        editor.press_keys("a")
        other_user.draw_mask(1, 5, OTHER_USER_MASK)
    expect(editor.draft_alert).to_contain_text("Your accept in frame 5")
    expect(editor.save_state).to_have_text("1 edit not saved")
    assert [frame for frame in FRAMES if not scene.get_shape(1, frame)["approved"]] == [5]
    editor.find_button("Discard mine").click()
    editor.press_keys("Control+z")
    editor.wait_until_saved()
    assert not any(scene.get_shape(1, frame)["approved"] for frame in FRAMES)
    assert scene.get_mask(1, 5) == OTHER_USER_MASK


def test_conflicting_box_is_kept_as_a_draft(scene, open_editor, other_user):
    editor = open_editor(track=1)
    with editor.simulate_disconnection():
        editor.press_keys("b")
        editor.drag_pointer((40, 40), (40, 60))
        other_user.apply_edit("set_box", 1, frame=1, box=[5, 5, 30, 30])
    expect(editor.draft_alert).to_contain_text("annotator-2 set a box")
    editor.page.reload()
    expect(editor.find_button("Keep mine")).to_be_visible()
    editor.find_button("Keep mine").click()
    editor.wait_until_saved()
    assert scene.get_shape(1, 1)["box"] == pytest.approx([10, 40, 70, 80], abs=0.3)


def test_offline_edits_never_conflict_with_each_other(scene, open_editor):
    scene.draw_mask(7, 2, scene.get_mask(7, 2), "approve")
    editor = open_editor(frame=2, track=1)
    with editor.simulate_disconnection():
        editor.draw_polygon(10, 20, 100, 60)
        editor.object_list.get_by_text("car 7").click()
        editor.draw_polygon(90, 20, 125, 60)
        editor.press_keys("Alt+m")
        editor.draw_polygon(110, 50, 130, 80, key="Shift+3")
        editor.draw_polygon(100, 30, 110, 40, key="Shift+4")
    editor.wait_until_saved()
    assert scene.get_track_frames(7) == [1]
    assert scene.get_mask(11, 2) == (make_box_mask(90, 20, 125, 60) | make_box_mask(110, 50, 130, 80)) - make_box_mask(
        100, 30, 110, 40
    )
    assert scene.get_mask(1, 2) == make_box_mask(10, 20, 90, 60)


def test_conflict_overwrite_excludes_an_undone_stroke(scene, open_editor, other_user):
    editor = open_editor(track=1)
    with editor.simulate_disconnection():
        editor.draw_polygon(*CORRECTION_BOX)
        editor.draw_polygon(50, 60, 75, 90, key="Shift+3")
        editor.press_keys("Control+z")
        other_user.draw_mask(1, 1, OTHER_USER_MASK)
    expect(editor.save_state).to_have_text("1 drawing not saved")
    editor.find_button("Keep mine").click()
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == make_box_mask(*CORRECTION_BOX)


def test_a_recovered_draft_keeps_its_class(scene, open_editor, other_user):
    editor = open_editor()
    editor.press_keys("n")
    editor.page.get_by_label("Class of the new object").select_option(label="New pedestrian")
    editor.click_points(*get_rectangle_corners(170, 60, 190, 90))
    editor.page.on("dialog", lambda dialog: dialog.accept())
    editor.page.reload()
    editor.find_button("Save as a new object").click()
    editor.wait_until_saved()
    assert scene.get_tracks()[11]["class_id"] == scene.classes["pedestrian"]

    with editor.simulate_disconnection():
        editor.draw_polygon(170, 50, 190, 90)
        other_user.apply_edit("delete_track", 11)
    editor.page.reload()
    editor.find_button("Save as a new object").click()
    editor.wait_until_saved()
    assert scene.get_tracks()[12]["class_id"] == scene.classes["pedestrian"]


@pytest.mark.parametrize(
    ("operation_type", "event_text", "target_track_number"),
    [("swap_tracks", "swapped the track", 7), ("split_track", "split the track", 11), ("merge_tracks", "merged", 7)],
)
def test_conflict_draft_offers_the_track_that_now_contains_the_object(
    scene, open_editor, other_user, operation_type, event_text, target_track_number
):
    neighbor_mask = make_box_mask(85, 25, 115, 55)
    other_user.draw_mask(7, 6, neighbor_mask)
    editor = open_editor(frame=6, track=1)
    editor.press_keys("n")
    editor.click_points(*get_rectangle_corners(*CORRECTION_BOX))
    if operation_type == "merge_tracks":
        other_user.apply_edit(operation_type, 7, other_id=scene.get_track_id(1))
    else:
        other_user.apply_edit(
            operation_type, 1, frame=4, **{"other_id": scene.get_track_id(7)} if operation_type == "swap_tracks" else {}
        )
    editor.press_keys("n")
    expect(editor.draft_alert).to_contain_text(f"annotator-2 {event_text}")
    expect(editor.draft_alert).to_contain_text(f"The object is now car {target_track_number}")
    for caption in "Yours", f"Saved: car {target_track_number}":
        expect(editor.draft_alert.get_by_role("group", name=caption)).to_be_visible()
    expect(editor.find_button("Keep mine")).to_be_hidden()
    editor.find_button(f"Save to car {target_track_number}").click()
    editor.wait_until_saved()
    assert scene.get_mask(target_track_number, 6) == make_box_mask(*CORRECTION_BOX)
    if operation_type != "merge_tracks":
        assert scene.get_mask(1 if operation_type == "swap_tracks" else 7, 6) == neighbor_mask


@pytest.mark.parametrize("key", ["Shift+O", "Delete"])
def test_deletion_is_rejected_if_it_includes_a_concurrently_drawn_mask(scene, open_editor, other_user, key):
    editor = open_editor(frame=3, track=1)
    with editor.simulate_disconnection():
        other_user.draw_mask(1, 8, OTHER_USER_MASK)
        editor.press_keys(key)
    expect(editor.rejected_edit_alert).to_contain_text("annotator-2 drew a mask in frame 8")
    assert (scene.get_track_frames(1), scene.get_mask(1, 8)) == (list(FRAMES), OTHER_USER_MASK)
    editor.page.reload()
    editor.find_button("Do it anyway").click()
    editor.wait_until_saved()
    assert scene.get_shape(1, 8) is None


def test_entries_and_drafts_of_the_first_release_are_still_sent(scene, open_editor, other_user):
    x0, y0, x1, y1 = CORRECTION_BOX
    runs = [value for x in range(x0, x1) for value in (x, y0, y1)]
    mask = {
        "runs": runs,
        "bounds": {"x0": x0, "y0": y0, "x1": x1, "y1": y1},
        "area": make_box_mask(*CORRECTION_BOX).area,
    }

    def create_entry(order, operation, track_id, frame, change, **fields):
        patch = {"frame": frame, "trackId": track_id, "change": change}
        entry = {"key": f"first-release-{order}", "order": order, "sequenceId": scene.id, "label": "Edit"}
        return entry | {"operations": [operation], "patches": [patch]} | fields

    car_id, change = scene.get_track_id(1), {"mask": mask, "polygons": None, "origin": "manual"}
    mask_fields = {"frame": 2, "rle": make_box_mask(*CORRECTION_BOX).rle}
    set_mask_operation = {
        "type": "set_mask",
        "track_id": car_id,
        "base_version": scene.get_shape(1, 2)["version"],
        **mask_fields,
    }
    add_track_operation = {"type": "add_track", "class_id": scene.classes["pedestrian"], **mask_fields, "frame": 3}
    new_track = {"id": -5, "classId": scene.classes["pedestrian"]}
    mark_outside_operation = {"type": "mark_outside", "frame": 10, "until": "end"}
    entries = [
        create_entry(1, set_mask_operation, car_id, 2, change),
        create_entry(2, add_track_operation, -5, 3, change, newTrack=new_track, refusal="The page was closed"),
        create_entry(3, mark_outside_operation | {"track_id": car_id}, car_id, 10, None),
        create_entry(4, mark_outside_operation | {"track_id": scene.get_track_id(7)}, scene.get_track_id(7), 10, None),
    ]
    other_user.draw_mask(7, 11, OTHER_USER_MASK)
    editor = open_editor()
    editor.page.evaluate(STORE_ENTRIES_SCRIPT, [scene.api.get("/api/auth/status").json()["account"]["id"], entries])
    editor.page.reload()
    editor.find_button("Save as a new object").click()
    expect(editor.rejected_edit_alert).to_contain_text("annotator-2 drew a mask in frame 11")
    editor.find_button("Discard").click()
    editor.wait_until_saved()
    assert (scene.get_mask(1, 2), scene.get_mask(11, 3), scene.get_mask(7, 11)) == (
        make_box_mask(*CORRECTION_BOX),
        make_box_mask(*CORRECTION_BOX),
        OTHER_USER_MASK,
    )
    assert (scene.get_track_frames(1)[-1], scene.get_tracks()[11]["class_id"]) == (9, scene.classes["pedestrian"])
