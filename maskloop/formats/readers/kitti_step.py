"""Reads KITTI-STEP panoptic maps, in which red is the class and green x 256 + blue is the instance."""

from maskloop.formats.readers.png_encodings import STEP_CLASSES, STEP_VOID
from maskloop.labels import IGNORE, Label, LabelFile
from maskloop.masks.mask import Mask

NAME = "KITTI-STEP"


def add_labels(file: LabelFile, objects: list[tuple[int, int, Mask]]) -> None:
    """Append a label to `file` for each `(frame, 0xRRGGBB, mask)`. Instance 0 of a tracked class is a crowd."""
    file.format = NAME
    for frame, color, mask in objects:
        class_number, instance = divmod(color, 1 << 16)
        if class_number == STEP_VOID or (class_number in STEP_CLASSES and not instance):
            file.labels.append(Label(frame, IGNORE, None, mask=mask))
        elif instance:
            class_name = STEP_CLASSES.get(class_number, f"STEP class {class_number}")
            file.labels.append(Label(frame, class_name, instance, mask=mask))
        else:
            file.unread["region of a class without instances"] += 1
    file.classes = dict(enumerate(sorted({label.class_name for label in file.labels} - {IGNORE}), start=1))
