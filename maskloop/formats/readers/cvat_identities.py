"""Resolves which of CVAT's tracks and shapes belong to one object.

CVAT's importer does not preserve track ids, and a mask cannot be part of a track, so users identify the object in an
attribute. CVAT also writes that attribute where no user has set it.
"""

from collections import Counter, defaultdict
from itertools import count
from typing import NamedTuple
from xml.etree.ElementTree import Element

from maskloop.formats.readers.object_attributes import IDENTITY_ATTRIBUTES, assign_identity_numbers


class CvatTrackCandidate(NamedTuple):
    """A CVAT track, or a single shape on an image."""

    element: Element
    track_id: int | None  # The id that CVAT assigned.
    shapes: list[tuple[int, Element]]  # Pairs of a frame and a visible shape.


def assign_track_numbers(
    candidates: list[CvatTrackCandidate], default_identities: set[tuple[str, str]]
) -> tuple[list[int | None], list[str]]:
    """Return each candidate's track number, and the identities that were rejected as naming several objects.

    `default_identities` are the declared attribute defaults, as pairs of a label and a value.
    """
    keys = [(candidate.element.get("label", ""), _find_identity(candidate.element)) for candidate in candidates]
    groups = defaultdict(list)
    for key, candidate in zip(keys, candidates, strict=True):
        if key[1]:
            groups[key].append(candidate)
    declared_labels = {label for label, _ in default_identities}
    rejected = {
        key
        for key, group in groups.items()
        if _are_several_objects(group, key in default_identities, key[1] == "0" and key[0] not in declared_labels)
    }
    numbers = assign_identity_numbers(key[1] for key in groups if key not in rejected)
    used_numbers = set(numbers.values())
    unused_numbers = count(max(used_numbers | {candidate.track_id or 0 for candidate in candidates}, default=0) + 1)

    def get_number(key: tuple[str, str], track_id: int | None) -> int | None:
        if key[1] and key not in rejected:
            return numbers[key[1]]
        return next(unused_numbers) if track_id in used_numbers else track_id

    track_numbers = [get_number(key, candidate.track_id) for key, candidate in zip(keys, candidates, strict=True)]
    return track_numbers, sorted({value for _, value in rejected})


def _find_identity(element: Element) -> str:
    """Return the first identity of a track or a shape, or "". -1 is the customary value for none."""
    values = (
        (attribute.text or "").strip()
        for attribute in element.iter("attribute")
        if attribute.get("name") in IDENTITY_ATTRIBUTES
    )
    return next((value for value in values if value not in ("", "-1")), "")


def _are_several_objects(group: list[CvatTrackCandidate], is_default: bool, may_be_default: bool) -> bool:
    """Return whether the candidates in `group`, which share a label and an identity, cannot all be one object.

    Single masks in one frame are parts of one object, unless their identity is a default. So are shapes that the user
    grouped in CVAT. Tracks that overlap in time are different objects, as are two boxes in one frame.
    """
    group_ids = {candidate.element.get("group_id", "0") for candidate in group}
    if len(group) == 1 or (len(group_ids) == 1 and group_ids != {"0"}):
        return False
    long_tracks = [candidate for candidate in group if len(candidate.shapes) > 1]
    if is_default and any(
        track_count > 1 for track_count in Counter(track.shapes[0][1].tag == "box" for track in long_tracks).values()
    ):
        return True
    occupied = [
        (frame, shape.tag == "box")
        for candidate in group
        for frame, shape in dict(candidate.shapes).items()
        if is_default or may_be_default or len(candidate.shapes) > 1 or shape.tag == "box"
    ]
    return len(set(occupied)) < len(occupied)
