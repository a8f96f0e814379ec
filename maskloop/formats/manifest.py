"""Reads and writes `maskloop.json`, which stores the labeled frames and the provenance that a format cannot."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from maskloop.errors import InputError
from maskloop.formats.provenance import decode_provenance, encode_provenance
from maskloop.formats.text_io import read_text
from maskloop.labels import IGNORE, Clip, Label, LabelFile, assign_missing_track_numbers
from maskloop.masks.mask import Mask

if TYPE_CHECKING:
    from maskloop.formats.manifest_schema import Manifest, SequenceEntry

MANIFEST_NAME = "maskloop.json"
_VERSION = 1
_SEARCH_LEVELS = 3  # The deepest paths in an export are `labels/SPLIT/SEQ` and `JPEGImages/480p/SEQ`.
_OBJECT_COLUMNS = ["frame", "id", "origin", "review", "mask_crc32"]


def serialize_sequence(
    clip: Clip,
    label_paths: Sequence[str],
    image_path: str | None,
    ids: Mapping[tuple[str, int | None], int],
    frame_numbers: Mapping[int, int] | None,
    class_by_id: Mapping[int, str],
) -> str:
    """Return the manifest entry of `clip` as JSON.

    `ids` are the exported ids by class and track, and are empty for a format that stores provenance itself.
    `frame_numbers` maps the clip's frames to the exported frame numbers, or is None if they are equal.
    """
    numbers = frame_numbers or {frame: frame for frame in clip.frames}
    objects = [
        [
            numbers[label.frame],
            ids[label[1:3]],
            *encode_provenance(label.provenance).values(),
            label.mask and _compute_checksum(label.mask),
        ]
        for label in clip.labels
        if label.provenance and label[1:3] in ids
    ]
    entry = {
        "name": clip.name,
        "label_paths": label_paths,
        "image_path": image_path,
        "frames": list(numbers.values()),
        "source_frames": list(numbers),
        "class_by_id": class_by_id,
        "objects": objects,
    }
    return json.dumps(entry, separators=(",", ":"))


def serialize_manifest(entries: Iterable[str]) -> Iterator[str]:
    """Yield the lines of the manifest, given the `entries` that `serialize_sequence` returned."""
    yield f'{{"version":{_VERSION},"object_columns":{json.dumps(_OBJECT_COLUMNS)},"sequences":['
    yield from (f",{entry}" if index else entry for index, entry in enumerate(entries))
    yield "]}"


def find_sequence_entry(label_path: Path, names: Sequence[str] = ()) -> "SequenceEntry | None":
    """Return the entry for an export's labels or image directory. `names` select one of a file's several sequences."""
    label_path = label_path.absolute()
    for root in label_path.parents[:_SEARCH_LEVELS]:
        if (path := root / MANIFEST_NAME).is_file():
            entries = _load_manifest(path, path.stat().st_mtime_ns).entries_by_path
            candidates = entries.get(label_path.relative_to(root).as_posix(), {})
            keys = list(candidates) if len(candidates) == 1 else names
            return next((candidates[key] for key in keys if key in candidates), None)
    return None


def apply_sequence_entry(file: LabelFile, entry: "SequenceEntry") -> None:
    """Restore frames, classes and provenance. A mask that was changed after the export gets no provenance."""
    frames = set(entry.frames)
    if frames.issuperset(file.frames or ()) and all(label.frame in frames for label in file.labels):
        source_by_frame = dict(zip(entry.frames, entry.source_frames, strict=True))
        file.frames = file.frames or entry.frames
        file.source_frames = [source_by_frame[frame] for frame in file.frames]
    records = {(row[0], row[4]): row[1:4] for row in entry.objects}

    has_track_ids = file.format != "YOLO"

    def restore_label(label: Label) -> Label:
        if label.class_name == IGNORE:
            return label
        if label.track in entry.class_by_id:
            label = label._replace(class_name=entry.class_by_id[label.track])
        if label.mask and (record := records.get((label.frame, _compute_checksum(label.mask)))):
            track, origin, review = record
            return label._replace(
                track=label.track if has_track_ids else track, provenance=decode_provenance(origin, review)
            )
        return label if has_track_ids else label._replace(track=None)

    if records or entry.class_by_id:
        file.labels = assign_missing_track_numbers(list(map(restore_label, file.labels)))


def _compute_checksum(mask: Mask) -> int:
    return zlib.crc32(mask.rle.encode())


@lru_cache(maxsize=1)
def _load_manifest(path: Path, modified_ns: int) -> "Manifest":
    """Parse and validate the manifest at `path`. `modified_ns` only serves as part of the cache key."""
    from pydantic import ValidationError  # Slow to import, and most label files have no manifest.

    from maskloop.formats.manifest_schema import Manifest

    try:
        return Manifest.model_validate_json(read_text(path))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"]))
        raise InputError(f"{path.name} is damaged or from a newer version: {location} {first_error['msg']}") from error
