"""Loading of KITTI MOTS and DAVIS sequences as box tracks with ground-truth masks."""

import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from harness.data_directory import DATA_DIRECTORY
from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.formats import read_labels
from maskloop.labels import IGNORE
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import find_frames, read_frame
from maskloop_models.segmentation.interface import TrackInput

DATA_SETS = ("davis", "0006", "0017")


@dataclass(frozen=True, eq=False)
class GroundTruthTrack:
    directory: Path
    frame_source: FrameSource
    number: int
    boxes: dict[int, Box]
    true_masks: dict[int, Mask]  # Every box has a mask, which is empty if the object is not visible.

    @property
    def visible_frames(self) -> list[int]:
        return [frame for frame in sorted(self.true_masks) if self.true_masks[frame].area]

    @property
    def quartile_frames(self) -> list[int]:
        visible_frames = self.visible_frames
        return sorted({visible_frames[len(visible_frames) // 4], visible_frames[3 * len(visible_frames) // 4]})

    def truncate_frames(self, max_frame_count: int | None) -> "GroundTruthTrack":
        """Return the middle `max_frame_count` frames of this track, or all of them for None."""
        start_index = max(0, len(self.boxes) - (max_frame_count or len(self.boxes))) // 2
        frames = sorted(self.boxes)[start_index:][:max_frame_count]
        return replace(
            self,
            boxes={frame: self.boxes[frame] for frame in frames},
            true_masks={frame: self.true_masks[frame] for frame in frames},
        )

    def build_engine_input(self, manual_frames: list[int]) -> TrackInput:
        """Return the track's boxes, with the ground-truth masks of `manual_frames` as its manual masks."""
        return TrackInput(self.frame_source, self.boxes, {frame: self.true_masks[frame] for frame in manual_frames})


def load_tracks(name: str, *, use_loose_boxes: bool) -> list[GroundTruthTrack]:
    """Return the tracks of `name`, which is one of `DATA_SETS` or a DAVIS sequence."""
    tracks = (
        _load_kitti_tracks(name) if name.isdecimal() else _load_davis_tracks("*" if name.lower() == "davis" else name)
    )
    if not tracks:
        raise InputError(f"{DATA_DIRECTORY} holds no data set or DAVIS sequence called {name}")
    if not use_loose_boxes:
        return tracks
    return [_use_kitti_boxes(track) if name == "0017" else _loosen_boxes(track) for track in tracks]


def _create_frame_source(directory: Path) -> FrameSource:
    paths = find_frames(directory)
    height, width, _ = read_frame(paths[min(paths)]).shape
    return FrameSource(directory.name, height, width, lambda frame: read_frame(paths[frame]))


def _build_tight_tracks(directory: Path, masks: dict[int, dict[int, Mask]]) -> list[GroundTruthTrack]:
    frame_source = _create_frame_source(directory)
    return [
        GroundTruthTrack(
            directory,
            frame_source,
            track_number,
            {frame: Box(*mask.bounds()) for frame, mask in true_masks.items()},
            true_masks,
        )
        for track_number, true_masks in sorted(masks.items())
    ]


def _load_kitti_tracks(name: str) -> list[GroundTruthTrack]:
    masks: dict[int, dict[int, Mask]] = defaultdict(dict)
    for label in read_labels(DATA_DIRECTORY / "kitti" / "instances_txt" / f"{name}.txt").labels:
        if label.class_name != IGNORE and label.track and label.mask and label.mask.area:
            masks[label.track][label.frame] = label.mask
    return _build_tight_tracks(DATA_DIRECTORY / "kitti" / "images" / name, masks)


def _load_davis_tracks(pattern: str) -> list[GroundTruthTrack]:
    tracks = []
    for directory in sorted((DATA_DIRECTORY / "davis" / "JPEGImages" / "480p").glob(pattern)):
        masks: dict[int, dict[int, Mask]] = defaultdict(dict)
        for frame, path in find_frames(DATA_DIRECTORY / "davis" / "Annotations" / "480p" / directory.name).items():
            label_map = np.asarray(Image.open(path))
            for track_number in set(np.flatnonzero(np.bincount(label_map.ravel()))) - {0, 255}:
                masks[int(track_number)][frame] = Mask.from_pixels(label_map == track_number)
        tracks += _build_tight_tracks(directory, masks)
    return tracks


def _use_kitti_boxes(track: GroundTruthTrack) -> GroundTruthTrack:
    """Return `track` with KITTI's boxes, which are projections of 3D labels.

    They include occluded parts, and some contain no visible pixel of the object.
    """
    labels = read_labels(DATA_DIRECTORY / "kitti" / "label_02" / f"{track.frame_source.name}.txt").labels
    boxes = {label.frame: label.box for label in labels if label.track == track.number % 1000 and label.box}
    empty_mask = Mask.create_empty(track.frame_source.height, track.frame_source.width)
    return replace(track, boxes=boxes, true_masks={frame: track.true_masks.get(frame, empty_mask) for frame in boxes})


def _loosen_boxes(track: GroundTruthTrack) -> GroundTruthTrack:
    """Return `track` with each box edge moved outward by 0 to 15% of the side, plus jitter.

    The margin is constant over the track. The jitter is the MOTS paper's 5%, drawn for each frame.
    """
    rng = np.random.default_rng(zlib.crc32(f"{track.frame_source.name} {track.number}".encode()))
    margins = rng.uniform(0, 0.15, 4)
    boxes = {}
    for frame, box in sorted(track.boxes.items()):
        edge_offsets = (margins + 0.05 * rng.standard_normal(4).clip(-2.5, 2.5)) * [
            -box.width,
            -box.height,
            box.width,
            box.height,
        ]
        boxes[frame] = Box(*map(float, box + edge_offsets))
    return replace(track, boxes=boxes)
