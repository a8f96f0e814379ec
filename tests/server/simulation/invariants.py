"""Checks that compare observed states. None calls the product's conflict, overlap or work-list logic."""

from functools import reduce
from operator import or_

from tests.server.simulation.pixels import decode_rle
from tests.server.simulation.state import FRAMES

MOVING_TYPES = {"split_track", "swap_tracks", "merge_tracks", "revert", "restore"}


def get_manual_masks(state, frame):
    return {key: shape for key, shape in state.shapes.items() if key[1] == frame and shape["origin"] == "manual"}


def get_manual_pixels(state):
    """Return the union of the stored manual masks, by frame."""
    return {
        frame: reduce(or_, (shape["stored_pixels"] for shape in get_manual_masks(state, frame).values()), 0)
        for frame in FRAMES
    }


def assert_manual_pixels_kept(before, after, action, permitted_pixels, layers=("pixels", "stored_pixels")):
    """Assert that no manual mask has lost a pixel outside `permitted_pixels`, which is by frame."""
    for frame in FRAMES:
        successors = get_manual_masks(after, frame)
        for key, shape in get_manual_masks(before, frame).items():
            candidates = [
                other for other_key, other in successors.items() if action in MOVING_TYPES or other_key == key
            ]
            for layer in layers:
                required = shape[layer] & ~permitted_pixels.get(frame, 0)
                lost_count = min((required & ~pixels).bit_count() for pixels in [0, *(c[layer] for c in candidates)])
                assert lost_count == 0, f"{action} removed {lost_count} unseen manual {layer} from shape {key}"


def assert_operations_applied(operations, state):
    """Assert that each drawn mask, accepted mask and box is in `state`."""
    for operation in operations:
        shapes = [shape for (_, frame), shape in state.shapes.items() if frame == operation.get("frame")]
        pixels = decode_rle(operation.get("rle"))
        if operation["type"] in ("set_mask", "add_track"):
            is_applied = any(shape["origin"] == "manual" and not pixels & ~shape["stored_pixels"] for shape in shapes)
        elif operation["type"] == "approve":  # A neighbour's newer mask may withdraw the approval at once.
            is_applied = any(shape["stored_pixels"] == pixels for shape in shapes)
        else:
            is_applied = operation["type"] != "set_box" or any(shape["box"] == operation["box"] for shape in shapes)
        assert is_applied, (
            f"the server acknowledged {operation['type']} in frame {operation['frame']} without applying it"
        )


def assert_unfinished_tracks_listed(state, members):
    """Assert that each unapproved track is offered by the queue, or is in the work list of one of `members`."""
    project_path = f"/api/projects/{members[0].project_id}"
    queued_ids = {item["track_id"] for item in members[0].api.get(f"{project_path}/queue").raise_for_status().json()}
    unlisted_ids = {
        track_id
        for track_id, track in state.tracks.items()
        if track["state"] != "approved"
        and not (track_id in queued_ids and track["assignee_id"] is None and track["state"] != "in_review")
    }
    for member in members:
        if unlisted_ids:
            work = member.api.get(f"{project_path}/work").raise_for_status().json()
            unlisted_ids -= {item["track_id"] for name, items in work.items() if name != "deleted" for item in items}
    assert not unlisted_ids, f"in no list and not in the queue: {[state.tracks[key] for key in unlisted_ids]}"
