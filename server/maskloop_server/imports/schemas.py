"""The requests, job parameters and reports of imports and uploads."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field

from maskloop.config.read_options import DEFAULT_READ_OPTIONS, DecimalMark, LabelFormat, ReadOptions
from maskloop.datasets.archives import MAX_ENTRIES, MAX_UNPACKED_BYTES
from maskloop.media.frame_extraction import DEFAULT_SAMPLING, Sampling
from maskloop_server.core.schemas import RequestSchema, ResponseSchema
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.projects import EngineName
from maskloop_server.projects.service import DEFAULT_CLASSES


@dataclass(frozen=True)
class ImportRequest:
    """The local paths and the options of one import."""

    project: str
    sequence: str | None = None  # It names a single sequence, or selects one from a dataset.
    frames: Path | None = None  # This is a video, an image directory, a dataset root, or a zip archive of one.
    boxes: Path | None = None  # Only its boxes are imported.
    masks: Path | None = None
    labels: Path | None = None  # Its boxes and masks are imported.
    classes: tuple[str, ...] | None = None  # `classes` and `engine` apply only to a new project.
    engine: EngineName | None = None
    class_map: dict[str, str] = field(default_factory=dict)  # A target is a class, "ignore", or "" to skip.
    proposals: bool = False
    replace: bool = False
    as_new_tracks: bool = False  # A track that conflicts with the project's track of its number gets a new number.
    added_classes: tuple[str, ...] = ()  # They are added to an existing project only if the import succeeds.
    sampling: Sampling = DEFAULT_SAMPLING
    resume_key: str | None = None  # It identifies the media across retries if `frames` is a temporary copy.
    project_id: int | None = None  # It overrides `project`, because a project can be renamed during its import.
    read_options: ReadOptions = DEFAULT_READ_OPTIONS


class ImportClassSummary(ResponseSchema):
    name: str
    count: int
    target: str  # This is the target class, "ignore", or "" if the class is skipped.


class ImportSequenceSummary(ResponseSchema):
    name: str
    id: int | None = None  # It is None until the sequence has been imported.
    frames: int | None = None  # For a video, it is None until the import.
    labels: list[str]  # Each entry is a file name and its format.


class ImportReport(ResponseSchema):
    """Counts are of what the files hold and the project takes, whether or not it was there before."""

    project_id: int = 0
    project: str = ""
    sequence_id: int = 0  # `sequence_id` and `sequence` describe the first sequence.
    sequence: str = ""
    sequence_count: int = 0
    sequences: list[ImportSequenceSummary] = Field(default_factory=list)  # Only the first 200 are listed.
    frames: int = 0
    tracks: int = 0
    boxes: int = 0
    masks: int = 0
    manual_masks: int | None = None  # The other masks are a model's. Reports of 0.1.0 lack this field.
    labeled_frames: int | None = None
    ignore_regions: int = 0
    detections: int = 0
    classes: list[ImportClassSummary] = Field(default_factory=list)
    skipped: dict[str, int] = Field(default_factory=dict)  # It counts skipped rows by class or by another reason.
    dropped_attributes: dict[str, int] = Field(default_factory=dict)  # It counts the values of each attribute.
    notes: list[str] = Field(default_factory=list)


_ClassName = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


ClassMap = Annotated[dict[_ClassName, _ClassName], Field(max_length=1000)]


class UploadSource(RequestSchema):
    upload: NonNegativeInt32


class ServerPathSource(RequestSchema):
    path: Annotated[str, Field(min_length=1, max_length=4000)]


ImportSource = UploadSource | ServerPathSource


class ReadOptionFields(RequestSchema):
    """The options that resolve labels which are refused as ambiguous."""

    label_format: LabelFormat | None = None
    count_from: NonNegativeInt32 | None = None  # This is the first frame's number in the labels.
    decimal_mark: DecimalMark | None = None

    def to_read_options(self) -> ReadOptions:
        return ReadOptions(self.label_format, self.count_from, self.decimal_mark)


class NewImport(ReadOptionFields):
    footage: ImportSource | None = None  # This is a video, images, a dataset, or zip archives of these.
    labels: ImportSource | None = None
    sequence: str | None = None
    first: NonNegativeInt32 = 0
    last: NonNegativeInt32 | None = None
    every: Annotated[NonNegativeInt32, Field(ge=1)] = 1
    class_map: ClassMap = Field(default_factory=dict)  # A target is a class, "ignore", or "" to skip.
    proposals: bool = False
    replace: bool = False
    as_new_tracks: bool = False  # A track that conflicts with the project's track of its number gets a new number.
    added_classes: Annotated[list[_ClassName], Field(max_length=100)] = Field(default_factory=list)
    only_look: bool = False  # Report the sequences and classes, and store nothing.


class UploadedFile(RequestSchema):
    path: Annotated[str, Field(max_length=1000)]  # The separator is `/`.
    size: Annotated[int, Field(ge=0, le=MAX_UNPACKED_BYTES)]
    modified: float = 0


class NewUpload(RequestSchema):
    files: Annotated[list[UploadedFile], Field(min_length=1, max_length=MAX_ENTRIES)]


class UploadView(ResponseSchema):
    id: int
    chunk_bytes: int
    missing: list[int]  # These are chunk numbers.


class NewProjectDraft(RequestSchema):
    name: str
    classes: tuple[str, ...] = DEFAULT_CLASSES
