import runpy
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import update

from maskloop_server.bundled import MIGRATIONS_FOLDER
from maskloop_server.database import now
from maskloop_server.masks.tables import Shape
from maskloop_server.review.tables import Hold
from maskloop_server.tracks.service import begin_track_revision
from maskloop_server.tracks.tables import Track
from tests.support.scene import FRAMES, OBJECTS, block

COMMENT = {"frame": 3, "x": 20, "y": 30, "text": "The mirror is missing"}


@pytest.fixture
def student(member):
    return member("student", "annotator")


@pytest.fixture
def reviewer(member):
    return member("reviewer", "reviewer")


def pull(person, **request):
    return person.api.post(f"/api/projects/{person.project_id}/queue/pull", json=request).raise_for_status().json()


def places(pulled):
    return [(item["track_id"], item["frame"]) for item in pulled["items"]]


def work(person, kind):
    return [item["number"] for item in person.api.get(f"/api/projects/{person.project_id}/work").json()[kind]]


def test_a_track_goes_through_review_and_back(student, reviewer):
    assert student.tracks()[1]["state"] == "to_do"
    student.draw(1, 3, block(10, 20, 60, 60))
    assert student.tracks()[1]["state"] == "in_progress"
    student.move(1, "in_review").raise_for_status()
    assert (work(reviewer, "to_review"), work(student, "to_review")) == ([1], [])
    assert [student.move(1, state, comment=COMMENT).status_code for state in ("approved", "sent_back")] == [403, 403]
    assert reviewer.move(1, "sent_back").status_code == 400
    assert reviewer.move(1, "sent_back", comment=COMMENT | {"x": 500}).status_code == 400
    for _ in range(2):  # The second is a retry.
        reviewer.move(1, "sent_back", comment=COMMENT).raise_for_status()
    assert (work(student, "sent_back"), work(reviewer, "sent_back")) == ([1], [])
    (comment,) = student.get("/comments")
    assert comment.items() >= (COMMENT | {"author": "reviewer", "resolved": False}).items()
    student.move(1, "in_review").raise_for_status()
    reviewer.move(1, "approved").raise_for_status()
    assert all(student.shape(1, frame)["approved"] for frame in FRAMES) and student.get("/comments")[0]["resolved"]
    assert student.move(1, "in_progress").status_code == 403


def test_people_take_back_only_their_own_latest_step_and_comments(student, reviewer):
    student.move(1, "in_review").raise_for_status()
    reviewer.move(1, "sent_back", comment=COMMENT).raise_for_status()
    comment = f"/api/comments/{student.get('/comments')[0]['id']}"
    assert student.move(1, "in_progress", undo=True).status_code == student.api.delete(comment).status_code == 409
    assert reviewer.move(1, "approved", undo=True).status_code == 409
    reviewer.move(1, "in_review", undo=True).raise_for_status()
    reviewer.api.delete(comment).raise_for_status()
    student.move(1, "in_progress", undo=True).raise_for_status()
    assert (student.tracks()[1]["state"], student.get("/comments")) == ("in_progress", [])


def test_a_sequence_is_renamed(scene):
    statuses = [
        scene.api.patch(f"/api/sequences/{scene.id}", json={"name": name}).status_code for name in ("a b", "a/")
    ]
    assert (statuses, scene.get("")["name"]) == ([204, 400], "a_b")


def test_a_track_that_the_queue_has_settled_reaches_the_reviewer(student, reviewer):
    for frame in FRAMES:
        assert work(reviewer, "to_review") == []
        student.draw(7, frame, student.mask(7, frame), "approve")
    assert work(reviewer, "to_review") == [7]
    assert set(student.get("/status")["unfinished_track_ids"]) == {student.track_id(1), student.track_id(10)}
    reviewer.move(7, "sent_back", comment=COMMENT).raise_for_status()
    assert (work(student, "sent_back"), work(reviewer, "sent_back"), work(reviewer, "to_review")) == ([7], [], [])


def test_an_approval_is_of_what_the_reviewer_saw(scene, student, reviewer):
    seen = reviewer.get("")["revision"]
    student.draw(7, 5, block(60, 20, 120, 60))  # It takes pixels from track 1.
    assert [reviewer.move(track, "approved", revision=seen).status_code for track in (7, 1)] == [409, 409]
    assert reviewer.move(1, "approved", revision=None).status_code == 400
    assert not reviewer.shape(1, 1)["approved"]
    reviewer.move(1, "approved").raise_for_status()
    student.draw(7, 5, block(80, 20, 120, 60))
    scene.generate(1, dict.fromkeys(FRAMES, block(0, 0, 5, 5)))
    assert [reviewer.mask(1, frame) for frame in (4, 5)] == [block(10, 20, 70, 60), block(10, 20, 60, 60)]


def test_an_old_tab_cannot_change_an_approved_track_unseen(student, reviewer):
    old = student.shape(1, 3)["version"]
    reviewer.move(1, "approved").raise_for_status()
    assert student.send("set_mask", 1, frame=3, rle=block(0, 0, 9, 9).rle, base_version=old).status_code == 409
    assert student.tracks()[1]["state"] == "approved"
    student.draw(7, 5, block(60, 20, 120, 60))
    assert (student.tracks()[1]["state"], work(reviewer, "to_review")) == ("in_review", [1])


def test_two_people_are_never_handed_the_same_item(member):
    people = [member(f"student {n}", "annotator") for n in range(6)]

    def take_all(person):
        mine = []
        while more := places(pull(person, count=2, skip=mine)):
            mine += more
        return mine

    with ThreadPoolExecutor(len(people)) as pool:
        handed = [place for mine in pool.map(take_all, people) for place in mine]
    assert len(handed) == len(set(handed)) == len(OBJECTS) * len(FRAMES)


def test_items_come_free_again(store, scene, student, reviewer):
    scene.generate(7, {4: block(80, 20, 120, 60)}, doubt=0.9)
    worst = [(scene.track_id(7), 4)]
    assert places(pull(student)) == places(pull(student)) == worst
    assert places(pull(reviewer))[0][0] != scene.track_id(7)  # Another track first.
    student.api.delete(f"/api/projects/{scene.project_id}/queue/pull").raise_for_status()
    assert places(pull(reviewer)) == worst
    with store.transaction() as session:
        session.execute(update(Hold).values(ends_at=now() - timedelta(seconds=1)))
    assert places(pull(student)) == worst


def test_an_item_that_is_being_worked_on_stays_held(store, scene, student, reviewer):
    def keep(person, frame=4):
        place = {"track_id": scene.track_id(7), "frame": frame}
        return person.api.put(f"/api/sequences/{scene.id}/queue/hold", json=place).status_code

    scene.generate(7, {4: block(80, 20, 120, 60)}, doubt=0.9)
    worst = places(pull(student))
    with store.transaction() as session:
        session.execute(update(Hold).values(ends_at=now()))
    assert (keep(student), keep(reviewer), keep(student, 99)) == (204, 409, 404)
    assert places(pull(reviewer)) != worst


def test_assigned_work_goes_only_to_its_person(scene, student, reviewer):
    def assign(path, person):
        return scene.api.put(f"/api/{path}/assignee", json={"user_id": person})

    assert assign(f"sequences/{scene.id}", 999).status_code == 404
    assign(f"sequences/{scene.id}", student.user_id).raise_for_status()
    assign(f"tracks/{scene.track_id(7)}", reviewer.user_id).raise_for_status()
    assert (work(student, "assigned"), work(reviewer, "assigned")) == ([1, 10], [7])
    assert {track for track, _ in places(pull(reviewer, count=20))} == {scene.track_id(7)}
    assert pull(scene) == {"items": [], "with_others": 36}
    scene.api.delete(f"/api/projects/{scene.project_id}/members/{student.user_id}").raise_for_status()
    assert len(pull(scene, count=20)["items"]) == 20


def test_an_edit_is_never_stored_under_another_name(student, reviewer):
    edit = {"key": "12345678", "operations": [{"type": "delete_track", "track_id": student.track_id(1)}]}
    sent = reviewer.api.post(f"/api/sequences/{student.id}/edits", json=edit | {"author_id": student.user_id})
    assert sent.status_code == 401 and 1 in student.tracks()


def test_a_drawn_box_is_not_overwritten_unseen(student, reviewer):
    seen = student.shape(1, 3)["version"]
    reviewer.edit("set_box", 1, frame=3, box=[5, 5, 50, 50], base_version=seen)
    assert student.send("set_box", 1, frame=3, box=[9, 9, 40, 40], base_version=seen).status_code == 409
    assert student.send("set_box", 1, frame=3, box=[9, 9, 40, 40], base_version=0).status_code == 409
    reviewer.edit("mark_outside", 1, frame=3, until="keyframe")
    assert student.send("set_box", 1, frame=3, box=[9, 9, 40, 40], base_version=seen).status_code == 409


@pytest.mark.parametrize("kind", ["split_track", "swap_tracks", "merge_tracks"])
def test_a_comment_follows_its_shape(scene, kind):
    def commented():
        (comment,) = scene.get("/comments")
        return next(number for number, track in scene.tracks().items() if track["id"] == comment["track_id"])

    scene.api.post(f"/api/tracks/{scene.track_id(1)}/comments", json=COMMENT).raise_for_status()
    if kind == "merge_tracks":
        scene.edit("mark_outside", 7, frame=2, until="end")
        key = scene.edit(kind, 7, other_id=scene.track_id(1))
    else:
        key = scene.edit(kind, 1, frame=2, **{"other_id": scene.track_id(7)} if kind == "swap_tracks" else {})
    assert commented() == (11 if kind == "split_track" else 7)
    scene.revert(key)
    assert commented() == 1


def remove_member(scene, person):
    scene.api.delete(f"/api/projects/{scene.project_id}/members/{person.user_id}").raise_for_status()


def test_a_track_sent_back_after_its_author_left_is_listed_and_queued(scene, member, student, reviewer):
    colleague = member("annotator-2", "annotator")
    student.move(1, "in_review").raise_for_status()
    remove_member(scene, student)
    reviewer.move(1, "sent_back", comment=COMMENT).raise_for_status()
    assert work(colleague, "sent_back") == work(reviewer, "sent_back") == [1]
    assert scene.track_id(1) in {track_id for track_id, _ in places(pull(colleague, count=20))}


def test_removing_a_member_releases_their_holds(scene, student):
    scene.generate(7, {4: block(80, 20, 120, 60)}, doubt=0.9)
    held_items = places(pull(student))
    remove_member(scene, student)
    assert places(pull(scene)) == held_items


def test_unassigned_tracks_that_the_queue_cannot_offer_are_listed(store, scene, student, reviewer):
    student.edit("add_track", class_id=scene.classes["car"], frame=1, box=[170, 10, 190, 40])
    with store.transaction() as session:  # As after an import of manual masks.
        track = session.get(Track, scene.track_id(7))
        session.execute(update(Shape).filter_by(track_id=track.id).values(origin="manual"))
        begin_track_revision(session, track)
    assert (work(student, "missing_masks"), work(reviewer, "to_review")) == ([11], [7])


def test_the_upgrade_unassigns_tracks_from_former_members(store, scene, student, reviewer):
    remove_member(scene, student)
    owner_id = scene.api.get("/api/auth/status").json()["account"]["id"]
    (migration_path,) = (MIGRATIONS_FOLDER / "versions").glob("*_unassign_former_members.py")
    with store.transaction() as session:
        for number, user_id in (1, student.user_id), (7, reviewer.user_id), (10, owner_id):
            session.execute(update(Track).filter_by(sequence_id=scene.id, number=number).values(assignee_id=user_id))
        with Operations.context(MigrationContext.configure(session.connection())):
            runpy.run_path(migration_path)["upgrade"]()
    assert [track["assignee_id"] for track in scene.tracks().values()] == [None, reviewer.user_id, owner_id]
