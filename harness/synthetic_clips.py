"""Small synthetic clips of moving colored shapes, with exact masks."""

import colorsys
import random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from maskloop.formats.readers.mots_text import format_mots_row
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop_models.prelabeling.labeled_clips import GroundTruthMask, LabeledClip

WIDTH, HEIGHT = 128, 64
CLASSES = ("car", "pedestrian")


class MovingShape(NamedTuple):
    """A shape whose center moves linearly from `start` to `end`, both (x, y) in pixels. `hue` is from 0 to 1."""

    class_name: str  # A car is a wide rectangle, and a pedestrian a tall ellipse.
    hue: float
    start: tuple[float, float]
    end: tuple[float, float]
    size: float = 12


def render_clip(name, shapes, frame_count, occluder_x_range=None):
    """Return a labeled clip of `shapes`, which are hidden within `occluder_x_range`, (x0, x1) in pixels."""
    images, masks = [], {}
    background = np.random.default_rng(frame_count).integers(70, 100, (HEIGHT, WIDTH, 1), np.uint8).repeat(3, 2)
    for frame in range(frame_count):
        label_map = Image.new("L", (WIDTH, HEIGHT))
        draw = ImageDraw.Draw(label_map)
        for track_id, shape in enumerate(shapes, 1):
            x, y = np.add(shape.start, np.subtract(shape.end, shape.start) * frame / (frame_count - 1))
            long_radius, short_radius = shape.size * 1.2, shape.size * 0.7
            if shape.class_name == "car":
                draw.rectangle((x - long_radius, y - short_radius, x + long_radius, y + short_radius), track_id)
            else:
                draw.ellipse((x - short_radius, y - long_radius, x + short_radius, y + long_radius), track_id)
        if occluder_x_range:
            draw.rectangle((occluder_x_range[0], 0, occluder_x_range[1], HEIGHT), 255)
        label_map, pixels, masks[frame] = np.asarray(label_map), background.copy(), []
        pixels[label_map == 255] = 30
        for track_id, shape in enumerate(shapes, 1):
            pixels[label_map == track_id] = np.multiply(colorsys.hsv_to_rgb(shape.hue, 0.9, 1), 255)
            if (mask := Mask.from_pixels(label_map == track_id)).area:
                masks[frame].append(GroundTruthMask(track_id, shape.class_name, mask))
        images.append(pixels)
    return LabeledClip(FrameSource(name, HEIGHT, WIDTH, images.__getitem__), range(frame_count), masks, {})


def render_random_clip(seed, frame_count=12):
    rng = random.Random(seed)

    def sample_position(slot):
        return rng.uniform(slot * 30 + 14, slot * 30 + 54), rng.uniform(14, HEIGHT - 14)

    hue = rng.random()
    shapes = [
        MovingShape(
            rng.choice(CLASSES), (hue + slot / 3) % 1, sample_position(slot), sample_position(slot), rng.uniform(10, 14)
        )
        for slot in range(3)
    ]
    occluder_left = rng.randrange(WIDTH)
    return render_clip(
        f"scene-{seed}", shapes, frame_count, (occluder_left, occluder_left + 24) if seed % 3 == 0 else None
    )


def save_clip(clip, directory):
    """Write `clip` under `directory`, and return the paths of its frames directory and its MOTS text file."""
    (frames_directory := directory / clip.frame_source.name).mkdir(parents=True)
    for frame in clip.frames:
        Image.fromarray(clip.frame_source.read_frame(frame)).save(frames_directory / f"{frame:06d}.png")
    rows = [
        format_mots_row(frame, 1000 * (CLASSES.index(instance.class_name) + 1) + instance.track_id, instance.mask)
        for frame, instances in clip.masks.items()
        for instance in instances
    ]
    (masks_path := frames_directory.with_suffix(".txt")).write_text("".join(rows))
    return frames_directory, masks_path
