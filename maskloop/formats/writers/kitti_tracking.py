"""Writes KITTI tracking boxes."""

from collections.abc import Iterable, Iterator

from maskloop.formats.numeric_fields import format_decimal
from maskloop.formats.readers.kitti_tracking import NAME as NAME
from maskloop.formats.sidecars import pad_seqmap_for_trackeval
from maskloop.formats.writers.export_context import ExportContext, TrackIds
from maskloop.formats.writers.ignore_regions import collect_ignored_boxes, is_detection
from maskloop.labels import Clip, Label

_NO_3D_BOX = "-1 -1 -1 -1000 -1000 -1000 -10"
# TrackEval fails on any other type.
_OBJECT_TYPES = ("Car", "Van", "Truck", "Pedestrian", "Person", "Cyclist", "Tram", "Misc")


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    for clip in clips:
        ids, path = context.assign_track_ids(clip), f"label_02/{clip.name}.txt"
        context.write_lines(path, _format_rows(clip, ids))
        if detections := [label for label in clip.labels if is_detection(label) and not label.switched_off]:
            context.write_lines(f"det/{clip.name}.txt", (_format_object(label, -1) for label in detections))
        context.write_images(clip, f"image_02/{clip.name}")
        context.count_unsupported_masks(clip)
        class_by_id = {track_id: name for (name, _), track_id in ids.items() if name.capitalize() not in _OBJECT_TYPES}
        context.count_unsupported(
            "tracks' class names, which became Misc and which only maskloop.json holds", len(class_by_id)
        )
        context.record_sequence(clip, [path], ids, class_by_id=class_by_id)
    for split, sequences in context.splits.items():
        lines = [f"{name} empty 000000 {frames[-1] + 1:06d}" for name, frames in sequences.items()]
        context.write_lines(
            f"evaluate_tracking.seqmap.{'training' if split == 'train' else split}", pad_seqmap_for_trackeval(lines)
        )


def _format_rows(clip: Clip, ids: TrackIds) -> Iterator[str]:
    for frame, labels in clip.labels_by_frame.items():
        for label in labels:
            if (track_id := ids.get((label.class_name, label.track))) is not None and not label.switched_off:
                yield _format_object(label, track_id)
        for box in collect_ignored_boxes(labels):
            yield f"{frame} -1 DontCare -1 -1 -10 {' '.join(map(format_decimal, box))} {_NO_3D_BOX}"


def _format_object(label: Label, track_id: int) -> str:
    object_type = name if (name := label.class_name.capitalize()) in _OBJECT_TYPES else "Misc"
    score = f" {format_decimal(label.score)}" if label.track is None and label.score is not None else ""
    box = " ".join(map(format_decimal, label.effective_box))
    return f"{label.frame} {track_id} {object_type} -1 -1 -10 {box} {_NO_3D_BOX}{score}"
