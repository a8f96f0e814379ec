"""Small labeled clips for the tests of file formats."""

import numpy as np
from PIL import Image

from maskloop.api import IGNORE, Box, Clip, Dataset, Label, Mask

CLASSES = {"car": 1, "pedestrian": 2, "wild horse": 3}
OBJECTS = [("car", 1), ("pedestrian", 7), ("wild horse", 10), (IGNORE, None)]
MASK_FORMATS = ["kitti-mots", "mots20", "cvat", "cvat-mots", "davis", "youtube-vis", "coco"]
BOX_FORMATS = ["mot", "kitti-tracking"]


def build_clip(label_maps, directory=None, objects=OBJECTS, name="0001", first_frame=0, **options):
    """Return a clip from `label_maps`, integer arrays (height, width) in which the value `n` is `objects[n - 1]`.

    If `directory` is given, write one image there, which all frames share.
    """
    height, width = label_maps[0].shape
    frames = range(first_frame, first_frame + len(label_maps))
    labels = [
        Label(frame, *objects[index - 1], None if objects[index - 1][0] == IGNORE else Box(*mask.bounds()), mask)
        for frame, label_map in zip(frames, label_maps, strict=True)
        for index in np.unique(label_map[label_map > 0]).tolist()
        for mask in [Mask.from_pixels(label_map == index)]
    ]
    if directory:
        Image.new("RGB", (width, height), "grey").save(directory / "frame.jpg")
    return Clip(name, height, width, frames, labels, directory and (lambda frame: directory / "frame.jpg"), **options)


def build_street_clip(directory=None, **options):
    """Return a 70x40 clip of three frames, the second of which is empty.

    The car's mask is split by an occluder, and has a hole and a component of one pixel.
    """
    label_maps = np.zeros((3, 40, 70), int)
    label_maps[:, 2:30, 3:30], label_maps[:, :, 14:16], label_maps[:, 10:13, 5:9], label_maps[:, 35, 33] = 1, 0, 0, 1
    label_maps[:, 4:34, 40:48], label_maps[:, 5:36, 50:58], label_maps[0, :9, 60:] = 2, 3, 4
    label_maps[1] = 0
    return build_clip(label_maps, directory, **options)


def build_dataset(*clips):
    return Dataset(CLASSES, clips)


def collect_masks(clip):
    """Return the masks of `clip`, keyed by frame index, class name and track id."""
    return {
        (clip.frames.index(label.frame), label.class_name, label.track): label.mask
        for label in clip.labels
        if label.mask
    }


def make_moving_clip(frames, classes=("car", "pedestrian"), name="clip", directory=None, speed=3):
    """Return a 64x48 clip with one object of each class, which moves `speed` pixels a frame."""
    labels = [
        Label(frame, class_name, track, box, Mask.from_box(box, 48, 64))
        for frame in frames
        for track, class_name in enumerate(classes, start=1)
        for box in [Box(speed * frame, 12 * track, speed * frame + 10, 12 * track + 9)]
    ]
    if directory:
        Image.new("RGB", (64, 48), "grey").save(directory / "frame.jpg")
    return Clip(name, 48, 64, frames, labels, directory and (lambda frame: directory / "frame.jpg"))
