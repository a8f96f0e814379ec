"""Writes COCO instances, with videos and track ids."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from maskloop.formats.provenance import encode_provenance
from maskloop.formats.readers.coco import NAME as NAME
from maskloop.formats.writers import coco_json
from maskloop.formats.writers.coco_json import encode_json
from maskloop.formats.writers.export_context import ExportContext
from maskloop.formats.writers.ignore_regions import convert_to_ignore_regions
from maskloop.labels import IGNORE, Clip, Label, Split


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    """Write one file per split. Box-only sequences get a separate file, since mask trainers require masks."""
    documents: dict[tuple[bool, Split], dict[str, list[str]]] = defaultdict(
        lambda: {"videos": [], "images": [], "annotations": []}
    )
    written_clips: list[tuple[bool, Clip]] = []
    for clip in clips:
        objects = [label for label in clip.labels if label.class_name != IGNORE]
        is_box_only = bool(objects) and not any(label.mask for label in objects)
        clip = (
            convert_to_ignore_regions(clip, lambda label: label.switched_off)
            if is_box_only
            else context.convert_to_masks_only(clip)
        )
        if (clip := context.select_trainable_frames(clip)).frames:
            _append_clip(coco_json.add_crowd_labels(clip, context), context, **documents[is_box_only, clip.split])
            written_clips.append((is_box_only, replace(clip, labels=[])))
    is_mixed = len({is_box_only for is_box_only, _ in documents}) > 1

    def get_path(is_box_only: bool, split: Split) -> str:
        return f"annotations/{'boxes' if is_box_only and is_mixed else 'instances'}_{split}.json"

    for is_box_only, clip in written_clips:
        context.record_sequence(clip, [get_path(is_box_only, clip.split)])
    for key, entries_by_key in documents.items():
        coco_json.write_document(context, get_path(*key), **entries_by_key)


def _append_clip(
    clip: Clip, context: ExportContext, videos: list[str], images: list[str], annotations: list[str]
) -> None:
    size, ids = {"height": clip.height, "width": clip.width}, context.assign_track_ids(clip)
    videos.append(encode_json({"id": len(videos) + 1, "name": clip.name} | size))
    file_names = context.write_images(clip, f"images/{clip.split}/{clip.name}")
    for position, (frame, labels) in enumerate(clip.labels_by_frame.items()):
        image = {"id": len(images) + 1, "file_name": f"{clip.name}/{file_names[frame]}"} | size
        images.append(encode_json(image | {"video_id": len(videos), "frame_id": position}))
        for label in labels:
            entry: dict[str, Any] = {"id": len(annotations) + 1, "image_id": len(images), "video_id": len(videos)}
            entry |= {"category_id": context.classes[label.class_name]} | _encode_geometry(label)
            if label.track is not None:
                track = ids[label.class_name, label.track]
                entry |= {"track_id": track, "attributes": {"track_id": track} | encode_provenance(label.provenance)}
            elif label.score is not None:
                entry["score"] = label.score
            annotations.append(encode_json(entry))


def _encode_geometry(label: Label) -> dict[str, Any]:
    if label.mask is None:
        return {
            "bbox": coco_json.convert_to_coco_bbox(label.effective_box),
            "area": label.effective_box.area,
            "iscrowd": 0,
            "segmentation": [],
        }
    return {
        "bbox": coco_json.convert_to_coco_bbox(label.mask.bounds()),
        "area": label.mask.area,
        "iscrowd": int(label.switched_off),
        "segmentation": label.mask.to_coco(),
    }
