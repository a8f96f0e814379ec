"""Random gestures. Each takes a random generator, a client, and the key of a shape that the client displays."""

from tests.server.simulation.outbox import BLANK_SHAPE
from tests.server.simulation.pixels import encode_rle, fill_rectangle
from tests.server.simulation.state import FRAMES


def choose_box(rng):
    x0, y0 = rng.randrange(30, 120), rng.randrange(5, 55)
    return [x0, y0, x0 + rng.randrange(10, 50), y0 + rng.randrange(10, 40)]


def build_mask_operation(operation_type, key, shape, pixels):
    (track_id, frame), (version, base_edit) = key, shape["base"]
    base = {"base_version": version, "base_edit": base_edit}
    return {"type": operation_type, "track_id": track_id, "frame": frame, "rle": encode_rle(pixels), **base}


def submit_mask(client, key, pixels, brush_pixels, *, keep_covered):
    shape = client.get_displayed_shapes().get(key, BLANK_SHAPE)
    operation = build_mask_operation("set_mask", key, shape, pixels) | {"keep_covered": keep_covered}
    operation |= {"shown_rle": encode_rle(shape["pixels"])} if keep_covered else {}
    change = {"base": shape["base"], "pixels": pixels, "origin": "manual", "approved": False}
    change |= {} if shape["box"] else {"box": "derived"}
    client.submit([operation], [(key, change)], brush_pixels=brush_pixels)


def submit_new_track(client, class_id, frame, pixels):
    track_id = -next(client.counter)
    operation = {"type": "add_track", "class_id": class_id, "frame": frame, "rle": encode_rle(pixels)}
    change = BLANK_SHAPE | {"pixels": pixels, "origin": "manual", "box": "derived"}
    client.submit([operation], [((track_id, frame), change)], new_track_id=track_id, brush_pixels=pixels)


def draw_stroke(rng, client, key):
    key = key if rng.random() < 0.8 else (key[0], rng.choice(FRAMES))
    pixels, brush_pixels = (
        client.get_displayed_shapes().get(key, BLANK_SHAPE)["pixels"],
        fill_rectangle(*choose_box(rng)),
    )
    pixels = pixels & ~brush_pixels if pixels and rng.random() < 0.3 else pixels | brush_pixels
    submit_mask(client, key, pixels, brush_pixels, keep_covered=True)


def draw_new_track(rng, client, key):
    submit_new_track(client, rng.choice(client.view.class_ids), key[1], fill_rectangle(*choose_box(rng)))


def accept_sheet(rng, client, key):
    shapes = {
        other: shape
        for other, shape in client.get_displayed_shapes().items()
        if other[0] == key[0] and shape["origin"] == "generated" and not shape["approved"]
    }
    if shapes:
        client.submit(
            [build_mask_operation("approve", other, shape, shape["pixels"]) for other, shape in shapes.items()],
            [
                (other, {"base": shape["base"], "pixels": shape["pixels"], "approved": True})
                for other, shape in shapes.items()
            ],
        )


def set_box(rng, client, key):
    key, box = (key[0], rng.choice(FRAMES)), choose_box(rng)
    shape = client.get_displayed_shapes().get(key, BLANK_SHAPE)
    base = {"base_version": shape["base"][0], "base_edit": shape.get("box_edit")}
    client.submit([{"type": "set_box", "track_id": key[0], "frame": key[1], "box": box, **base}], [(key, {"box": box})])


def split_track(rng, client, key):
    client.submit([{"type": "split_track", "track_id": key[0], "frame": rng.choice(FRAMES[1:])}])


def submit_track_pair(rng, client, track_id, operation):
    if other_ids := sorted({other_id for other_id, _ in client.get_displayed_shapes()} - {track_id}):
        client.submit([operation | {"track_id": track_id, "other_id": rng.choice(other_ids)}])


def merge_tracks(rng, client, key):
    submit_track_pair(rng, client, key[0], {"type": "merge_tracks"})


def swap_tracks(rng, client, key):
    submit_track_pair(rng, client, key[0], {"type": "swap_tracks", "frame": key[1]})


def delete_track(rng, client, key):
    client.submit([{"type": "delete_track", "track_id": key[0]}], [(key, None)])


def mark_outside(rng, client, key):
    operation = {"type": "mark_outside", "track_id": key[0], "frame": key[1], "until": rng.choice(["keyframe", "end"])}
    client.submit([operation], [(key, None)])


def undo_edit(rng, client, key):
    client.revert_latest(client.undo_stack, client.redo_stack)


def redo_edit(rng, client, key):
    client.revert_latest(client.redo_stack, client.undo_stack)


GESTURE_WEIGHTS = {
    draw_stroke: 12,
    draw_new_track: 2,
    accept_sheet: 4,
    set_box: 3,
    split_track: 2,
    merge_tracks: 1.5,
    swap_tracks: 2,
    delete_track: 1,
    mark_outside: 1.5,
    undo_edit: 5,
    redo_edit: 2,
}
