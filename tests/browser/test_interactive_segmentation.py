"""Interactive segmentation, with a stub model whose responses the test delays."""

import pytest
from playwright.sync_api import expect

from harness.synthetic_scene import HEIGHT, WIDTH, make_box_mask
from maskloop.masks.mask import Mask

CAR_MASK = make_box_mask(10, 20, 70, 60)


def create_square_mask(x, y):
    return make_box_mask(x - 5, y - 5, x + 5, y + 5)


class DelayedModel:
    """Adds or removes a square at each click, and delays all responses until `release_responses` is called."""

    def __init__(self, editor):
        self.held_routes = []
        self.is_released = False
        editor.intercept_requests("**/segment", self.handle_request)

    def handle_request(self, route):
        if not self.is_released:
            return self.held_routes.append(route)
        prompt = route.request.post_data_json
        mask = Mask(HEIGHT, WIDTH, prompt["rle"])
        for click in prompt["clicks"]:
            square = create_square_mask(round(click["x"]), round(click["y"]))
            mask = mask | square if click["positive"] else mask - square
        return route.fulfill(json={"rle": mask.rle})

    def release_responses(self):
        self.is_released = True
        for route in self.held_routes:
            self.handle_request(route)


@pytest.mark.parametrize(
    ("track", "track_number", "initial_mask"), [(1, 1, CAR_MASK), (None, 11, make_box_mask(0, 0, 0, 0))]
)
def test_clicks_committed_before_the_response_persist_across_a_reload(
    scene, open_editor, track, track_number, initial_mask
):
    editor = open_editor(track=track)
    model = DelayedModel(editor)
    editor.press_keys("s")
    editor.click_points((40, 80), (60, 80))
    editor.press_keys("Enter")
    expect(editor.save_state).to_have_text("Saving…")
    editor.page.reload()
    expect(editor.save_state).to_have_text("Saving…")
    model.release_responses()
    editor.wait_until_saved()
    assert scene.get_mask(track_number, 1) == initial_mask | create_square_mask(40, 80) | create_square_mask(60, 80)


def test_track_creation_and_propagation_do_not_block_on_the_response(scene, open_editor):
    editor = open_editor()
    model = DelayedModel(editor)
    editor.press_keys("s")
    editor.click_points((40, 80))
    editor.press_keys("Shift+N")
    editor.click_points((100, 80))
    editor.press_keys("Enter", "t")
    expect(editor.selected_object_panel).to_contain_text("Waiting for the model")
    editor.page.reload()
    editor.wait_for_frame(1)
    with editor.page.expect_response("**/follow") as response:
        model.release_responses()
    editor.wait_until_saved()
    assert [scene.get_mask(track_number, 1) for track_number in (11, 12)] == [
        create_square_mask(40, 80),
        create_square_mask(100, 80),
    ]
    assert response.value.json()["track_id"] == scene.get_track_id(12)


def test_drawing_during_a_pending_request_is_combined_with_the_response(scene, open_editor):
    editor = open_editor(track=1)
    model = DelayedModel(editor)
    editor.press_keys("s")
    editor.click_points((40, 80))
    editor.draw_polygon(20, 30, 30, 40, key="Shift+4")
    editor.press_keys("Shift+3")
    editor.click_points((60, 50), (75, 50), (75, 70))
    model.release_responses()
    expect(editor.save_state).to_have_text("Drawing")
    editor.click_points((60, 70))
    editor.press_keys("n")
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == (
        CAR_MASK | create_square_mask(40, 80) | make_box_mask(60, 50, 75, 70)
    ) - make_box_mask(20, 30, 30, 40)


def test_clicks_of_a_failed_request_are_kept_for_a_retry(scene, open_editor):
    editor = open_editor(track=1)
    model = DelayedModel(editor)
    editor.press_keys("s")
    editor.click_points((40, 80))
    editor.press_keys("Enter")
    editor.intercept_requests(
        "**/segment", lambda route: route.fulfill(status=503, json={"detail": "No worker answered"})
    )
    editor.page.reload()
    expect(editor.page.get_by_role("alert", name="Edits that were not stored")).to_contain_text("No worker answered")
    editor.intercept_requests("**/segment", model.handle_request)
    model.release_responses()
    editor.find_button("Try again").click()
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == CAR_MASK | create_square_mask(40, 80)


def test_clicks_refine_a_corrected_mask_unless_it_is_reset(scene, open_editor):
    editor = open_editor(track=1)
    DelayedModel(editor).release_responses()
    editor.draw_polygon(60, 50, 75, 70, key="Shift+3")
    editor.press_keys("s")
    editor.click_points((20, 30), button="right")
    editor.press_keys("Enter")
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == (CAR_MASK | make_box_mask(60, 50, 75, 70)) - create_square_mask(20, 30)

    editor.find_button("Start afresh").click()
    editor.click_points((40, 40))
    editor.press_keys("Enter")
    editor.wait_until_saved()
    assert scene.get_mask(1, 1) == create_square_mask(40, 40)
