"""Reads YouTube-VIS: one annotation per track, with lists that have one entry per frame."""

from collections import defaultdict
from functools import partial
from itertools import zip_longest

from pydantic import ConfigDict, Field

from maskloop.errors import InputError, add_error_context
from maskloop.formats.readers import coco_json
from maskloop.formats.readers.coco_json import CocoBbox, CocoCategory, CocoSchema, CocoSegmentation, NonNegativeJsonInt
from maskloop.formats.readers.interface import FileProbe, LabelSource
from maskloop.formats.readers.object_attributes import count_unsupported_attributes
from maskloop.formats.readers.png_directory import register_image_frames
from maskloop.labels import IGNORE, Label, LabelFile

NAME = "YouTube-VIS"
_METADATA_FIELDS = {"areas", "height", "width", "length"}


class _VisVideo(CocoSchema):
    id: str
    height: NonNegativeJsonInt
    width: NonNegativeJsonInt
    file_names: list[str] = Field(min_length=1)


class _VisTrack(CocoSchema):
    model_config = ConfigDict(extra="allow")

    video_id: str
    category_id: int
    id: NonNegativeJsonInt | None = None
    track_id: NonNegativeJsonInt | None = None  # Written by Maskloop, since `id` must be unique in the file.
    segmentations: list[CocoSegmentation | None]
    bboxes: list[CocoBbox | None] = Field(default_factory=list)
    score: float | None = None
    iscrowd: bool = False


class _VisDocument(CocoSchema):
    categories: list[CocoCategory] = Field(default_factory=list)
    videos: list[_VisVideo] = Field(default_factory=list)
    annotations: list[_VisTrack] | None = None


def matches_format(probe: FileProbe) -> bool:
    document = probe.json_document
    if isinstance(document, list):  # A model's results file is a list.
        return bool(document) and isinstance(document[0], dict) and "segmentations" in document[0]
    return isinstance(document, dict) and "videos" in document and "categories" in document


def list_sources(probe: FileProbe) -> list[LabelSource]:
    is_results_file = isinstance(probe.json_document, list)
    document = coco_json.validate_document(
        _VisDocument, {"annotations": probe.json_document} if is_results_file else probe.json_document, probe
    )
    videos: dict[str, _VisVideo | None] = {video.id: video for video in document.videos}
    tracks = defaultdict(list)
    for index, track in enumerate(document.annotations or (), start=1):
        if videos.setdefault(track.video_id, None) is None and not is_results_file:
            raise InputError(f"{probe.path.name}, annotation {index}: there is no video {track.video_id}")
        tracks[track.video_id].append((index, track))
    classes = {category.id: category.name for category in document.categories}
    is_prediction = is_results_file or coco_json.are_predictions(track.score for track in document.annotations or ())
    if probe.options.label_format == "coco-objects":
        for track in document.annotations or ():
            track.iscrowd = False
    return [
        LabelSource(
            probe.path,
            NAME,
            partial(_read_sequence, probe.path.name, classes, video, tracks[key], is_prediction),
            (coco_json.split_directory_and_name(video.file_names[0])[0] if video else "", key),
        )
        for key, video in videos.items()
    ]


def _read_sequence(
    file_name: str,
    classes: dict[int, str],
    video: _VisVideo | None,
    tracks: list[tuple[int, _VisTrack]],
    is_prediction: bool,
) -> LabelFile:
    file = LabelFile(file_name, NAME, classes=classes, layered=True, line_word="annotation")
    if video:
        file.size = video.height, video.width
        images = [coco_json.split_directory_and_name(path)[1] for path in video.file_names]
        with add_error_context(file_name):
            frame_by_image = {image: frame for frame, image in register_image_frames(file, images).items()}
        frames = [frame_by_image[image] for image in images]
    else:
        file.counted_from = 0
        file.frames = frames = list(range(len(tracks[0][1].segmentations)))
    for index, track in tracks:
        with add_error_context(f"{file_name}, annotation {index}"):
            if len(track.segmentations) != len(frames) or len(track.bboxes) > len(frames):
                raise InputError(f"its lists must have an entry for each of the video's {len(frames)} frames")
            class_name = coco_json.get_class_name(classes, track.category_id) if video else str(track.category_id)
            track_number = next(candidate for candidate in (track.track_id, track.id, index) if candidate is not None)
            count_unsupported_attributes(file, track.model_extra or {}, _METADATA_FIELDS)
            is_predicted = is_prediction and (video is None or track.score is not None)
            for frame, segmentation, bbox in zip_longest(frames, track.segmentations, track.bboxes):
                box, mask = coco_json.read_box(bbox), coco_json.read_mask(segmentation, *file.size or (0, 0))
                if box or mask:
                    label = Label(frame, IGNORE if track.iscrowd else class_name, track_number, box, mask, track.score)
                    file.labels.append(
                        label._replace(line=index, provenance="unreviewed" if mask and is_predicted else None)
                    )
    return file
