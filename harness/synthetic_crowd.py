"""A synthetic crowd of distinctly colored pedestrians, about half of whom reverse direction behind an occluder."""

import numpy as np
from PIL import Image

from maskloop.boxes import Box
from maskloop.labels import Label
from maskloop.media.frame_source import FrameSource
from maskloop.metrics import score_labels
from maskloop_models.tracking.evaluation import convert_tracks_to_labels
from maskloop_models.tracking.interface import DetectedObject

WIDTH, HEIGHT = 320, 120
OCCLUDER_X_RANGE = 140, 180


class SyntheticCrowd:
    def __init__(
        self,
        pedestrian_count=6,
        frame_count=80,
        *,
        occlusion_frame=None,
        seed=0,
        has_identical_colors=False,
        pan_speed=0,
    ):
        rng = np.random.default_rng(seed)
        self.frames = list(range(1, frame_count + 1))
        self.colors = rng.integers(0, 256, (pedestrian_count, 2, 3))
        self.background = np.kron(rng.integers(90, 150, (HEIGHT // 8, 200, 1)), np.ones((8, 8, 3))).astype(np.uint8)
        self.pan_speed = pan_speed
        if has_identical_colors:
            self.colors[:], self.background[:] = self.colors[0], 120
        self.boxes = {frame: {} for frame in self.frames}  # The visible boxes, keyed by frame and pedestrian index.
        for pedestrian in range(pedestrian_count):
            direction, speed, delay = (-1) ** pedestrian, rng.uniform(2, 2.5), rng.uniform(-3, 3)
            top = 6 + pedestrian // 2 * 38
            for frame in self.frames:
                displacement = speed * ((occlusion_frame or frame_count / 2) + delay - frame)
                x = round(160 + direction * (abs(displacement) if pedestrian // 2 % 2 == 0 else displacement))
                if not OCCLUDER_X_RANGE[0] - 8 < x < OCCLUDER_X_RANGE[1] + 8:
                    self.boxes[frame][pedestrian] = Box(x - 8, top, x + 8, top + 32)
        self.frame_source = FrameSource(
            f"crowd {pedestrian_count} {frame_count} {occlusion_frame} {seed} {has_identical_colors} {pan_speed}",
            HEIGHT,
            WIDTH,
            self.render_frame,
        )
        self.detections = {
            frame: [DetectedObject(frame, box, 1.0, "pedestrian") for box in boxes.values()]
            for frame, boxes in self.boxes.items()
        }

    def render_frame(self, frame):
        """Return the RGB pixels of `frame`, a uint8 array (HEIGHT, WIDTH, 3)."""
        pixels = self.background[:, self.pan_speed * frame :][:, :WIDTH].copy()
        for pedestrian, (x0, y0, x1, y1) in self.boxes[frame].items():
            pixels[y0:y1, x0:x1] = self.colors[pedestrian, 0]
            pixels[y0 + 16 : y1, x0:x1] = self.colors[pedestrian, 1]
        return pixels

    def score_tracks(self, tracks):
        ground_truth = [
            Label(frame, "pedestrian", track_id, box)
            for frame, boxes in self.boxes.items()
            for track_id, box in boxes.items()
        ]
        return score_labels(ground_truth, convert_tracks_to_labels(tracks))["pedestrian"].scores()

    def write_files(self, directory, get_track_id=lambda frame, pedestrian: -1, shuffle=None):
        """Write the frames and a MOT file under `directory`, and return the frames directory and the file's path.

        `track_of(frame, pedestrian)` returns the track id of a row, and `shuffle` permutes the list of rows in place.
        """
        (directory / "frames").mkdir(parents=True)
        for frame in self.frames:
            Image.fromarray(self.render_frame(frame)).save(directory / "frames" / f"{frame:06d}.png", compress_level=1)
        rows = [
            f"{frame},{get_track_id(frame, pedestrian)},{box.x0 + 1},{box.y0 + 1},{box.width},{box.height},1,-1,-1,-1\n"
            for frame, boxes in self.boxes.items()
            for pedestrian, box in boxes.items()
        ]
        if shuffle:
            shuffle(rows)
        (directory / "boxes.txt").write_text("".join(rows))
        return directory / "frames", directory / "boxes.txt"
