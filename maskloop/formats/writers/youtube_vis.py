"""Writes YouTube-VIS."""

from collections import defaultdict
from collections.abc import Iterable

from maskloop.formats.readers.youtube_vis import NAME as NAME
from maskloop.formats.writers import coco_json
from maskloop.formats.writers.coco_json import encode_json
from maskloop.formats.writers.export_context import ExportContext, TrackIds, iterate_labeled_masks
from maskloop.labels import Clip
from maskloop.masks.mask import Mask


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    splits: dict[str, dict[str, list[str]]] = {}
    trainable_clips = map(context.select_trainable_frames, map(context.convert_to_masks_only, clips))
    for clip in (coco_json.add_crowd_labels(clip, context) for clip in trainable_clips if clip.frames):
        ids: TrackIds = {track: track[1] for track in clip.track_keys}
        videos, annotations = splits.setdefault(clip.split, {"videos": [], "annotations": []}).values()
        file_names = [
            f"{clip.name}/{name}"
            for name in context.write_images(clip, f"{clip.split}/JPEGImages/{clip.name}").values()
        ]
        context.record_sequence(clip, [f"{clip.split}/instances.json"], ids)
        size = {"height": clip.height, "width": clip.width, "length": len(file_names)}
        videos.append(encode_json({"id": len(videos) + 1, "file_names": file_names} | size))
        tracks: dict[tuple[str, int | None, bool], dict[int, Mask]] = defaultdict(dict)
        for label, mask in iterate_labeled_masks(clip.labels):
            tracks[label.class_name, label.track, label.switched_off][label.frame] = mask
        for completed_count, ((name, number, is_crowd), by_frame) in enumerate(tracks.items()):
            context.progress(f"Writing {clip.name}", completed_count, len(tracks))
            masks = [by_frame.get(frame) for frame in clip.frames]
            track = {"id": len(annotations) + 1, "video_id": len(videos), "track_id": number}
            per_frame_fields = {
                # TrackEval reads ground-truth runs only as an uncompressed list.
                "segmentations": [mask and mask.to_coco() | {"counts": mask.decode_runs().tolist()} for mask in masks],
                "bboxes": [mask and coco_json.convert_to_coco_bbox(mask.bounds()) for mask in masks],
                "areas": [mask and mask.area for mask in masks],
            }
            annotations.append(
                encode_json(
                    size | track | {"category_id": context.classes[name], "iscrowd": int(is_crowd)} | per_frame_fields
                )
            )
    for split, entries_by_key in splits.items():
        coco_json.write_document(context, f"{split}/instances.json", **entries_by_key)
