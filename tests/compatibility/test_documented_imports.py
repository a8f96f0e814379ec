"""The import paths that the user documentation of 0.1.0 promises."""

import pytest

import maskloop.api
import maskloop.boxes
import maskloop.masks

DOCUMENTED_API_NAMES = [
    *("IGNORE", "Box", "Clip", "Dataset", "InputError", "Label", "Mask", "ReadOptions", "Sampling"),
    *("combine", "evaluate", "extract_frames", "read_dataset", "read_labels", "score_labels", "write_dataset"),
]


@pytest.mark.parametrize("name", DOCUMENTED_API_NAMES)
def test_api_exports_documented_name(name):
    assert name in maskloop.api.__all__ and hasattr(maskloop.api, name)


def test_box_and_mask_import_paths_resolve_to_the_api_classes():
    assert maskloop.boxes.Box is maskloop.api.Box and maskloop.masks.Mask is maskloop.api.Mask
    assert maskloop.masks.Mask.from_box(maskloop.boxes.Box(1, 2, 4, 6), 10, 10).area == 12
