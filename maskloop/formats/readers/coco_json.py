"""Schemas and parsers that the COCO, YouTube-VIS and labelme readers share."""

from collections.abc import Iterable, Mapping
from pathlib import PureWindowsPath
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, ValidationError

from maskloop.boxes import Box
from maskloop.errors import InputError
from maskloop.formats.readers.interface import FileProbe
from maskloop.labels import MAX_INT32
from maskloop.masks.mask import Mask
from maskloop.masks.polygons import fill_polygons

NonNegativeJsonInt = Annotated[int, Field(ge=0, le=MAX_INT32)]
CocoBbox = tuple[float, float, float, float]


class CocoSchema(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)


class CocoRle(CocoSchema):
    size: tuple[NonNegativeJsonInt, NonNegativeJsonInt]
    counts: list[int] | str


class CocoCategory(CocoSchema):
    id: int
    name: str


CocoSegmentation = Annotated[
    Annotated[CocoRle, Tag("rle")] | Annotated[list[list[float]], Tag("polygons")],
    Discriminator(lambda value: "rle" if isinstance(value, dict) else "polygons"),
]
DocumentT = TypeVar("DocumentT", bound=BaseModel)


def validate_document(model: type[DocumentT], document: Any, probe: FileProbe) -> DocumentT:
    """Validate `document` against `model`. Raise `InputError` with the JSON path of the first invalid value."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = "".join(
            f"[{component}]" if isinstance(component, int) else f".{component}" for component in first_error["loc"]
        )
        raise InputError(f"{probe.path.name}, {location.lstrip('.')}: {first_error['msg'].lower()}") from error


def read_mask(segmentation: CocoSegmentation | None, height: int, width: int) -> Mask | None:
    if not segmentation:
        return None
    if isinstance(segmentation, list):
        return fill_polygons(segmentation, height, width)
    if isinstance(segmentation.counts, str):
        return Mask.parse(*segmentation.size, segmentation.counts)
    return Mask.from_runs(*segmentation.size, segmentation.counts)


def read_box(bbox: CocoBbox | None) -> Box | None:
    """Convert `bbox` (x, y, width, height) in pixels to a box. Return None if it is missing or all zeros."""
    return Box(bbox[0], bbox[1], bbox[0] + bbox[2], bbox[1] + bbox[3]) if bbox and any(bbox) else None


def get_class_name(classes: Mapping[int, str], category_id: int) -> str:
    if category_id not in classes:
        raise InputError(f"there is no category {category_id}")
    return classes[category_id]


def is_maskloop_export(document: Mapping[str, Any]) -> bool:
    info = document.get("info")
    return isinstance(info, dict) and info.get("description") == "Exported from Maskloop"


def are_predictions(scores: Iterable[float | None]) -> bool:
    """Return whether any score indicates model output. Converters give manual annotations the score 1."""
    return any(score not in (None, 1) for score in scores)


def split_directory_and_name(file_name: str) -> tuple[str, str]:
    path = PureWindowsPath(file_name)  # Accepts both slashes and backslashes.
    return path.parent.name, path.name
