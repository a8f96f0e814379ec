"""Reads one directory of binary PNGs per object, as in SA-V and SAM 2's output: `clip/000/00004.png`."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from maskloop.formats.directory_names import MEDIA_DIRECTORY_NAMES
from maskloop.formats.readers.davis import DEFAULT_CLASS_NAME, read_object_classes
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.readers.object_attributes import assign_identity_numbers
from maskloop.formats.readers.png_directory import decode_pngs, register_image_frames
from maskloop.formats.readers.png_encodings import get_decoder
from maskloop.labels import Label, LabelFile
from maskloop.media.image_io import is_system_file, open_image

NAME = "PNGs by object"
_OBJECT_NAME_PATTERN = re.compile(r"(?:obj|object|instance|track|id)[-_ ]?\d+", re.IGNORECASE)


def matches_format(probe: FileProbe) -> bool:
    if not probe.path.is_dir() or not (object_probes := list_object_directories(probe.path)):
        return False
    if probe.options.label_format == "per-object-png":
        return True
    return not probe.mask_names and are_binary_mask_directories(object_probes) and have_object_names(object_probes)


def list_sources(probe: FileProbe) -> list[LabelSource]:
    return [LabelSource(probe.path, NAME, partial(_read_sequence, probe.path))]


def list_object_directories(directory: Path) -> list[FileProbe]:
    subdirectories = (
        FileProbe(path) for path in sorted(directory.iterdir()) if path.is_dir() and not is_system_file(path.name)
    )
    return [
        probe for probe in subdirectories if probe.png_mode and probe.path.name.lower() not in MEDIA_DIRECTORY_NAMES
    ]


def are_binary_mask_directories(object_probes: Sequence[FileProbe]) -> bool:
    """Return whether the first and the middle image of each directory have one size, and at most one object."""
    sizes = set()
    for probe in object_probes:
        for name in {probe.mask_names[0], probe.mask_names[len(probe.mask_names) // 2]}:
            with open_image(probe.path / name) as image:
                sizes.add(image.size)
                if image.mode not in ("1", "L", "P", "RGB", "RGBA") or image.getcolors(2) is None:
                    return False
    return len(sizes) == 1


def have_object_names(object_probes: Sequence[FileProbe]) -> bool:
    """Return whether the directories are named like `object_1`, or with three digits as in SA-V."""
    if all(_OBJECT_NAME_PATTERN.fullmatch(probe.path.name) for probe in object_probes):
        return True
    has_same_frames = all(probe.mask_names == object_probes[0].mask_names for probe in object_probes)
    are_numbered = all(re.fullmatch(r"\d{3}", probe.path.name) for probe in object_probes)
    return are_numbered and (object_probes[0].path.name == "000" or has_same_frames)


def _read_sequence(directory: Path) -> LabelFile:
    object_probes, classes = list_object_directories(directory), read_object_classes(directory)
    file = LabelFile(directory.name, NAME, layered=True)
    images = register_image_frames(file, {name for probe in object_probes for name in probe.mask_names})
    frame_by_name = {name: frame for frame, name in images.items()}
    tracks = assign_identity_numbers(probe.path.name for probe in object_probes)
    for probe in object_probes:
        track, object_images = tracks[probe.path.name], {frame_by_name[name]: name for name in probe.mask_names}
        for frame, _, mask in decode_pngs(file, probe.path, object_images, get_decoder("binary")):
            file.labels.append(Label(frame, classes.get(str(track), DEFAULT_CLASS_NAME), track, mask=mask))
    file.labels.sort(key=lambda label: label.frame)
    file.classes = dict(enumerate(sorted({label.class_name for label in file.labels}), start=1))
    return file
