"""Handles object identities, parts and attributes, for the formats in which the annotator defines them."""

import re
from collections.abc import Container, Iterable, Mapping
from itertools import count

from maskloop.formats.numeric_fields import parse_float_or_nan
from maskloop.labels import IGNORE, MAX_INT32, Label, LabelFile

IDENTITY_ATTRIBUTES = ("instance_id", "track_id")
# Annotation tools write these on every shape, so their default values carry no information.
_BUILT_IN_ATTRIBUTES = {"occluded", "truncated", "difficult", "rotation", "outside", "group_id"}
_MAX_UNSUPPORTED_KINDS = 50


def assign_identity_numbers(identities: Iterable[str]) -> dict[str, int]:
    """Return a distinct track number for each identity: its value, its numeric suffix, or an unused number."""
    numbers: dict[str, int] = {}
    text_identities = []
    for identity in dict.fromkeys(identities):
        value = parse_float_or_nan(identity) if re.fullmatch(r"\d+(\.0*)?", identity) else -1
        if 0 <= value <= MAX_INT32:
            numbers[identity] = int(value)
        else:
            text_identities.append(identity)
    used_numbers = set(numbers.values())
    for identity in text_identities:
        if (match := re.search(r"(?<!\d)\d{1,6}$", identity)) and int(match[0]) not in used_numbers:
            numbers[identity] = int(match[0])
            used_numbers.add(numbers[identity])
    unused_numbers = (number for number in count(1) if number not in used_numbers)
    return numbers | {identity: next(unused_numbers) for identity in text_identities if identity not in numbers}


def merge_object_parts(labels: list[Label]) -> list[Label]:
    """Merge an object's polygons and its box in one frame into one label, which is unreviewed if any part is."""
    merged: dict[object, Label] = {}
    for index, label in enumerate(labels):
        key = index if label.track is None or label.class_name == IGNORE else label[:3]
        if (existing := merged.get(key)) and not (existing.box and label.box and existing.box != label.box):
            mask = existing.mask | label.mask if existing.mask and label.mask else existing.mask or label.mask
            overrides_provenance = label.mask and (not existing.mask or label.provenance == "unreviewed")
            provenance = (label if overrides_provenance else existing).provenance
            merged[key] = existing._replace(box=existing.box or label.box, mask=mask, provenance=provenance)
        else:
            merged[index if existing else key] = label
    return list(merged.values())


def count_unsupported_item(file: LabelFile, kind: str) -> None:
    """Count one dropped item. `kind` may come from the file, so its length and its distinct values are bounded."""
    kind = repr(kind[:60])[1:-1]
    file.unread[kind if kind in file.unread or len(file.unread) < _MAX_UNSUPPORTED_KINDS else "of other kinds"] += 1


def count_unsupported_attributes(
    file: LabelFile, attributes: Mapping[str, object], supported_names: Container[str] = ()
) -> None:
    """Count the `attributes` that have a value and are not in `supported_names`."""
    for name, value in attributes.items():
        if name in supported_names or value in (None, "", [], {}):
            continue
        if name not in _BUILT_IN_ATTRIBUTES or value not in (0, "0", "false"):
            count_unsupported_item(file, f"attribute {name}")
