"""Writes CVAT XML. Masks become pixel-exact polygons, because CVAT reduces a mask track to its first frame."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count
from xml.sax.saxutils import escape, quoteattr

from maskloop.errors import InputError
from maskloop.formats.numeric_fields import format_decimal
from maskloop.formats.provenance import encode_provenance
from maskloop.formats.readers.cvat import IDENTITY_ATTRIBUTE
from maskloop.formats.readers.cvat import NAME as NAME
from maskloop.formats.writers.export_context import ExportContext
from maskloop.formats.writers.ignore_regions import convert_to_ignore_regions, is_detection, is_missing_usable_mask
from maskloop.labels import IGNORE, Clip, Label
from maskloop.masks.polygons import trace_polygon

_ATTRIBUTE_TEMPLATE = (
    "<attribute><name>{}</name><mutable>{}</mutable><input_type>text</input_type>"
    "<default_value></default_value><values></values></attribute>"
)
_ATTRIBUTE_DECLARATIONS = "<attributes>{}</attributes>".format(
    "".join(
        _ATTRIBUTE_TEMPLATE.format(name, name != IDENTITY_ATTRIBUTE)
        for name in (IDENTITY_ATTRIBUTE, "origin", "review")
    )
)


def write_clips(clips: Iterable[Clip], context: ExportContext) -> None:
    check_class_names(context.classes)
    for clip in clips:
        context.count_unsupported("detections without a track, which are ignored", sum(map(is_detection, clip.labels)))
        _write_task(convert_to_ignore_regions(clip, lambda label: label.switched_off or label.track is None), context)


def check_class_names(classes: Iterable[str]) -> None:
    for name in classes:
        if name.casefold() == "ignored":
            raise InputError(f"In CVAT's formats the label {name!r} marks ignore regions; rename that class")


def _write_task(clip: Clip, context: ExportContext) -> None:
    frame_numbers = context.renumber_frames(clip, first_number=0)
    header_lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        "<annotations>",
        "<version>1.1</version>",
        *_format_metadata(clip, context),
    ]
    context.write_lines(
        f"{clip.name}/annotations.xml",
        chain(header_lines, _format_tracks(clip, frame_numbers, context), ["</annotations>"]),
    )
    context.write_images(clip, f"{clip.name}/images", lambda frame: f"frame_{frame_numbers[frame]:06d}")
    context.record_sequence(clip, [f"{clip.name}/annotations.xml"], frame_numbers=frame_numbers)


def _format_metadata(clip: Clip, context: ExportContext) -> Iterator[str]:
    yield f"<meta><task><name>{escape(clip.name)}</name><size>{len(clip.frames)}</size><mode>interpolation</mode>"
    yield f"<start_frame>0</start_frame><stop_frame>{len(clip.frames) - 1}</stop_frame><labels>"
    yield from (
        f"<label><name>{escape(name)}</name>{_ATTRIBUTE_DECLARATIONS}</label>" for name in (*context.classes, IGNORE)
    )
    yield f"</labels><original_size><width>{clip.width}</width><height>{clip.height}</height></original_size>"
    yield "</task></meta>"


def _format_tracks(clip: Clip, frame_numbers: dict[int, int], context: ExportContext) -> Iterator[str]:
    """Yield the XML tracks.

    A track has one shape type, so an object's boxes without a mask form a second track of the same identity.
    """
    tracks: dict[tuple[str, int | None, str], dict[int, Label]] = defaultdict(dict)
    boxes = [label._replace(mask=None) for label in clip.labels if is_missing_usable_mask(label)]
    masks = context.convert_to_masks_only(
        replace(clip, labels=[label for label in clip.labels if not is_missing_usable_mask(label)])
    ).labels
    for tag, labels in (("polygon", masks), ("box", boxes)):
        for label in labels:
            tracks[label.class_name, label.track, tag][frame_numbers[label.frame]] = label
    unused_numbers, used_ids = count(max((number for _, number in clip.track_keys), default=0) + 1), set()
    for track_index, ((class_name, number, tag), shapes) in enumerate(tracks.items()):
        context.progress(f"Writing {clip.name}", track_index, len(tracks))
        used_ids.add(element_id := next(unused_numbers) if number is None or number in used_ids else number)
        identity = {} if number is None else {IDENTITY_ATTRIBUTE: str(number)}
        yield f'<track id="{element_id}" label={quoteattr(class_name)} source="{_get_source(shapes.values())}">'
        for frame, label in sorted(shapes.items()):
            attributes = identity | encode_provenance(label.provenance)
            children = "".join(f'<attribute name="{name}">{value}</attribute>' for name, value in attributes.items())
            element_suffix = f'occluded="0" keyframe="1" {_format_geometry(label)} z_order="0">{children}</{tag}>'
            yield f'<{tag} frame="{frame}" outside="0" {element_suffix}'
            if frame + 1 not in shapes and frame + 1 < len(frame_numbers):  # Otherwise CVAT interpolates.
                yield f'<{tag} frame="{frame + 1}" outside="1" {element_suffix}'
        yield "</track>"


def _get_source(labels: Iterable[Label]) -> str:
    """Return CVAT's `source` of a track, which is `semi-auto` if both a model and a user contributed."""
    provenances = {label.provenance or "manual" for label in labels}
    return "manual" if provenances == {"manual"} else "auto" if provenances == {"unreviewed"} else "semi-auto"


def _format_geometry(label: Label) -> str:
    if label.mask:
        points = trace_polygon(label.mask)
        return 'points="' + ("%d,%d;" * len(points) % tuple(points.ravel().tolist()))[:-1] + '"'
    return " ".join(
        f'{name}="{format_decimal(edge)}"'
        for name, edge in zip(("xtl", "ytl", "xbr", "ybr"), label.effective_box, strict=True)
    )
