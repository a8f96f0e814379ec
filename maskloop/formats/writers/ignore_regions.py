"""Converts objects that a format cannot store into ignore regions, so that they are not exported as background."""

from collections.abc import Callable
from dataclasses import replace

from maskloop.boxes import Box
from maskloop.labels import IGNORE, Clip, Label
from maskloop.masks.mask import Mask, compute_union
from maskloop.masks.polygons import find_component_bounds

DUPLICATE_IOU_THRESHOLD = 0.5  # From this IoU with a track's box, a detection is a duplicate of that track.


def is_detection(label: Label) -> bool:
    return label.track is None and label.class_name != IGNORE


def is_missing_usable_mask(label: Label) -> bool:
    """Return whether `label` has no mask, or an empty mask that is unreviewed."""
    return label.mask is None or (label.provenance == "unreviewed" and label.mask.is_empty)


def is_duplicate_detection(label: Label, frame_labels: list[Label]) -> bool:
    """Return whether `label` is an untracked detection of an object that is tracked in `frame_labels`."""
    return is_detection(label) and any(
        label.effective_box.iou(tracked_label.effective_box) >= DUPLICATE_IOU_THRESHOLD
        for tracked_label in frame_labels
        if tracked_label.track is not None
    )


def convert_to_ignore_regions(clip: Clip, is_excluded: Callable[[Label], bool]) -> Clip:
    """Replace each excluded object by an ignore region over its box and mask, minus the masks that are kept."""
    if not any(label.class_name != IGNORE and is_excluded(label) for label in clip.labels):
        return clip
    labels = []
    for frame, frame_labels in clip.labels_by_frame.items():
        kept_labels, regions = [], []
        for label in frame_labels:
            if label.class_name != IGNORE and not is_excluded(label):
                kept_labels.append(label)
            elif not is_duplicate_detection(label, frame_labels):
                regions += [label.mask] if label.mask else []
                regions += (
                    [] if label.class_name == IGNORE else [Mask.from_box(label.effective_box, clip.height, clip.width)]
                )
        labels += kept_labels
        if regions:
            kept_masks = [label.mask for label in kept_labels if label.mask]
            region = compute_union(regions) - compute_union(kept_masks) if kept_masks else compute_union(regions)
            labels += [] if region.is_empty else [Label(frame, IGNORE, None, mask=region)]
    return replace(clip, labels=labels)


def drop_frames_with_ignore_regions(clip: Clip) -> Clip:
    dropped_frames = {
        label.frame for label in clip.labels if label.class_name == IGNORE and label.mask and not label.mask.is_empty
    }
    return replace(
        clip,
        frames=[frame for frame in clip.frames if frame not in dropped_frames],
        labels=[label for label in clip.labels if label.frame not in dropped_frames and label.class_name != IGNORE],
    )


def collect_ignored_boxes(frame_labels: list[Label]) -> list[Box]:
    """Return the boxes that a box format must ignore: region components, `switched_off` objects and detections."""
    boxes = []
    for label in frame_labels:
        if label.class_name == IGNORE and label.mask:
            boxes += [Box(*bounds) for bounds in find_component_bounds(label.mask)]
        elif (label.switched_off or label.track is None) and not is_duplicate_detection(label, frame_labels):
            boxes.append(label.effective_box)
    return boxes
