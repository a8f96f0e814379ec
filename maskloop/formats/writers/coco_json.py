"""Functions that the COCO and YouTube-VIS writers share."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from maskloop.formats.writers.export_context import ExportContext
from maskloop.labels import IGNORE, Clip

encode_json = json.JSONEncoder(separators=(",", ":")).encode


def add_crowd_labels(clip: Clip, context: ExportContext) -> Clip:
    """Replace each ignore region by one `switched_off` label per class, since these formats ignore by class."""
    objects = [label for label in clip.labels if label.class_name != IGNORE]
    regions = [label for label in clip.labels if label.class_name == IGNORE]
    crowds = [label._replace(class_name=name, switched_off=True) for label in regions for name in context.classes]
    return replace(clip, labels=objects + crowds)


def convert_to_coco_bbox(box: Iterable[float]) -> list[float]:
    x0, y0, x1, y1 = box
    return [x0, y0, x1 - x0, y1 - y0]


def write_document(context: ExportContext, name: str, **entries_by_key: list[str]) -> None:
    """Write the JSON file `name`. Entries are strings from `encode_json`, which take far less memory than dicts."""
    categories = [
        encode_json({"id": number, "name": name, "supercategory": ""}) for name, number in context.classes.items()
    ]

    def generate_lines() -> Iterator[str]:
        yield '{"info":{"description":"Exported from Maskloop"},"licenses":[]'
        for key, entries in ({"categories": categories} | entries_by_key).items():
            yield f',"{key}":['
            yield from (f",{entry}" if index else entry for index, entry in enumerate(entries))
            yield "]"
        yield "}"

    context.write_lines(name, generate_lines())
