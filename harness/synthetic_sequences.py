"""Synthetic 1080p sequences that are inserted directly into the database and the file storage."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from sqlalchemy import insert
from sqlalchemy.orm import Session

from maskloop.boxes import PixelRect
from maskloop.masks.mask import Mask
from maskloop.masks.score_map import SCORE_MAP_SIZE, ScoreMap
from maskloop_server.context import AppContext
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.projects.service import DEFAULT_CLASSES, create_project

WIDTH, HEIGHT = 1920, 1080
TRACK_LENGTH = 200
# Images and masks repeat with this period. Each frame still has its own URL and its own rows.
_PERIOD_FRAMES = 20


def add_synthetic_sequence(
    app_context: AppContext,
    name: str,
    *,
    frame_count: int,
    masked_frame_count: int,
    masks_per_frame: int,
    max_mask_height: int,
) -> int:
    """Create a project and a sequence, both called `name`, and return the sequence's id.

    Each of the first `masked_frame_count` frames has `masks_per_frame` generated masks, which are at most
    `max_mask_height` pixels high.
    """
    rng = np.random.default_rng(0)
    frames_key = app_context.create_key("frames")
    _write_frame_images(app_context.get_local_path(frames_key), rng)
    trajectories = [_generate_trajectory(rng, max_mask_height) for _ in range(masks_per_frame)]
    with app_context.begin_transaction() as session:
        project = create_project(session, name, DEFAULT_CLASSES, "sam2")
        sequence = Sequence(
            project_id=project.id,
            name=name,
            width=WIDTH,
            height=HEIGHT,
            frame_count=frame_count,
            frames_directory=frames_key,
        )
        session.add(sequence)
        session.flush()
        rows = [
            {"sequence_id": sequence.id, "number": frame, "file": f"{frame % _PERIOD_FRAMES}.jpg"}
            for frame in range(frame_count)
        ]
        session.execute(insert(Frame), rows)
        for first_frame in range(0, masked_frame_count, TRACK_LENGTH):
            frames = range(first_frame, min(first_frame + TRACK_LENGTH, masked_frame_count))
            for index, trajectory in enumerate(trajectories):
                track_number = first_frame // TRACK_LENGTH * masks_per_frame + index + 1
                track = Track(sequence_id=sequence.id, class_id=project.classes[index % 2].id, number=track_number)
                _add_track(session, track, frames, trajectory, rng)
    return sequence.id


def _add_track(
    session: Session, track: Track, frames: range, trajectory: list[dict[str, Any]], rng: np.random.Generator
) -> None:
    session.add(track)
    session.flush()
    generated_columns = {"origin": "generated", "source_box_version": 0, "source_manual_version": 0}
    common_columns = {
        "sequence_id": track.sequence_id,
        "track_id": track.id,
        "box_origin": "imported",
        **generated_columns,
    }
    rows = [
        common_columns | trajectory[frame % _PERIOD_FRAMES] | {"frame": frame, "uncertainty": rng.random() ** 16}
        for frame in frames
    ]
    session.execute(insert(Shape), rows)


def _write_frame_images(directory: Path, rng: np.random.Generator) -> None:
    """Write one period of noise images to `directory`, whose JPEG size is similar to a street scene's."""
    directory.mkdir()
    for index in range(_PERIOD_FRAMES):
        smooth_noise = Image.fromarray(rng.integers(40, 200, (54, 96, 3), np.uint8)).resize((WIDTH, HEIGHT))
        pixels = np.asarray(smooth_noise) + rng.integers(0, 8, (HEIGHT, WIDTH, 1), np.uint8)
        Image.fromarray(pixels).save(directory / f"{index}.jpg", quality=85)


def _generate_trajectory(rng: np.random.Generator, max_height: int) -> list[dict[str, Any]]:
    """Return one period of shape column values for an irregular ellipse that moves right. Tracks may overlap."""
    height = int(rng.integers(max_height // 4, max_height))
    width = height // 2
    left, top = int(rng.integers(WIDTH - width - 2 * _PERIOD_FRAMES)), int(rng.integers(HEIGHT - height))
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    logit_scale, shape_columns = float(rng.uniform(6, 14)), []
    for step in range(_PERIOD_FRAMES):
        radii = rng.uniform(0.38, 0.5, len(angles))
        outline = np.stack([width * (0.5 + radii * np.cos(angles)), height * (0.5 + radii * np.sin(angles))], axis=1)
        ellipse = Image.new("1", (width, height))
        ImageDraw.Draw(ellipse).polygon(outline.ravel().tolist(), fill=1)
        bounds = PixelRect(left + 2 * step, top, left + 2 * step + width, top + height)
        mask = Mask.from_crop(np.asarray(ellipse), bounds, HEIGHT, WIDTH)
        logits = np.asarray(ellipse.resize((SCORE_MAP_SIZE, SCORE_MAP_SIZE)), np.float32) * logit_scale - 4
        shape_columns.append(
            bounds._asdict() | {"rle": mask.rle, "score_map": ScoreMap.from_logits(bounds, logits).data}
        )
    return shape_columns
