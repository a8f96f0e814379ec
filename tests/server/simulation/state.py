from dataclasses import dataclass

from sqlalchemy import select

from maskloop_server.edits.tables import Edit
from maskloop_server.masks.tables import Shape
from tests.server.simulation.pixels import decode_rle

FRAMES = range(1, 4)  # Few, so that the clients' edits collide often.


@dataclass(frozen=True)
class ServerState:
    """The sequence at one revision. `shapes` is by (track id, frame), and `tracks` by track id."""

    revision: int
    class_ids: list
    tracks: dict
    shapes: dict
    edit_keys: list


def read_state(scene):
    """Return what the API shows, with the edit log's keys and each mask's `stored_pixels`, covered ones included."""
    with scene.store.snapshot() as session:
        rows = session.execute(select(Shape.track_id, Shape.frame, Shape.rle).filter_by(sequence_id=scene.id))
        stored_pixels = {(track_id, frame): decode_rle(rle) for track_id, frame, rle in rows}
        edit_keys = session.scalars(select(Edit.key).filter_by(sequence_id=scene.id).order_by(Edit.id)).all()
    shapes = {}
    for frame in FRAMES:
        for shape in scene.get(f"/frames/{frame}")["shapes"]:
            key = shape["track_id"], frame
            shapes[key] = {name: shape[name] for name in ("box", "origin", "approved")} | {
                "base": (shape["version"], None),
                "pixels": decode_rle(shape["rle"]),
                "stored_pixels": stored_pixels[key],
            }
    sequence = scene.get("")
    class_ids = [object_class["id"] for object_class in sequence["project"]["classes"]]
    tracks = {track["id"]: track for track in scene.get("/tracks")}
    return ServerState(sequence["revision"], class_ids, tracks, shapes, edit_keys)
