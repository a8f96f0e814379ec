"""Reads CVAT XML 1.1: tasks, jobs and projects, of videos or of images."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from maskloop.boxes import Box
from maskloop.errors import InputError, add_error_context, format_name_list
from maskloop.formats.numeric_fields import parse_int
from maskloop.formats.provenance import decode_provenance
from maskloop.formats.readers.cvat_identities import CvatTrackCandidate, assign_track_numbers
from maskloop.formats.readers.cvat_shapes import SUPPORTED_SHAPE_TAGS, read_shape
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.readers.object_attributes import (
    IDENTITY_ATTRIBUTES,
    count_unsupported_attributes,
    count_unsupported_item,
    merge_object_parts,
)
from maskloop.formats.readers.png_directory import has_cvat_frame_names, register_image_frames
from maskloop.formats.text_io import read_text
from maskloop.labels import IGNORE, MAX_INT32, Label, LabelFile, Provenance, assign_missing_track_numbers
from maskloop.media.frame_numbering import MAX_FRAME_NUMBER

NAME = "CVAT XML"
IDENTITY_ATTRIBUTE = IDENTITY_ATTRIBUTES[0]
_SUPPORTED_ATTRIBUTES = (*IDENTITY_ATTRIBUTES, "origin", "review")
_MAX_INTERPOLATED_BOXES = 2_000_000


class _CvatTask(NamedTuple):
    names: tuple[str, ...]
    frames: range | None
    size: tuple[int, int] | None
    offset: int = 0  # A project numbers frames consecutively across the tasks of a subset.


def matches_format(probe: FileProbe) -> bool:
    return probe.first_character == "<" and bool(re.search(r"<annotations[\s>/]", probe.head_text))


def list_sources(probe: FileProbe) -> list[LabelSource]:
    file_name = probe.path.name
    try:
        root = fromstring(read_text(probe.path).lstrip())
    except (ParseError, DefusedXmlException) as error:
        raise InputError(f"{file_name} is not plain, well-formed XML: {error}") from error
    with add_error_context(file_name):
        tasks = _parse_tasks(root)
    labels = (label.findtext("name") or "" for label in root.iterfind("meta/*/labels/label"))
    classes = dict(enumerate((label for label in labels if _get_class_name(label) != IGNORE), start=1))
    default_identities = {
        (label.findtext("name") or "", (attribute.findtext("default_value") or "").strip())
        for label in root.iterfind("meta/*/labels/label")
        for attribute in label.iterfind("attributes/attribute")
        if attribute.findtext("name") in IDENTITY_ATTRIBUTES
    }
    elements_by_task = defaultdict(list)
    for element in root:
        if element.tag in ("track", "image", "tag"):
            key = element.get("task_id") if len(tasks) > 1 else next(iter(tasks))
            if key not in tasks and element.tag != "tag":
                raise InputError(
                    f"{file_name}: {element.tag} {element.get('id')} belongs to none of the project's tasks"
                )
            elements_by_task[key].append(element)
    return [
        LabelSource(
            probe.path,
            NAME,
            partial(_read_task, file_name, classes, default_identities, task, elements_by_task[key]),
            task.names,
        )
        for key, task in tasks.items()
    ]


def _parse_tasks(root: Element) -> dict[str | None, _CvatTask]:
    task_elements = root.findall("meta/project/tasks/task") or root.findall("meta/task") or root.findall("meta/job")
    tasks: dict[str | None, _CvatTask] = {}
    offsets: Counter[str | None] = Counter()
    for task in task_elements or [Element("task")]:
        sizes = task.findall("original_size") or root.findall("meta/original_size")
        size = (
            (parse_int(sizes[0].findtext("height"), "height"), parse_int(sizes[0].findtext("width"), "width"))
            if sizes
            else None
        )
        step_match = re.search(r"step\s*=\s*(\d+)", task.findtext("frame_filter") or "")
        start, stride = (
            parse_int(task.findtext("start_frame") or "0", "start_frame"),
            parse_int(step_match[1], "step", 1) if step_match else 1,
        )
        stop = start + stride * parse_int(task.findtext("size") or "0", "size")
        if stop > MAX_FRAME_NUMBER + stride:
            raise InputError(f"the task goes on past frame {MAX_FRAME_NUMBER:,}, to frame {stop - stride:,}")
        name = task.findtext("name") or ""
        names = re.sub(r"\.\w{3,4}$", "", name), re.sub(r"\.\w+$", "", task.findtext("source") or "")
        tasks[task.findtext("id")] = _CvatTask(
            names, range(start, stop, stride) or None, size, offsets[task.findtext("subset")]
        )
        offsets[task.findtext("subset")] += stop
    return tasks


def _read_task(
    file_name: str,
    classes: dict[int, str],
    default_identities: set[tuple[str, str]],
    task: _CvatTask,
    elements: list[Element],
) -> LabelFile:
    file = LabelFile(file_name, NAME, counted_from=0, frames=task.frames, size=task.size, classes=classes, layered=True)
    if images := [element for element in elements if element.tag == "image"]:
        _read_images(file, images, default_identities)
    _read_tracks(file, [element for element in elements if element.tag == "track"], task, default_identities)
    file.unread.update(element.tag for element in elements if element.tag == "tag")
    file.labels = merge_object_parts(assign_missing_track_numbers(file.labels))
    return file


def _resolve_track_numbers(
    file: LabelFile, candidates: list[CvatTrackCandidate], default_identities: set[tuple[str, str]]
) -> list[int | None]:
    numbers, rejected = assign_track_numbers(candidates, default_identities)
    if rejected:
        values = format_name_list([f"{value[:40]!r}" for value in rejected])
        file.notes.append(f"several objects have the id attribute {values}, so each kept a track of its own")
    return numbers


def _read_images(file: LabelFile, images: list[Element], default_identities: set[tuple[str, str]]) -> None:
    by_name = {image.get("name", "").rpartition("/")[2]: image for image in images}
    with add_error_context(file.name):
        if len(by_name) < len(images):
            raise InputError("two images have one name")
        frames = register_image_frames(file, by_name)
    file.video_start = 0 if has_cvat_frame_names(file) else None
    shapes = [
        (frame, shape) for frame, name in frames.items() for shape in by_name[name] if shape.tag in SUPPORTED_SHAPE_TAGS
    ]
    candidates = [CvatTrackCandidate(shape, None, [(frame, shape)]) for frame, shape in shapes]
    numbers = iter(_resolve_track_numbers(file, candidates, default_identities))
    for frame, name in frames.items():
        with add_error_context(f"{file.name}, image {name}"):
            file.size = parse_int(by_name[name].get("height"), "height"), parse_int(by_name[name].get("width"), "width")
            for shape in by_name[name]:
                if shape.tag in SUPPORTED_SHAPE_TAGS:
                    candidate = CvatTrackCandidate(shape, None, [(frame, shape)])
                    file.labels.append(_read_label(file, candidate, shape, frame, next(numbers)))
                else:
                    count_unsupported_item(file, shape.tag)


def _read_tracks(
    file: LabelFile, tracks: list[Element], task: _CvatTask, default_identities: set[tuple[str, str]]
) -> None:
    candidates, outside_frames = [], defaultdict(list)
    for track in tracks:
        with add_error_context(file.name):
            candidates.append(candidate := CvatTrackCandidate(track, parse_int(track.get("id"), "track's id"), []))
        count_unsupported_attributes(file, _get_attributes(track), _SUPPORTED_ATTRIBUTES)
        for shape in (child for child in track if child.tag != "attribute"):
            with add_error_context(f"{file.name}, track {candidate.track_id}, frame {shape.get('frame')}"):
                frame = parse_int(shape.get("frame"), "frame", task.offset) - task.offset
            if shape.get("outside") == "1":
                outside_frames[track].append(frame)
            elif shape.tag in SUPPORTED_SHAPE_TAGS:
                candidate.shapes.append((frame, shape))
            else:
                count_unsupported_item(file, shape.tag)
    remaining_box_count = _MAX_INTERPOLATED_BOXES
    for candidate, number in zip(candidates, _resolve_track_numbers(file, candidates, default_identities), strict=True):
        keyframes: list[tuple[int, Label | None]] = [(frame, None) for frame in outside_frames[candidate.element]]
        for frame, shape in candidate.shapes:
            with add_error_context(f"{file.name}, track {candidate.track_id}, frame {shape.get('frame')}"):
                keyframes.append((frame, _read_label(file, candidate, shape, frame, number)))
        keyframes.sort(key=lambda keyframe: keyframe[0])
        file.labels += [label for _, label in keyframes if label]
        for (start_frame, label), (end_frame, next_label) in pairwise(keyframes):
            intermediate_frames = range(start_frame, end_frame, task.frames.step if task.frames else 1)[1:]
            if label and intermediate_frames:
                if (remaining_box_count := remaining_box_count - len(intermediate_frames)) < 0:
                    raise InputError(
                        f"{file.name} has more than {_MAX_INTERPOLATED_BOXES:,} boxes between its keyframes"
                    )
                file.labels += _interpolate_boxes(
                    label, next_label or label._replace(frame=end_frame), intermediate_frames
                )


def _interpolate_boxes(start_label: Label, end_label: Label, frames: range) -> Iterator[Label]:
    """Yield linearly interpolated boxes for `frames`. Masks are omitted, so no estimate is stored as manual."""
    for frame in frames:
        fraction = (frame - start_label.frame) / (end_label.frame - start_label.frame)
        box = Box(
            *(
                start_edge + fraction * (end_edge - start_edge)
                for start_edge, end_edge in zip(start_label.effective_box, end_label.effective_box, strict=True)
            )
        )
        yield start_label._replace(frame=frame, box=box, mask=None, provenance=None)


def _read_label(file: LabelFile, candidate: CvatTrackCandidate, shape: Element, frame: int, track: int | None) -> Label:
    if not (class_name := candidate.element.get("label")):
        raise InputError(f"the {shape.tag} has no label")
    depth = parse_int(shape.get("z_order", "0"), "z_order", -MAX_INT32)
    box, mask = read_shape(shape, file.size)
    attributes = _get_attributes(shape)
    provenance = decode_provenance(attributes.get("origin"), attributes.get("review"))
    if mask and (provenance is None or shape.get("keyframe") == "0"):  # CVAT copies attributes when it interpolates.
        provenance = _infer_provenance(candidate, shape)
    built_in_attributes = {"occluded": shape.get("occluded"), "group_id": candidate.element.get("group_id")}
    built_in_attributes["rotation"] = shape.get("rotation", "").strip("0.") if box else None
    count_unsupported_attributes(file, built_in_attributes | attributes, _SUPPORTED_ATTRIBUTES)
    return Label(frame, _get_class_name(class_name), track, box, mask, depth=depth, provenance=provenance)


def _infer_provenance(candidate: CvatTrackCandidate, shape: Element) -> Provenance | None:
    """Infer the provenance from CVAT's `source`: `auto` is model output, `semi-auto` was prompted or edited.

    A track has one source for all of its frames, so `semi-auto` does not identify the frames that a user inspected.
    """
    source = candidate.element.get("source", "").lower()
    if shape.get("keyframe") == "0" or source == "auto":
        return "unreviewed"
    if source == "semi-auto":
        return "inspected" if len(candidate.shapes) == 1 else "unreviewed"
    return None


def _get_attributes(element: Element) -> dict[str, str | None]:
    return {child.get("name", ""): child.text for child in element if child.tag == "attribute"}


def _get_class_name(label: str) -> str:
    return IGNORE if label.casefold() in (IGNORE, "ignored") else label
