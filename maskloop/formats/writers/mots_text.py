"""Assigns the ids and formats the text rows that KITTI MOTS and MOTS20 share."""

from collections.abc import Iterator

from maskloop.errors import InputError
from maskloop.formats.readers.mots_text import IDS_PER_CLASS, IGNORE_ID, assign_object_ids, format_mots_row
from maskloop.formats.writers.export_context import ExportContext, TrackIdChange, TrackIds, iterate_labeled_masks
from maskloop.labels import IGNORE, Clip, Label
from maskloop.masks.mask import Mask


def assign_mots_ids(clip: Clip, context: ExportContext) -> TrackIds:
    ids: TrackIds = {(IGNORE, None): IGNORE_ID}
    for name, class_number in context.classes.items():
        instances = [number for class_name, number in clip.track_keys if class_name == name]
        if len(instances) > IDS_PER_CLASS:
            raise InputError(
                f"{context.format} holds {IDS_PER_CLASS} tracks of a class in a sequence, "
                f"and {clip.name} has {len(instances)} of {name}"
            )
        for number, object_id in assign_object_ids(class_number, instances).items():
            ids[name, number] = object_id
            if number >= IDS_PER_CLASS:
                context.renumbered_tracks.append(TrackIdChange(clip.name, name, number, object_id))
    return ids


def index_masks_by_id(labels: list[Label], ids: TrackIds) -> dict[int, Mask]:
    return {ids[label.class_name, label.track]: mask for label, mask in iterate_labeled_masks(labels)}


def format_mots_lines(clip: Clip, ids: TrackIds, frame_numbers: dict[int, int] | None = None) -> Iterator[str]:
    for frame, labels in clip.labels_by_frame.items():
        for object_id, mask in sorted(index_masks_by_id(labels, ids).items()):
            yield format_mots_row(frame_numbers[frame] if frame_numbers else frame, object_id, mask)[:-1]
