"""Display and editing of video with non-square pixels."""

from pathlib import Path

import pytest

from harness.browser.editor_driver import EditorDriver
from maskloop.masks.mask import Mask
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

WIDE_VIDEO = Path(__file__).parents[1] / "cases/anamorphic/wide.mp4"


def test_anamorphic_video_is_shown_and_drawn_on_at_its_pixel_aspect(scene, create_signed_in_profile, tmp_path):
    (tmp_path / "boxes.txt").write_text("1,1,11,21,20,40,1,1,1\n")
    request = ImportRequest("", "wide", WIDE_VIDEO, tmp_path / "boxes.txt", project_id=scene.project_id)
    sequence_path = f"/sequences/{import_sequence(scene.app_context, request).sequence_id}"
    (track,) = scene.api.get(f"/api{sequence_path}/tracks").json()
    page = create_signed_in_profile().new_page()
    page.goto(f"{scene.api.base_url}{sequence_path}?frame=0&track={track['id']}")
    editor = EditorDriver(page).wait_for_frame(0)
    zoom, offset_x, _ = editor.get_viewport()
    assert editor.stage.bounding_box()["width"] - 2 * offset_x == pytest.approx(2 * 72 * zoom, abs=1)
    # The driver assumes square pixels, so each x is twice the frame coordinate.
    assert editor.get_canvas_pixel(2 * 70, 50, layer=0) != editor.get_canvas_pixel(2 * 74, 50, layer=0)
    editor.draw_polygon(2 * 10, 20, 2 * 30, 60)
    editor.wait_until_saved()
    (shape,) = scene.api.get(f"/api{sequence_path}/frames/0").json()["shapes"]
    assert Mask(96, 72, shape["rle"]).bounds() == (10, 20, 30, 60)
    assert editor.has_mask_at(2 * 29, 40) and not editor.has_mask_at(2 * 31, 40)
