"""The synthetic street dataset, loaded as input for a mask engine."""

from typing import NamedTuple

from scipy import ndimage

from maskloop.boxes import Box
from maskloop.datasets.synthetic import SyntheticDataset
from maskloop.formats import read_labels
from maskloop.masks.mask import Mask
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import find_frames, read_frame


class StreetScene(NamedTuple):
    frame_source: FrameSource
    boxes: dict[int, dict[int, Box]]  # `boxes` and `true_masks` are keyed by KITTI MOTS object id, then by frame.
    true_masks: dict[int, dict[int, Mask]]


def load_street_scene(dataset: SyntheticDataset) -> StreetScene:
    paths = find_frames(dataset.frames)
    frame_source = FrameSource("street", *read_frame(paths[0]).shape[:2], lambda frame: read_frame(paths[frame]))
    scene = StreetScene(frame_source, {}, {})
    for label in read_labels(dataset.boxes).labels:
        object_id = label.track + (1000 if label.class_name == "Car" else 2000)
        scene.boxes.setdefault(object_id, {})[label.frame] = label.box
    for label in read_labels(dataset.truth).labels:
        scene.true_masks.setdefault(label.track, {})[label.frame] = label.mask
    return scene


def dilate_masks(masks: dict[int, Mask]) -> dict[int, Mask]:
    """Return `masks` dilated by 6 pixels, an annotation style that pretrained SAM does not predict."""
    return {
        frame: Mask.from_pixels(ndimage.binary_dilation(mask.pixels(), iterations=6)) for frame, mask in masks.items()
    }
