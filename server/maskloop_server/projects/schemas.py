"""Request and response schemas of projects and classes."""

from maskloop_server.core.schemas import RequestSchema, ResponseSchema
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.projects import EngineName
from maskloop_server.projects import service


class ClassChange(RequestSchema):
    """`name` alone adds a class, and with `class_id` renames that one. `class_id` without `name` removes it."""

    class_id: NonNegativeInt32 | None = None
    name: str | None = None
    into: NonNegativeInt32 | None = None


class ClassIds(ResponseSchema):
    number: int  # The class in KITTI MOTS, where a track's id is 1000 x class + instance, and COCO's category id.
    yolo_index: int


class ClassIdChange(ResponseSchema):
    name: str
    track_count: int  # Archived sequences are included.
    before: ClassIds
    after: ClassIds


class ClassChangePreview(ResponseSchema):
    id_changes: list[ClassIdChange]  # The renamed class, and classes that have tracks.
    renumbered_track_count: int  # Moved tracks whose number is taken in the class `into`.
    deleted_detection_count: int


class ClassView(ResponseSchema):
    id: int
    name: str
    number: int


class ProjectView(ResponseSchema):
    id: int
    name: str
    engine: EngineName
    archived: bool
    classes: list[ClassView]


class NewProject(RequestSchema):
    name: str
    classes: tuple[str, ...] = service.DEFAULT_CLASSES
    engine: EngineName = "sam2"


class ProjectChange(RequestSchema):
    name: str | None = None
    archived: bool | None = None


class ClassName(RequestSchema):
    name: str
