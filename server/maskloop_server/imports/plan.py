"""Validation of label files against a sequence's frames and a project's classes. Nothing is stored here."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from maskloop.boxes import Box
from maskloop.datasets.class_mapping import get_track_number, renumber_colliding_tracks
from maskloop.datasets.frame_alignment import build_frame_mapping
from maskloop.errors import InputError
from maskloop.labels import IGNORE, Label, LabelFile, Provenance
from maskloop.masks.mask import Mask, are_disjoint
from maskloop_server.imports.class_mapping import SKIPPED_CLASS, ImportClassMapping, get_source_class_name
from maskloop_server.imports.frames import FrameLayout


@dataclass(slots=True)
class PlannedShape:
    """One object or ignore region in one frame, with a box in pixels, a mask or both."""

    location: str  # This is the file and line that define it.
    box: Box | None = None
    mask: Mask | None = None
    provenance: Provenance = "manual"  # It describes the mask, not the box.
    depth: int = 0

    @property
    def bounds(self) -> Box:
        return self.box or Box(*self.mask.bounds() if self.mask else (0, 0, 0, 0))

    @property
    def is_protected(self) -> bool:
        return self.mask is not None and self.provenance != "unreviewed"


@dataclass
class ImportPlan:
    """The validated labels of one sequence. `classes` holds the project's class numbers by name."""

    frame_layout: FrameLayout
    classes: Mapping[str, int]
    proposals: bool = False  # If set, every mask is unreviewed, whatever its file states.

    # The outer key is (class number, track number), and the inner key is the frame.
    tracks: dict[tuple[int, int], dict[int, PlannedShape]] = field(default_factory=lambda: defaultdict(dict))
    # The keys are frame numbers.
    ignore_regions: dict[int, list[PlannedShape]] = field(default_factory=lambda: defaultdict(list))
    # Each is (class number, frame, box, score).
    detections: list[tuple[int, int, Box, float | None]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    labeled_frames: set[int] = field(default_factory=set)

    def add_label_file(self, file: LabelFile, class_mapping: ImportClassMapping) -> None:
        self.labeled_frames |= self._find_labeled_frames(file)
        labels, skipped_count = self.frame_layout.align_label_file(file)
        self.skipped += file.unread + Counter({"in frames that were left out": skipped_count})
        self._check_boxes_overlap_image(file, labels)
        depths = _compute_depths(labels) if file.layered else {}
        resolved_labels = [
            (label, get_track_number(file, label), class_mapping.get_target(get_source_class_name(label)))
            for label in labels
        ]
        new_numbers = renumber_colliding_tracks(
            {
                (label.class_name, number): target
                for label, number, target in resolved_labels
                if number is not None and target not in (IGNORE, SKIPPED_CLASS)
            }
        )
        self.notes += [
            f"{name} {old_number} became track {new_number}, as its number was taken"
            for (name, old_number), new_number in new_numbers.items()
        ]
        for index, (label, number, target) in enumerate(resolved_labels):
            location = file.describe_location(label)
            try:
                self._add_label(
                    label, new_numbers.get((label.class_name, number), number), target, depths.get(index, 0), location
                )
            except InputError as error:
                raise InputError(f"{location}: {error}") from error

    def _check_boxes_overlap_image(self, file: LabelFile, labels: list[Label]) -> None:
        """Raise `InputError` if most boxes lie outside the image, which means that they are for another frame size."""
        boxes = [label for label in labels if label.box and not label.mask and label.class_name != IGNORE]
        height, width = self.frame_layout.height, self.frame_layout.width
        outside_labels = [
            label
            for label in boxes
            if label.effective_box.area > 0 and not label.effective_box.clip(height, width).area
        ]
        if 2 * len(outside_labels) > len(boxes):
            raise InputError(
                f"{file.describe_location(outside_labels[0])}: {len(outside_labels)} of the {len(boxes)} boxes, "
                f"such as this one, lie wholly outside the {width}x{height} image"
            )

    def count_skipped_label(self, reason: str) -> None:
        self.skipped[reason] += 1

    def _add_label(self, label: Label, number: int | None, target: str, depth: int, location: str) -> None:
        if target == SKIPPED_CLASS:
            return self.count_skipped_label(get_source_class_name(label))
        if target == IGNORE or (label.mask and number is None):
            return self.ignore_regions[label.frame].append(PlannedShape(location, label.box, label.mask))
        box = label.box if label.box and self._is_usable(label.box, label) else None
        if label.box and not box and not label.mask:  # A tracker's box can drift out of the image.
            return self.count_skipped_label("box outside the image")
        if number is None:
            self.detections += [(self.classes[target], label.frame, box, label.score)] if box else []
            return
        if not (box or label.mask):
            return
        shape = self.tracks[self.classes[target], number].setdefault(label.frame, PlannedShape(location))
        if box and shape.box not in (None, box):
            raise InputError(f"track {number} already has another box in this frame ({shape.location})")
        if label.mask and shape.mask not in (None, label.mask):
            raise InputError(f"track {number} already has another mask in this frame ({shape.location})")
        shape.box = box or shape.box
        if label.mask:
            shape.mask, shape.depth, shape.location = label.mask, depth, location
            shape.provenance = "unreviewed" if self.proposals else label.provenance or "manual"

    def _find_labeled_frames(self, file: LabelFile) -> set[int]:
        """Return the frames that `file` lists, or all frames if it lists none."""
        if not file.frames:
            return set(self.frame_layout.frames)
        return set(self.frame_layout.frames).intersection(
            map(build_frame_mapping(file, *self.frame_layout.get_source_numbering(file)), file.frames)
        )

    def _is_usable(self, box: Box, label: Label) -> bool:
        if box.clip(self.frame_layout.height, self.frame_layout.width).area > 0:
            return True
        if label.mask:  # The shape gets its mask's bounding box instead.
            return False
        corners = f"({box.x0:g}, {box.y0:g}) to ({box.x1:g}, {box.y1:g})"
        if box.width <= 0 or box.height <= 0:
            raise InputError(f"the box from {corners} has no area")
        return False


def _compute_depths(labels: list[Label]) -> dict[int, int]:
    """Return depths, by index into `labels`, that reproduce the file's z-order of overlapping masks."""
    layers_by_frame = defaultdict(list)
    for index, label in enumerate(labels):
        if label.mask and label.class_name != IGNORE:
            layers_by_frame[label.frame].append((label.depth, label.score or 0, index, label.mask))
    depths: dict[int, int] = {}
    for layers in layers_by_frame.values():
        if not are_disjoint([mask for *_, mask in layers]):
            # The largest depth is 0, so a mask that a user draws later lies on top.
            depths |= {index: depth for depth, (_, _, index, _) in enumerate(sorted(layers), start=1 - len(layers))}
    return depths
