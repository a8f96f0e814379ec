"""Writes Ultralytics YOLO segmentation: per image, rows of a class and a polygon normalized to 0..1."""

import json
from collections.abc import Iterable
from dataclasses import replace

from maskloop.formats.writers.export_context import ExportContext, TrackIds, iterate_labeled_masks
from maskloop.labels import IGNORE, Clip
from maskloop.masks.contours import fill_contour, trace_contour

NAME = "YOLO segmentation"


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    class_indices = {name: index for index, name in enumerate(context.classes)}
    for clip in map(context.select_trainable_frames, map(context.convert_to_masks_only, clips)):
        if clip.frames:
            _write_clip(clip, class_indices, context)
    if not context.splits:
        return
    # Ultralytics requires both splits, so an empty split refers to the other one.
    split_lines = [
        f"{key}: images/{key if key in context.splits else next(iter(context.splits))}" for key in ("train", "val")
    ]
    names = [f"  {index}: {json.dumps(name, ensure_ascii=False)}" for name, index in class_indices.items()]
    context.write_lines("data.yaml", [*split_lines, "names:", *names])


def _write_clip(clip: Clip, class_indices: dict[str, int], context: ExportContext) -> None:
    # Ultralytics finds a label file by replacing the last directory named `images` in the image's path.
    directory = f"{clip.split}/{'images (sequence)' if clip.name == 'images' else clip.name}"
    context.count_unsupported("ignore regions", sum(label.class_name == IGNORE for label in clip.labels))
    context.count_unsupported("track ids, which only maskloop.json holds", len(clip.track_keys))
    written_labels = []
    for completed_count, (frame, labels) in enumerate(clip.labels_by_frame.items()):
        context.progress(f"Writing {clip.name}", completed_count, len(clip.frames))
        lines = []
        for label, mask in iterate_labeled_masks(label for label in labels if label.class_name != IGNORE):
            polygon = trace_contour(mask)
            written_labels.append(label._replace(mask=fill_contour(polygon, clip.height, clip.width)))
            context.count_unsupported("exact masks, whose parts a line now joins", written_labels[-1].mask != mask)
            # Ultralytics truncates coordinates, so a pixel center maps to that pixel despite rounding errors.
            points = ((polygon + 0.5) / (clip.width, clip.height)).ravel().tolist()
            lines.append(f"{class_indices[label.class_name]}" + " %.6f" * len(points) % tuple(points))
        context.write_lines(f"labels/{directory}/{frame:06d}.txt", lines)
    context.write_images(clip, f"images/{directory}")
    ids: TrackIds = {track: track[1] for track in clip.track_keys}
    context.record_sequence(replace(clip, labels=written_labels), [f"labels/{directory}"], ids)
