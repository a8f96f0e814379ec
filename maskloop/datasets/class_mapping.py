"""Renames the classes of a label file, and keeps its tracks distinct."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from maskloop.formats.readers.mots_text import IDS_PER_CLASS
from maskloop.labels import IGNORE, Label, LabelFile, normalize_name


def get_track_number(file: LabelFile, label: Label) -> int | None:
    """Return the label's track number within its class: the MOTS id 2007 is pedestrian 7."""
    if label.track is None or label.class_name == IGNORE:
        return None
    return label.track % IDS_PER_CLASS if file.ids_hold_class else label.track


def rename_classes(file: LabelFile, class_map: Mapping[str, str]) -> LabelFile:
    """Return `file` with its classes renamed by `class_map`. Labels of a class that maps to "" are dropped."""
    names = {normalize_name(source): target for source, target in class_map.items()}
    class_names = {label.class_name for label in file.labels}
    targets = {name: names[normalize_name(name)] for name in class_names if normalize_name(name) in names}
    if not targets:
        return file
    target_by_track = {
        (label.class_name, label.track): targets.get(label.class_name, label.class_name)
        for label in file.labels
        if label.track is not None
    }
    new_numbers = renumber_colliding_tracks(target_by_track)
    labels = [
        label._replace(class_name=target, track=new_numbers.get(label[1:3], label.track))
        for label in file.labels
        if (target := targets.get(label.class_name, label.class_name))
    ]
    return replace(file, labels=labels)


def renumber_colliding_tracks(targets: Mapping[tuple[str, int], str]) -> dict[tuple[str, int | None], int]:
    """Return new numbers for the tracks that renaming would merge with another track.

    `targets` maps each track's `(class_name, number)` to its new class name.
    """
    unused_numbers, used_keys = count(max((number for _, number in targets), default=0) + 1), set()
    numbers: dict[tuple[str, int | None], int] = {}
    for name, number in sorted(
        targets, key=lambda track: (normalize_name(track[0]) != normalize_name(targets[track]), track)
    ):
        target = normalize_name(targets[name, number])
        if (target, number) in used_keys and normalize_name(name) != target:
            numbers[name, number] = next(unused_numbers)
        used_keys.add((target, number))
    return numbers
