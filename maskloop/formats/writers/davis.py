"""Writes DAVIS, with the classes in a YouTube-VOS `meta.json`."""

import json
from collections.abc import Iterable
from typing import Any

from maskloop.formats.readers.davis import NAME as NAME
from maskloop.formats.readers.davis import VOID_INDEX
from maskloop.formats.writers.export_context import ExportContext
from maskloop.formats.writers.mots_text import index_masks_by_id
from maskloop.labels import IGNORE, Clip
from maskloop.masks.label_png import write_label_png

_MAX_OBJECTS = 253  # TrackEval's documentation defines 254 as void.
# The PASCAL VOC palette distributes an index's bits over red, green and blue, from their most significant bit.
_PALETTE = [
    sum((index >> 3 * bit + channel & 1) << 7 - bit for bit in range(3)) for index in range(256) for channel in range(3)
]


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    # SAM 2's loader treats void as an object.
    trainable_clips = map(context.select_trainable_frames, map(context.convert_to_masks_only, clips))
    videos = {clip.name: _write_clip(clip, context) for clip in trainable_clips if clip.frames}
    context.write_lines("meta.json", [json.dumps({"videos": videos}, indent=1)])
    for split, sequences in context.splits.items():
        context.write_lines(f"ImageSets/2017/{split}.txt", sequences)


def _write_clip(clip: Clip, context: ExportContext) -> dict[str, Any]:
    object_ids = context.assign_track_ids(clip, 1, _MAX_OBJECTS)
    ids, by_frame = object_ids | {(IGNORE, None): VOID_INDEX}, clip.labels_by_frame
    format_stem = f"{{:0{max(5, len(str(clip.frames[-1])))}d}}".format

    def write_frame(frame: int) -> None:
        path = context.prepare_path(f"Annotations/480p/{clip.name}/{format_stem(frame)}.png")
        write_label_png(path, index_masks_by_id(by_frame[frame], ids), clip.height, clip.width, bytes(_PALETTE))

    context.write_frames(clip, write_frame)
    # The DAVIS toolkit and SAM 2 only load .jpg files.
    context.write_images(clip, f"JPEGImages/480p/{clip.name}", format_stem, as_jpeg=True)
    context.record_sequence(clip, [f"Annotations/480p/{clip.name}"], object_ids)
    return {"objects": {str(index): {"category": name} for (name, _), index in object_ids.items()}}
