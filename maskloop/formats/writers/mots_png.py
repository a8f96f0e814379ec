"""Writes MOTS masks as 16-bit PNGs, in CVAT's layout."""

from collections.abc import Iterable

from maskloop.formats.readers.mots_png import NAME as NAME
from maskloop.formats.readers.mots_text import IDS_PER_CLASS, IGNORE_ID
from maskloop.formats.sidecars import format_class_lines
from maskloop.formats.writers.cvat import check_class_names
from maskloop.formats.writers.export_context import ExportContext, TrackIds
from maskloop.formats.writers.mots_text import index_masks_by_id
from maskloop.labels import IGNORE, Clip
from maskloop.masks.label_png import write_label_png


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    check_class_names(context.classes)
    for clip in map(context.convert_to_masks_only, clips):
        # CVAT identifies tracks without their class, so instance numbers are unique across classes.
        instances = context.assign_track_ids(clip, 0, IDS_PER_CLASS - 1)
        ids = {track: context.classes[track[0]] * IDS_PER_CLASS + number for track, number in instances.items()}
        write_pngs(clip, ids | {(IGNORE, None): IGNORE_ID}, context, f"{clip.name}/instances")
        context.write_lines(f"{clip.name}/instances/labels.txt", format_class_lines(context.classes))
        context.write_images(clip, f"{clip.name}/images")
        context.record_sequence(clip, [f"{clip.name}/instances"], ids)


def write_pngs(clip: Clip, ids: TrackIds, context: ExportContext, directory: str) -> None:
    target, by_frame = context.prepare_path(f"{directory}/image").parent, clip.labels_by_frame

    def write_frame(frame: int) -> None:
        write_label_png(target / f"{frame:06d}.png", index_masks_by_id(by_frame[frame], ids), clip.height, clip.width)

    context.write_frames(clip, write_frame)
