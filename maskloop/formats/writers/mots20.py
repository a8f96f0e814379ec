"""Writes MOTS20: masks as text, in the MOTChallenge directory layout."""

from collections.abc import Iterable

from maskloop.formats.writers.export_context import ExportContext
from maskloop.formats.writers.mot import write_seqmaps, write_sequence_images
from maskloop.formats.writers.mots_text import assign_mots_ids, format_mots_lines
from maskloop.labels import Clip

NAME = "MOTS20"


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    for source_clip in clips:
        ids, frame_numbers = assign_mots_ids(source_clip, context), write_sequence_images(source_clip, context)
        clip, path = context.convert_to_masks_only(source_clip), f"{source_clip.name}/gt/gt.txt"
        context.write_lines(path, format_mots_lines(clip, ids, frame_numbers))
        context.record_sequence(clip, [path], ids, frame_numbers)
        context.write_lines(
            f"{clip.name}/classes.txt", (f"{number} {name}" for name, number in context.classes.items())
        )
    write_seqmaps(context)
