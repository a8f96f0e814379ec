"""Loads the two KITTI MOTS sequences as labeled clips."""

from collections.abc import Mapping

from harness.data_directory import DATA_DIRECTORY
from maskloop.formats import read_labels
from maskloop.labels import IGNORE
from maskloop.media.frame_source import FrameSource
from maskloop.media.image_io import find_frames, read_frame
from maskloop.metrics import MetricScores
from maskloop_models.prelabeling.labeled_clips import GroundTruthMask, LabeledClip

KITTI_DIRECTORY = DATA_DIRECTORY / "kitti"
CLASS_BY_SEQUENCE = {"0006": "car", "0017": "pedestrian"}
_PRINTED_METRICS = ("sMOTSA", "MOTSA", "MOTSP", "IDF1", "TP", "FP", "FN", "IDS")


def load_clip(name: str) -> LabeledClip:
    paths = find_frames(KITTI_DIRECTORY / "images" / name)
    labels = [
        label for label in read_labels(KITTI_DIRECTORY / "instances_txt" / f"{name}.txt").labels if label.frame in paths
    ]
    masks: dict[int, list[GroundTruthMask]] = {frame: [] for frame in paths}
    for label in labels:
        if label.class_name != IGNORE and label.track is not None and label.mask and label.mask.area:
            masks[label.frame].append(GroundTruthMask(label.track, label.class_name, label.mask))
    ignore_regions = {label.frame: label.mask for label in labels if label.class_name == IGNORE and label.mask}
    height, width, _ = read_frame(paths[min(paths)]).shape
    return LabeledClip(
        FrameSource(name, height, width, lambda frame: read_frame(paths[frame])), list(paths), masks, ignore_regions
    )


def split_clip(clip: LabeledClip) -> tuple[LabeledClip, LabeledClip]:
    """Return the first two thirds of `clip` and its last third."""
    split_index = 2 * len(clip.frames) // 3
    return clip.select_frames(clip.frames[:split_index]), clip.select_frames(clip.frames[split_index:])


def print_scores(title: str, scores: Mapping[str, MetricScores]) -> None:
    for name, class_scores in scores.items():
        print(
            f"{title:28} {name:11}",
            *(f"{key} {round(class_scores[key], 1):<6}" for key in _PRINTED_METRICS),
            flush=True,
        )
