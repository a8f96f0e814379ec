"""Tests of the timeline, thumbnail, mask history and crop endpoints."""

from io import BytesIO

from PIL import Image

from harness.synthetic_scene import make_box_mask

GENERATED_MASK = make_box_mask(10, 20, 70, 60)


def test_timeline_reports_mask_states_and_regeneration_changes(scene):
    scene.draw_mask(1, 1, make_box_mask(10, 20, 30, 40))
    scene.draw_mask(1, 2, GENERATED_MASK, "approve")
    scene.store_generated_masks(
        1, {3: make_box_mask(10, 20, 40, 60), 4: GENERATED_MASK - make_box_mask(10, 20, 11, 21)}, uncertainty=0.9
    )
    timeline = scene.get_track_json(1, "timeline")
    assert (timeline["states"], timeline["keyframes"], timeline["changed"]) == ("maddgggggggg", [1], [3])
    assert [scene.get_shape(1, frame)["earlier_rle"] for frame in (3, 4)] == [GENERATED_MASK.rle, None]


def test_thumbnails_are_sorted_paginated_and_match_the_frame_view(scene):
    scene.store_generated_masks(1, {9: GENERATED_MASK}, uncertainty=0.9)
    scene.store_generated_masks(1, {5: GENERATED_MASK, 1: GENERATED_MASK}, uncertainty=0.5)
    scene.draw_mask(1, 1, GENERATED_MASK, "approve")
    scene.draw_mask(7, 9, make_box_mask(50, 20, 120, 60))
    thumbnail_page = scene.get_track_json(1, "sheet", order="doubt", limit=3)
    assert (thumbnail_page["total"], [cell["frame"] for cell in thumbnail_page["cells"]]) == (12, [9, 5, 2])
    assert thumbnail_page["cells"][0]["shape"] == scene.get_shape(1, 9)
    assert [cell["frame"] for cell in scene.get_track_json(1, "sheet", offset=10)["cells"]] == [11, 12]


def test_mask_history_lists_every_edit_and_the_replaced_generated_mask(scene):
    first_mask, second_mask = make_box_mask(10, 20, 30, 40), make_box_mask(10, 20, 20, 30)
    scene.draw_mask(1, 2, first_mask)
    scene.apply_edit("set_box", 1, frame=2, box=[0, 0, 50, 50])
    scene.revert_edit(scene.draw_mask(1, 2, second_mask))
    history = [(entry["action"], entry["rle"]) for entry in scene.get_track_json(1, "frames/2/history")]
    assert history == [
        ("revert", first_mask.rle),
        ("set_mask", second_mask.rle),
        ("set_mask", first_mask.rle),
        ("generated", GENERATED_MASK.rle),
    ]


def test_crop_is_read_from_the_requested_frame_and_must_be_in_bounds(scene, client):
    def request_crop(**window):
        return client.get(f"/api/sequences/{scene.id}/frames/3/crop", params={"x0": 0, "y0": 0, "size": 32, **window})

    image = Image.open(BytesIO(request_crop(x1=128, y1=64).content))
    assert (image.size, image.getpixel((5, 5))) == ((32, 16), (90, 90, 90))
    assert [request_crop(x1=x1, y1=64).status_code for x1 in (0, 201)] == [400, 400]
