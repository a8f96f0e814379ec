"""Reads COCO instances, with the `videos` and the track ids that MMTracking, TAO and CVAT add."""

from collections import defaultdict
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

from pydantic import AliasChoices, AliasPath, ConfigDict, Field

from maskloop.config.read_options import describe_option
from maskloop.errors import InputError, add_error_context
from maskloop.formats.provenance import decode_provenance
from maskloop.formats.readers import coco_json
from maskloop.formats.readers.coco_json import CocoBbox, CocoCategory, CocoSchema, CocoSegmentation, NonNegativeJsonInt
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.readers.object_attributes import (
    IDENTITY_ATTRIBUTES,
    assign_identity_numbers,
    count_unsupported_attributes,
)
from maskloop.formats.readers.png_directory import has_cvat_frame_names, register_image_frames
from maskloop.labels import IGNORE, Label, LabelFile, assign_missing_track_numbers

NAME = "COCO"
_TRACK_KEYS = AliasChoices(
    "track_id", AliasPath("attributes", "track_id"), "instance_id", AliasPath("attributes", "instance_id")
)
_SUPPORTED_ATTRIBUTES = {*IDENTITY_ATTRIBUTES, "origin", "review", "score", "keyframe"}
_METADATA_FIELDS = {*IDENTITY_ATTRIBUTES, "id", "area", "video_id", "frame_id", "width", "height", "attributes"}


class _CocoVideo(CocoSchema):
    id: str
    name: str = Field("", validation_alias=AliasChoices("name", "file_name"))


class _CocoImage(CocoSchema):
    id: str
    file_name: str
    height: NonNegativeJsonInt
    width: NonNegativeJsonInt
    video_id: str | None = None


class _CocoAnnotation(CocoSchema):
    model_config = ConfigDict(extra="allow")

    image_id: str
    category_id: int
    identity: str | None = Field(None, validation_alias=_TRACK_KEYS)
    bbox: CocoBbox | None = None
    segmentation: CocoSegmentation | None = None
    score: float | None = Field(None, validation_alias=AliasChoices("score", AliasPath("attributes", "score")))
    iscrowd: bool = False
    ignore: bool = False
    attributes: Any = None

    def get_attributes(self) -> dict[str, Any]:
        return self.attributes if isinstance(self.attributes, dict) else {}

    def get_identity(self) -> str | None:
        identity = (self.identity or "").strip()
        return None if identity in ("", "-1", "-1.0") else identity


class _CocoDocument(CocoSchema):
    categories: list[CocoCategory]
    images: list[_CocoImage]
    videos: list[_CocoVideo] = Field(default_factory=list)
    annotations: list[_CocoAnnotation] = Field(default_factory=list)


def matches_format(probe: FileProbe) -> bool:
    return isinstance(probe.json_document, dict) and "images" in probe.json_document


def list_sources(probe: FileProbe) -> list[LabelSource]:
    """Return one source per sequence. Images form a sequence if they share a video or, without one, a directory."""
    document = coco_json.validate_document(_CocoDocument, probe.json_document, probe)
    videos = {video.id: video.name for video in document.videos}
    images, annotations, sequence_by_image_id = defaultdict(list), defaultdict(list), {}
    for image in document.images:
        if image.id in sequence_by_image_id:
            raise InputError(f"{probe.path.name}: two images have the id {image.id}")
        sequence_by_image_id[image.id] = image.video_id or "/".join(PureWindowsPath(image.file_name).parts[:-1])
        images[sequence_by_image_id[image.id]].append(image)
    for index, annotation in enumerate(document.annotations, start=1):
        if annotation.image_id not in sequence_by_image_id:
            raise InputError(f"{probe.path.name}, annotation {index}: there is no image {annotation.image_id}")
        annotations[sequence_by_image_id[annotation.image_id]].append((index, annotation))
    classes = {category.id: category.name for category in document.categories}
    flagged_objects = _find_flagged_objects(probe, document.annotations)
    is_prediction = coco_json.are_predictions(annotation.score for annotation in document.annotations)
    return [
        LabelSource(
            probe.path,
            NAME,
            partial(
                _read_sequence,
                probe.path.name,
                classes,
                sequence_images,
                annotations[key],
                flagged_objects,
                is_prediction,
            ),
            (
                coco_json.split_directory_and_name(videos.get(key, ""))[1],
                *(parent.name for parent in PureWindowsPath(sequence_images[0].file_name).parents[:2]),
                sequence_images[0].video_id or "",
            ),
        )
        for key, sequence_images in images.items()
    ]


def _find_flagged_objects(probe: FileProbe, annotations: list[_CocoAnnotation]) -> set[int]:
    """Return the 1-based indices of the annotations that have `iscrowd` but are objects.

    CVAT sets the flag on every run-length mask, and gives each annotation the attribute `occluded`.
    """
    flagged = {index: annotation for index, annotation in enumerate(annotations, start=1) if annotation.iscrowd}
    if probe.options.label_format == "coco-objects":
        return set(flagged)
    if probe.options.label_format == "coco-crowds" or coco_json.is_maskloop_export(probe.json_document):
        return set()
    are_all_flagged = len(flagged) == len(annotations)
    return {
        index
        for index, annotation in flagged.items()
        if annotation.segmentation
        and (are_all_flagged or annotation.get_identity() or "occluded" in annotation.get_attributes())
    }


def _read_sequence(
    file_name: str,
    classes: dict[int, str],
    images: list[_CocoImage],
    annotations: list[tuple[int, _CocoAnnotation]],
    flagged_objects: set[int],
    is_prediction: bool,
) -> LabelFile:
    """Read one sequence. `annotations` are pairs of a 1-based index in the file and an annotation."""
    height, width = images[0].height, images[0].width
    file = LabelFile(file_name, NAME, size=(height, width), classes=classes, layered=True, line_word="annotation")
    by_name = {coco_json.split_directory_and_name(image.file_name)[1]: image for image in images}
    with add_error_context(file_name):
        if len(by_name) < len(images) or any((image.height, image.width) != file.size for image in images):
            raise InputError("the images of one video must have one size, and each a name of its own")
        frames = {by_name[image].id: frame for frame, image in register_image_frames(file, by_name).items()}
    if has_cvat_frame_names(file) and any("occluded" in annotation.get_attributes() for _, annotation in annotations):
        file.video_start = 0
    track_numbers = assign_identity_numbers(filter(None, (annotation.get_identity() for _, annotation in annotations)))
    for index, annotation in annotations:
        with add_error_context(f"{file_name}, annotation {index}"):
            is_ignored = annotation.ignore or (annotation.iscrowd and index not in flagged_objects)
            class_name = IGNORE if is_ignored else coco_json.get_class_name(classes, annotation.category_id)
            box, mask = coco_json.read_box(annotation.bbox), coco_json.read_mask(annotation.segmentation, height, width)
        if not box and not mask:
            file.unread["annotation with neither box nor mask"] += 1
            continue
        attributes = annotation.get_attributes()
        count_unsupported_attributes(file, attributes, _SUPPORTED_ATTRIBUTES)
        count_unsupported_attributes(file, annotation.model_extra or {}, _METADATA_FIELDS)
        provenance = decode_provenance(attributes.get("origin"), attributes.get("review"))
        if mask and (attributes.get("keyframe") is False or (is_prediction and annotation.score is not None)):
            provenance = "unreviewed"
        frame, track = frames[annotation.image_id], track_numbers.get(annotation.get_identity() or "")
        file.labels.append(
            Label(frame, class_name, track, box, mask, annotation.score, line=index, provenance=provenance)
        )
    if flagged_count := sum(index in flagged_objects for index, _ in annotations):
        file.notes.append(
            f"{flagged_count:,} masks with iscrowd were read as objects, since CVAT sets it on every brush mask. "
            f"If they are crowds, {describe_option('label_format', 'coco-crowds')}"
        )
    file.labels = assign_missing_track_numbers(file.labels)
    return file
