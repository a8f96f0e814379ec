"""A drawing that was made on an outdated view removes no manual pixel that its author did not see."""

from uuid import uuid4

import pytest

from tests.support.scene import block

FRAME = 2


@pytest.fixture
def annotator(member):
    return member("annotator-1", "annotator")


def queue_drawing(person, number, mask, **fields):
    """Return a function that sends a drawing which was made on the current state."""
    base_version = person.shape(number, FRAME)["version"]
    operation = {"type": "set_mask", "track_id": person.track_id(number), "frame": FRAME, "rle": mask.rle}
    operations = [operation | {"base_version": base_version, "keep_covered": True, **fields}]
    body = {"key": uuid4().hex, "seen_revision": person.get("")["revision"], "operations": operations}
    return lambda: person.api.post(f"/api/sequences/{person.id}/edits", json=body)


def test_a_stroke_keeps_pixels_that_were_covered_when_it_was_drawn(scene, annotator):
    whole, eraser = block(10, 20, 90, 60), block(10, 20, 20, 60)
    scene.draw(1, FRAME, whole)
    scene.draw(7, FRAME, block(60, 20, 120, 60))
    shown = annotator.mask(1, FRAME)
    send_drawing = queue_drawing(annotator, 1, shown - eraser, shown_rle=shown.rle)
    scene.edit("delete_track", 7)
    send_drawing().raise_for_status()
    assert scene.mask(1, FRAME) == whole - eraser


def test_a_drawing_goes_behind_an_unseen_stroke_on_a_partly_covered_mask(scene, annotator):
    scene.draw(1, FRAME, block(10, 20, 90, 60))
    scene.draw(7, FRAME, block(60, 20, 120, 60))
    stroke, drawing = block(10, 70, 40, 90), block(30, 70, 60, 90)
    send_drawing = queue_drawing(annotator, 10, drawing)
    expected = scene.mask(1, FRAME) | stroke
    queue_drawing(scene, 1, expected)().raise_for_status()
    send_drawing().raise_for_status()
    assert (scene.mask(1, FRAME), scene.mask(10, FRAME)) == (expected, drawing - stroke)


@pytest.mark.parametrize("has_newer_neighbour", [False, True])
def test_a_drawing_goes_behind_an_unseen_restored_mask(scene, annotator, has_newer_neighbour):
    restored, drawing = block(10, 20, 90, 60), block(0, 40, 30, 90)
    scene.draw(1, FRAME, restored)
    scene.edit("delete_track", 1)
    deletion_id = scene.get("/edits")[0]["id"]
    if has_newer_neighbour:  # The restored mask then gets a lower depth.
        scene.draw(7, FRAME, block(60, 20, 120, 60))
    send_drawing = queue_drawing(annotator, 10, drawing)
    scene.api.post(f"/api/edits/{deletion_id}/restore").raise_for_status()
    expected = scene.mask(1, FRAME)
    send_drawing().raise_for_status()
    assert (scene.mask(1, FRAME), scene.mask(10, FRAME)) == (expected, drawing - restored)


def test_a_drawing_is_refused_if_an_unseen_mask_must_be_both_behind_and_in_front(scene, annotator):
    front = block(60, 20, 120, 60)
    scene.draw(1, FRAME, block(10, 20, 90, 60))
    scene.draw(7, FRAME, front)
    send_drawing = queue_drawing(annotator, 7, front | block(30, 70, 60, 90))
    queue_drawing(scene, 1, scene.mask(1, FRAME) | block(10, 70, 40, 90))().raise_for_status()
    expected = scene.contents()
    assert (send_drawing().status_code, scene.contents()) == (409, expected)


def test_a_merge_into_a_farther_mask_keeps_the_visible_pixels(scene):
    for number, mask in {1: block(10, 20, 70, 60), 7: block(60, 20, 120, 60), 10: block(110, 20, 160, 60)}.items():
        scene.draw(number, FRAME, mask)
    scene.edit("set_depth", 1, frame=FRAME, to="back")
    expected = scene.mask(1, FRAME) | scene.mask(10, FRAME), scene.mask(7, FRAME)
    scene.edit("merge_tracks", 1, other_id=scene.track_id(10))
    assert (scene.mask(1, FRAME), scene.mask(7, FRAME)) == expected


def test_an_accept_takes_no_pixels_from_an_unseen_manual_mask(scene, annotator):
    accept = {"type": "approve", "track_id": scene.track_id(1), "frame": FRAME, "rle": scene.mask(1, FRAME).rle}
    operations = [accept | {"base_version": scene.shape(1, FRAME)["version"]}]
    body = {"key": uuid4().hex, "seen_revision": scene.get("")["revision"], "operations": operations}
    scene.draw(7, FRAME, block(50, 20, 150, 60))
    scene.draw(10, FRAME, block(140, 10, 160, 70))
    scene.edit("set_depth", 7, frame=FRAME, to="back")
    expected = scene.mask(7, FRAME)
    annotator.api.post(f"/api/sequences/{scene.id}/edits", json=body).raise_for_status()
    assert scene.mask(7, FRAME) == expected
