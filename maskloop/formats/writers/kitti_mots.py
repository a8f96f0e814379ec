"""Writes a KITTI MOTS dataset: images, 16-bit PNGs, text files and seqmaps."""

import json
from collections.abc import Iterable

from maskloop.formats.sidecars import format_class_lines, pad_seqmap_for_trackeval
from maskloop.formats.writers.export_context import ExportContext
from maskloop.formats.writers.mots_png import write_pngs
from maskloop.formats.writers.mots_text import assign_mots_ids, format_mots_lines
from maskloop.labels import Clip

NAME = "KITTI MOTS"


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    for source_clip in clips:
        ids = assign_mots_ids(source_clip, context)  # Uses all tracks, so that the ids match the editor's.
        clip = context.convert_to_masks_only(source_clip)
        write_pngs(clip, ids, context, f"instances/{clip.name}")
        context.write_lines(f"instances_txt/{clip.name}.txt", format_mots_lines(clip, ids))
        context.write_images(clip, f"images/{clip.name}")
        context.record_sequence(clip, [f"instances_txt/{clip.name}.txt", f"instances/{clip.name}"], ids)
    for split, sequences in context.splits.items():
        lines = [f"{name} empty {frames[0]:06d} {frames[-1]:06d}" for name, frames in sequences.items()]
        context.write_lines(f"{split}.seqmap", lines)
        context.write_lines(f"evaluate_mots.seqmap.{split}", pad_seqmap_for_trackeval(lines))
    context.write_lines("classes.txt", (f"{number} {name}" for name, number in context.classes.items()))
    # Without this file, Datumaro shifts the class numbers.
    context.write_lines("dataset_meta.json", [json.dumps({"labels": format_class_lines(context.classes)})])
