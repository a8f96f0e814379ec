"""The label data model that readers, writers and metrics share, independent of any project."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from maskloop.boxes import Box
from maskloop.masks.mask import Mask, compute_union
from maskloop.masks.overlaps import MaskLayer, resolve_overlaps

IGNORE = "ignore"
MAX_INT32 = 2**31 - 1

# "manual": drawn by a person. "inspected": generated, and accepted by a person. "unreviewed": checked by nobody.
Provenance = Literal["manual", "inspected", "unreviewed"]


class Label(NamedTuple):
    """One object in one frame, or an ignore region if its class is `IGNORE`."""

    frame: int
    class_name: str
    track: int | None  # None for a detection that belongs to no track.
    box: Box | None = None
    mask: Mask | None = None
    score: float | None = None
    depth: int = 0  # The z-order: where masks overlap, the larger depth is in front.
    switched_off: bool = False  # MOT's flag 0, which excludes the object from scoring and training.
    difficult: bool = False  # Too occluded or truncated for KITTI's box benchmark.
    line: int = 0  # The line or record number in the source file, or 0 if it is unknown.
    provenance: Provenance | None = None  # None where the file does not state it.

    @property
    def effective_box(self) -> Box:
        """The label's `box`, or else the bounding box of its `mask`."""
        return self.box or Box(*self.mask.bounds() if self.mask else (0, 0, 0, 0))


@dataclass
class LabelFile:
    """The labels of one sequence, with the metadata that their source file states."""

    name: str
    format: str
    labels: list[Label] = field(default_factory=list)
    # Where set, frames are counted from this number, whatever their images are called.
    counted_from: int | None = None
    # The frames that the file labels, with or without objects. None if it covers its whole sequence.
    frames: Sequence[int] | None = None
    image_names: Sequence[str] | None = None  # The file name stems of the images of `frames`.
    size: tuple[int, int] | None = None  # Height and width.
    frame_rate: float | None = None
    classes: Mapping[int, str] = field(default_factory=dict)  # Class names by number, if the file defines them.
    ids_hold_class: bool = False  # 2007 is instance 7 of class 2.
    layered: bool = False  # Masks may overlap, and then the one with the larger depth or the later one is visible.
    unread: Counter[str] = field(default_factory=Counter)  # Shapes and attributes that were dropped, by kind.
    line_word: str = "line"
    source_frames: Sequence[int] | None = None  # The numbers of `frames` in the project that exported them.
    # The stem of each image that has labels, where `frames` is None because the others have no objects.
    sparse_image_names: Mapping[int, str] = field(default_factory=dict)
    video_start: int | None = None  # The number that the file's writer is known to give a video's first frame.
    is_count_explicit: bool = False  # The user stated `counted_from`, which then overrides the images' names.
    has_file_per_image: bool = False  # Line numbers restart in each frame's file.
    notes: list[str] = field(default_factory=list)  # How the reader resolved an ambiguity, for the import's report.

    def describe_location(self, label: Label) -> str:
        """Return the file name and the line or frame of `label`, for an error message."""
        if not label.line:
            return f"{self.name}, frame {label.frame}"
        frame = f", frame {label.frame}" if self.has_file_per_image else ""
        return f"{self.name}{frame}, {self.line_word} {label.line}"

    def get_image_names(self) -> Mapping[int, str]:
        """Return the stems of the images that the file names, by frame in ascending order."""
        if self.frames and self.image_names:
            return dict(zip(self.frames, self.image_names, strict=True))
        return self.sparse_image_names

    def mark_all_frames_labeled(self) -> None:
        """Declare that the images that the file does not name have no objects."""
        self.sparse_image_names, self.frames, self.image_names = self.get_image_names(), None, None

    @property
    def has_masks(self) -> bool:
        return any(label.mask is not None for label in self.labels)


def normalize_name(name: str) -> str:
    """Return the comparison key of a class or sequence `name`. Formats without quoting write spaces as underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def assign_missing_track_numbers(labels: list[Label]) -> list[Label]:
    """Return `labels` with a new track number for each object that has a mask but no track."""
    unused_numbers = count(max((label.track or 0 for label in labels), default=0) + 1)
    return [
        label._replace(track=next(unused_numbers))
        if label.mask and label.track is None and label.class_name != IGNORE
        else label
        for label in labels
    ]


Split = Literal["train", "val"]


@dataclass(frozen=True)
class Clip:
    """One sequence of a dataset, with its frames and labels.

    A label's `track` is its number within its class. The masks of a frame are disjoint, and include at most one ignore
    region.
    """

    name: str
    height: int
    width: int
    frames: Sequence[int]
    labels: Sequence[Label]
    image: Callable[[int], Path] | None = None  # Returns the image path of a frame number.
    split: Split = "train"
    frame_rate: float | None = None
    suffixes: Mapping[int, str] = field(default_factory=dict)  # Image suffixes by frame, for label-only exports.
    painted_regions: Mapping[int, Mask] = field(default_factory=dict)  # By frame, pixels that an export paints grey.
    original_image: Callable[[int], Path] | None = None  # By frame number, if `image` was reduced to 8 bits.
    pixel_aspect: float = 1.0  # A pixel's displayed width over its height.

    @cached_property
    def labels_by_frame(self) -> dict[int, list[Label]]:
        """The labels of every frame in `frames`, in that order. A frame without labels has an empty list."""
        grouped_labels: dict[int, list[Label]] = {frame: [] for frame in self.frames}
        for label in self.labels:
            grouped_labels[label.frame].append(label)
        return grouped_labels

    @cached_property
    def track_keys(self) -> list[tuple[str, int]]:
        """The sorted (class name, track number) pairs of all object tracks."""
        return sorted(
            {
                (label.class_name, label.track)
                for label in self.labels
                if label.track is not None and label.class_name != IGNORE
            }
        )


class Dataset(NamedTuple):
    """A table of class numbers by name, and the clips that use it."""

    classes: Mapping[str, int]  # Numbered as in KITTI MOTS: car is 1, pedestrian 2, and none is 10.
    clips: Iterable[Clip]


def resolve_label_overlaps(labels: Iterable[Label]) -> list[Label]:
    """Return `labels` with disjoint masks. Priority goes by larger depth, then higher score, then later position."""
    resolved_labels: list[Label] = []
    by_frame: dict[int, list[tuple[Label, Mask]]] = defaultdict(list)
    for label in labels:
        if label.mask is None:
            resolved_labels.append(label)
        else:
            by_frame[label.frame].append((label, label.mask))
    for frame, masked_labels in by_frame.items():
        objects = sorted(
            (item for item in masked_labels if item[0].class_name != IGNORE), key=lambda item: item[0].score or 0
        )
        regions = [mask for label, mask in masked_labels if label.class_name == IGNORE]
        layers = [MaskLayer(mask, True, label.depth, order) for order, (label, mask) in enumerate(objects)]
        masks, ignore_region = resolve_overlaps(layers, compute_union(regions) if regions else None)
        resolved_labels += [label._replace(mask=mask) for (label, _), mask in zip(objects, masks, strict=True)]
        resolved_labels += [Label(frame, IGNORE, None, mask=ignore_region)] if ignore_region else []
    return resolved_labels
