"""Renders a synthetic street scene with loose box tracks and exact masks, for the demo and for tests."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from maskloop.boxes import Box
from maskloop.formats.readers.mots_text import IDS_PER_CLASS, format_mots_row
from maskloop.formats.sidecars import CLASS_NAMES
from maskloop.masks.mask import Mask

FRAME_WIDTH, FRAME_HEIGHT = 960, 540


class SyntheticDataset(NamedTuple):
    frames: Path
    boxes: Path  # The box tracks, in the KITTI tracking format.
    truth: Path  # The ground-truth masks, in the MOTS text format.


class _SceneObject(NamedTuple):
    object_id: int  # A MOTS id, or 0 for an unlabeled occluder.
    draw: Callable[[ImageDraw.ImageDraw, float, float, float, str], None]
    start_x: float
    end_x: float
    ground_y: float
    size: float
    color: str


def generate_synthetic_dataset(output_directory: Path, frame_count: int = 40) -> SyntheticDataset:
    """Write `frame_count` JPEG frames, their boxes and their masks into `output_directory`."""
    dataset = SyntheticDataset(
        output_directory / "street", output_directory / "boxes.txt", output_directory / "truth.txt"
    )
    dataset.frames.mkdir(parents=True)
    background, rng = _render_background(), np.random.default_rng(0)
    boxes, masks = [], []
    for frame in range(frame_count):
        image, label_map, extents = background.copy(), np.zeros((FRAME_HEIGHT, FRAME_WIDTH), np.uint16), {}
        for scene_object in _OBJECTS_BACK_TO_FRONT:
            layer = Image.new("RGBA", image.size)
            x = scene_object.start_x + (scene_object.end_x - scene_object.start_x) * frame / max(frame_count - 1, 1)
            scene_object.draw(ImageDraw.Draw(layer), x, scene_object.ground_y, scene_object.size, scene_object.color)
            image.paste(layer, mask=layer)
            label_map[np.asarray(layer.getchannel("A")) > 0] = scene_object.object_id
            if scene_object.object_id and (corners := layer.getbbox()):
                extents[scene_object.object_id] = Box(*corners)
        image.save(dataset.frames / f"{frame:06d}.jpg", quality=92)
        for object_id, extent in sorted(extents.items()):
            edges = " ".join(f"{edge:.1f}" for edge in extent.expand(*rng.uniform(1, 6, 2)))
            class_number, track = divmod(object_id, IDS_PER_CLASS)
            name = CLASS_NAMES[class_number].capitalize()
            boxes.append(f"{frame} {track} {name} 0 0 -10 {edges} -1 -1 -1 -1000 -1000 -1000 -10\n")
            if (mask := Mask.from_pixels(label_map == object_id)).area:
                masks.append(format_mots_row(frame, object_id, mask))
    dataset.boxes.write_text("".join(boxes))
    dataset.truth.write_text("".join(masks))
    return dataset


def _render_background() -> Image.Image:
    sky = np.linspace((126, 176, 226), (226, 236, 242), FRAME_HEIGHT // 2).astype(np.uint8)
    image = Image.fromarray(sky[:, None]).resize((FRAME_WIDTH, FRAME_HEIGHT))
    canvas, rng = ImageDraw.Draw(image), np.random.default_rng(1)
    wall_colors = ["#c9a98b", "#a9b4bf", "#d8c7a6", "#b08e84", "#9fb2a3", "#cdbfb6"]
    for index, left in enumerate(range(-20, FRAME_WIDTH, 128)):
        top = int(rng.integers(50, 150))
        canvas.rectangle((left, top, left + 120, 300), fill=wall_colors[index % len(wall_colors)])
        for x in range(left + 14, left + 100, 36):
            for y in range(top + 16, 260, 42):
                canvas.rectangle((x, y, x + 20, y + 26), fill="#5c7188", outline="#eee9df")
    canvas.rectangle((0, 290, FRAME_WIDTH, FRAME_HEIGHT), fill="#b9b5ac")
    canvas.rectangle((0, 322, FRAME_WIDTH, 470), fill="#5d6067")
    for x in range(10, FRAME_WIDTH, 110):
        canvas.rectangle((x, 390, x + 60, 395), fill="#e8e6dc")
    noise = rng.normal(0, 3, (FRAME_HEIGHT, FRAME_WIDTH, 1))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


def _build_transform(x: float, ground_y: float, size: float) -> Callable[..., list[float]]:
    """Return a function that converts (right, up) pairs, in units of `size` from (`x`, `ground_y`), to pixels."""
    return lambda *pairs: [
        ground_y - size * offset if index % 2 else x + size * offset for index, offset in enumerate(pairs)
    ]


def _draw_car(canvas: ImageDraw.ImageDraw, x: float, ground_y: float, size: float, color: str) -> None:
    to_pixels = _build_transform(x, ground_y, size)
    canvas.polygon(to_pixels(-0.36, 0.22, -0.24, 0.39, 0.12, 0.39, 0.28, 0.22), fill=color)
    canvas.rounded_rectangle(to_pixels(-0.5, 0.24, 0.5, 0.06), size * 0.05, fill=color)
    canvas.polygon(to_pixels(-0.3, 0.25, -0.22, 0.36, -0.08, 0.36, -0.08, 0.25), fill="#bcd7e6")
    canvas.polygon(to_pixels(-0.05, 0.25, -0.05, 0.36, 0.1, 0.36, 0.21, 0.25), fill="#bcd7e6")
    for wheel_x in (-0.29, 0.29):
        canvas.circle(to_pixels(wheel_x, 0.085), size * 0.085, fill="#1d1e22")
        canvas.circle(to_pixels(wheel_x, 0.085), size * 0.04, fill="#b4b7bd")


def _draw_pedestrian(canvas: ImageDraw.ImageDraw, x: float, ground_y: float, size: float, color: str) -> None:
    to_pixels, limb_offset = _build_transform(x, ground_y, size), 0.16 * math.sin(x / size * 6)
    for side in (-1, 1):
        canvas.line(
            to_pixels(0, 0.5, side * limb_offset * 0.7, 0.25, side * limb_offset, 0),
            "#2b3550",
            round(size * 0.1),
            "curve",
        )
        canvas.line(to_pixels(0, 0.78, -side * limb_offset, 0.48), color, round(size * 0.07))
    canvas.rounded_rectangle(to_pixels(-0.1, 0.84, 0.1, 0.45), size * 0.05, fill=color)
    canvas.circle(to_pixels(0, 0.91), size * 0.08, fill="#d9a57f")
    canvas.chord(to_pixels(-0.085, 1, 0.085, 0.84), 180, 360, fill="#3c2a21")


def _draw_lamp(canvas: ImageDraw.ImageDraw, x: float, ground_y: float, size: float, color: str) -> None:
    to_pixels = _build_transform(x, ground_y, size)
    canvas.rectangle(to_pixels(-0.02, 1, 0.02, 0), fill=color)
    canvas.circle(to_pixels(0, 1.03), size * 0.045, fill="#f6efc9", outline=color, width=3)


_OBJECTS_BACK_TO_FRONT = [
    _SceneObject(2003, _draw_pedestrian, 120, 300, 314, 92, "#e0a030"),
    _SceneObject(1001, _draw_car, 860, 330, 378, 190, "#2f6db5"),
    _SceneObject(1002, _draw_car, 150, 760, 456, 260, "#c63d35"),
    _SceneObject(0, _draw_lamp, 520, 520, 492, 330, "#30373c"),
    _SceneObject(2004, _draw_pedestrian, 880, 610, 526, 170, "#2f9a72"),
]
