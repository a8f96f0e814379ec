"""A small imported sequence whose generated masks the test stores directly, without a worker."""

from uuid import uuid4

import numpy as np
from PIL import Image

from maskloop.active_learning.uncertainty import UncertaintyEstimate
from maskloop.boxes import Box, PixelRect
from maskloop.masks.mask import Mask
from maskloop.masks.score_map import SCORE_MAP_SIZE, ScoreMap
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.generation.results import GeneratedMask, store_masks
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence

WIDTH, HEIGHT = 200, 100
FRAMES = range(1, 13)
# The class name and the constant box of each track, keyed by track number.
OBJECTS = {1: ("Car", (10, 20, 70, 60)), 7: ("Car", (80, 20, 120, 60)), 10: ("Pedestrian", (140, 10, 160, 70))}


def make_box_mask(x0, y0, x1, y1):
    return Mask.from_box(Box(x0, y0, x1, y1), HEIGHT, WIDTH)


EMPTY_MASK = Mask.create_empty(HEIGHT, WIDTH)
UNIFORM_SCORE_MAP = ScoreMap.from_logits(PixelRect(0, 0, WIDTH, HEIGHT), np.ones((SCORE_MAP_SIZE, SCORE_MAP_SIZE)))


class SyntheticScene:
    """A project with one sequence of `OBJECTS`. `api` is an HTTP client of the server for `app_context`."""

    def __init__(self, app_context, api, directory):
        self.app_context, self.api = app_context, api
        (directory / "frames").mkdir()
        for frame in FRAMES:
            pixels = np.full((HEIGHT, WIDTH, 3), 60 + 10 * frame, np.uint8)
            Image.fromarray(pixels).save(directory / "frames" / f"{frame:06d}.png")
        rows = [
            f"{frame} {track_number} {name} 0 0 0 {' '.join(map(str, box))} 0 0 0 0 0 0 0\n"
            for frame in FRAMES
            for track_number, (name, box) in OBJECTS.items()
        ]
        (directory / "boxes.txt").write_text("".join(rows))
        report = import_sequence(
            app_context, ImportRequest(uuid4().hex, "street", directory / "frames", directory / "boxes.txt")
        )
        self.id, self.project_id = report.sequence_id, report.project_id
        self.classes = {
            object_class["name"]: object_class["id"] for object_class in self.get_json("")["project"]["classes"]
        }
        self.track_ids = {}
        for track_number, (_, box) in OBJECTS.items():
            self.store_generated_masks(track_number, dict.fromkeys(FRAMES, make_box_mask(*box)))

    def get_json(self, path):
        return self.api.get(f"/api/sequences/{self.id}{path}").raise_for_status().json()

    def get_tracks(self):
        tracks = {track["number"]: track for track in self.get_json("/tracks")}
        self.track_ids |= {track_number: track["id"] for track_number, track in tracks.items()}
        return tracks

    def get_track_id(self, track_number):
        self.get_tracks()
        return self.track_ids[track_number]

    def get_track_json(self, track_number, path, **query):
        return (
            self.api.get(f"/api/tracks/{self.get_track_id(track_number)}/{path}", params=query)
            .raise_for_status()
            .json()
        )

    def get_track_frames(self, track_number):
        return self.get_track_json(track_number, "timeline")["frames"]

    def get_shape(self, track_number, frame):
        track_id = self.get_track_id(track_number)
        return next(
            (shape for shape in self.get_json(f"/frames/{frame}")["shapes"] if shape["track_id"] == track_id), None
        )

    def get_mask(self, track_number, frame):
        return Mask(HEIGHT, WIDTH, self.get_shape(track_number, frame)["rle"])

    def store_generated_masks(self, track_number, masks, uncertainty=0.0, reason="steady outline"):
        """Store `masks`, keyed by frame number, as the generated masks of the track, as a worker does."""
        track_id = self.get_track_id(track_number)
        with self.app_context.begin_transaction() as session:
            results = [
                GeneratedMask(
                    frame,
                    session.get(Shape, (track_id, frame)).box_version,
                    mask.rle,
                    UNIFORM_SCORE_MAP,
                    UncertaintyEstimate(uncertainty, reason),
                )
                for frame, mask in masks.items()
            ]
            manual_version = session.get(Track, track_id).manual_version
            assert store_masks(session, session.get(Sequence, self.id), track_id, manual_version, None, results)

    def send_operation(self, kind, track_number=None, key=None, **fields):
        operation = {"type": kind, **fields} | (
            {} if track_number is None else {"track_id": self.get_track_id(track_number)}
        )
        if kind == "set_box" and "base_version" not in fields:
            operation["base_version"] = (self.get_shape(track_number, fields["frame"]) or {"version": 0})["version"]
        return self.send_operations([operation], key)

    def send_operations(self, operations, key=None):
        body = {"key": key or uuid4().hex, "operations": operations}
        return self.api.post(f"/api/sequences/{self.id}/edits", json=body)

    def apply_edit(self, kind, track_number=None, **fields):
        """Send one operation of `kind`, assert that it succeeds, and return the edit's idempotency key."""
        key = uuid4().hex
        response = self.send_operation(kind, track_number, key, **fields)
        assert response.status_code == 200, response.text
        return key

    def draw_mask(self, track_number, frame, mask, kind="set_mask"):
        shape = self.get_shape(track_number, frame)
        return self.apply_edit(
            kind, track_number, frame=frame, rle=mask.rle, base_version=shape["version"] if shape else 0
        )

    def set_track_state(self, track_number, state, **fields):
        body = {"state": state, "revision": self.get_json("")["revision"], **fields}
        return self.api.put(f"/api/tracks/{self.get_track_id(track_number)}/state", json=body)

    def send_revert(self, key, new_key=None):
        return self.send_operations([{"type": "revert", "key": key}], new_key)

    def revert_edit(self, key):
        new_key = uuid4().hex
        self.send_revert(key, new_key).raise_for_status()
        return new_key

    def get_snapshot(self):
        """Return the user-visible state of the sequence's tracks and frames, without version numbers."""
        fields = ("track_id", "box", "box_origin", "rle", "origin", "approved", "depth", "polygons")
        frame_views = [self.get_json(f"/frames/{frame}") for frame in FRAMES]
        return self.get_tracks(), [
            (view["ignore_rle"], [[shape[field] for field in fields] for shape in view["shapes"]])
            for view in frame_views
        ]
