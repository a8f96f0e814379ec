"""Ground truth for the synthetic scene."""

from harness.synthetic_scene import FRAMES, OBJECTS, make_box_mask
from maskloop.formats.readers.mots_text import format_mots_row


def build_ground_truth_text(changes=None):
    """Return the scene's cars as MOTS text, in bytes.

    `changes` maps (frame, track number) to a different object id, or to None to omit the mask.
    """
    object_ids = {(frame, track_number): 1000 + track_number for frame in FRAMES for track_number in (1, 7)} | (
        changes or {}
    )
    rows = (
        format_mots_row(frame, object_id, make_box_mask(*OBJECTS[track_number][1]))
        for (frame, track_number), object_id in object_ids.items()
        if object_id
    )
    return "".join(rows).encode()
