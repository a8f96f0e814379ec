"""Writes MOTChallenge boxes, and the directory layout that MOTS20 shares."""

from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

from maskloop.boxes import Box
from maskloop.formats.numeric_fields import format_decimal
from maskloop.formats.readers.mot import MOT17_CLASSES
from maskloop.formats.readers.mot import NAME as NAME
from maskloop.formats.writers.export_context import ExportContext
from maskloop.formats.writers.ignore_regions import collect_ignored_boxes
from maskloop.labels import IGNORE, Clip, normalize_name
from maskloop.media.image_io import open_image

# TrackEval discards a result that matches a box of this class, but not one that only has the flag 0.
_DISTRACTOR_CLASS = 8
# TrackEval scores class 1, fails on numbers above 13, and takes 2, 7, 8 and 12 (in MOT20 also 6) as distractors.
_REUSABLE_NUMBERS = (1, 4, 5, 3, 9, 10, 11, 13, 6)


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    names = _assign_class_numbers(context.classes)
    class_numbers = {name: number for number, name in names.items()}
    for clip in clips:
        ids, frame_numbers = context.assign_track_ids(clip, min_id=1), write_sequence_images(clip, context)
        first_unused_id = max(ids.values(), default=0) + 1
        rows: dict[str, list[str]] = {"gt": [], "det": []}
        for frame, labels in clip.labels_by_frame.items():
            for label in (label for label in labels if label.class_name != IGNORE and not label.switched_off):
                track = ids.get((label.class_name, label.track), -1)
                flag = label.score if track < 0 and label.score is not None else 1
                row = _format_row(
                    frame_numbers[frame], track, label.effective_box, flag, class_numbers[label.class_name]
                )
                rows["det" if track < 0 else "gt"].append(row)
            for track, box in enumerate(collect_ignored_boxes(labels), start=first_unused_id):
                rows["gt"].append(_format_row(frame_numbers[frame], track, box, 0, _DISTRACTOR_CLASS))
        kinds = ("gt", "det") if rows["det"] else ("gt",)
        for kind in kinds:
            context.write_lines(f"{clip.name}/{kind}/{kind}.txt", rows[kind])
            context.write_lines(f"{clip.name}/{kind}/labels.txt", names.values())
        context.count_unsupported_masks(clip)
        context.count_unsupported(
            "tracks within TrackEval's 13 class numbers (it reads them with DO_PREPROC False)",
            sum(class_numbers[name] not in MOT17_CLASSES for name, _ in clip.track_keys),
        )
        context.record_sequence(clip, [f"{clip.name}/{kind}/{kind}.txt" for kind in kinds], ids, frame_numbers)
    write_seqmaps(context)


def _assign_class_numbers(classes: Iterable[str]) -> dict[int, str]:
    """Return class names by consecutive number. A class that MOT17 lacks takes the number of one that is unused."""
    unassigned_classes = {normalize_name(name): name for name in classes}
    available_numbers = [number for number in _REUSABLE_NUMBERS if MOT17_CLASSES[number] not in unassigned_classes]
    names = {number: unassigned_classes.pop(name, name) for number, name in MOT17_CLASSES.items()}
    return names | dict(zip(chain(available_numbers, count(len(names) + 1)), unassigned_classes.values(), strict=False))


def _format_row(frame: int, track: int, box: Box, flag: float, class_number: int) -> str:
    return ",".join(
        map(format_decimal, (frame, track, box.x0 + 1, box.y0 + 1, box.width, box.height, flag, class_number, 1))
    )


def write_sequence_images(clip: Clip, context: ExportContext) -> dict[int, int]:
    """Write `img1` and `seqinfo.ini`, and return the exported number of each frame."""
    frame_numbers = context.renumber_frames(clip, first_number=1)
    file_names = context.write_images(clip, f"{clip.name}/img1", lambda frame: f"{frame_numbers[frame]:06d}")
    suffixes = {Path(name).suffix for name in file_names.values()}
    # `imExt` allows only one suffix, so mixed images are converted to PNG.
    for path in (context.root / clip.name / "img1").glob("*.jpg") if len(suffixes) > 1 else ():
        with open_image(path) as image:
            image.save(path.with_suffix(".png"), compress_level=1)
        path.unlink()
    seqinfo = {
        "name": clip.name.replace("%", "%%"),  # configparser treats a single % as interpolation.
        "imDir": "img1",
        "frameRate": max(1, round(clip.frame_rate or 30)),
        "seqLength": len(clip.frames),
        "imWidth": clip.width,
        "imHeight": clip.height,
        "imExt": ".png" if len(suffixes) > 1 else suffixes.pop(),
    }
    context.write_lines(
        f"{clip.name}/seqinfo.ini", ["[Sequence]", *(f"{key}={value}" for key, value in seqinfo.items())]
    )
    return frame_numbers


def write_seqmaps(context: ExportContext) -> None:
    for split, sequences in context.splits.items():
        context.write_lines(f"seqmaps/{split}.txt", ["name", *sequences])
