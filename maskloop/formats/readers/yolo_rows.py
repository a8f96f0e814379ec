"""Parses YOLO rows: a class, a box or polygon in normalized coordinates, and an optional score and track id."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from maskloop.errors import InputError
from maskloop.formats.numeric_fields import parse_float, parse_float_or_nan, parse_int

BOX_FIELD_COUNT = 4
_MIN_COORDINATE, _MAX_COORDINATE = -0.5, 1.5  # A shape may extend beyond the image.


class YoloRowLayout(NamedTuple):
    """The optional fields that the rows of one directory have."""

    has_id_after_class: bool = False  # The layout of `labels_with_ids` in JDE and FairMOT.
    has_scores: bool = False
    has_trailing_id: bool = False
    keypoint_field_count: int = 0  # The number of fields that follow the box in pose labels.


class YoloObject(NamedTuple):
    class_number: int
    coordinates: NDArray[np.float64]  # Shape (4,) of cx, cy, w, h, or (2N,) of a polygon's x and y, all from 0 to 1.
    score: float | None
    track: int | None


def is_yolo_row(fields: Sequence[str]) -> bool:
    values = list(map(parse_float_or_nan, fields))
    if len(values) <= BOX_FIELD_COUNT or not values[0].is_integer() or values[0] < 0:
        return False
    coordinates = values[2:] if len(values) == 6 and values[1].is_integer() else values[1:5] + values[5:-2]
    return all(_MIN_COORDINATE <= value <= _MAX_COORDINATE for value in coordinates) and not all(
        map(float.is_integer, coordinates)
    )


def detect_layout(rows: Sequence[Sequence[str]], keypoint_field_count: int) -> YoloRowLayout:
    """Infer the optional fields of `rows` from the parity of their lengths.

    Coordinates come in pairs, so a row of even length has one optional field, and a row of odd length has zero or two.
    Ultralytics appends the score on request, and then the id if the tracker assigned one.
    """
    even_rows, odd_rows = (
        [row for row in rows if (len(row) - keypoint_field_count) % 2 == parity] for parity in (0, 1)
    )
    if even_rows and all(len(row) == 6 and parse_float_or_nan(row[1]).is_integer() for row in rows):
        return YoloRowLayout(has_id_after_class=True)
    if even_rows:
        has_scores = not all(parse_float_or_nan(row[-1]).is_integer() for row in even_rows)
        return YoloRowLayout(False, has_scores, True, keypoint_field_count)
    # A polygon can also end on the image's bottom edge, but then it has decimals or repeats its first vertex.
    has_score_and_id = all(len(row) > 5 and row[-1].isdecimal() and row[-2:] != row[1:3] for row in odd_rows) and any(
        row[-1] != "0" and not parse_float_or_nan(row[-2]).is_integer() for row in odd_rows
    )
    return YoloRowLayout(False, has_score_and_id, has_score_and_id, keypoint_field_count)


def parse_row(row: Sequence[str], layout: YoloRowLayout) -> YoloObject:
    fields, track, score = list(row[1:]), -1, None
    has_one_optional_field = (len(fields) - layout.keypoint_field_count) % 2 == 1
    if layout.has_id_after_class:
        track = parse_int(fields.pop(0), "track id", minimum=-1)
    elif len(fields) > BOX_FIELD_COUNT and layout.has_trailing_id and has_one_optional_field != layout.has_scores:
        track = parse_int(fields.pop(), "track id", minimum=-1)
    if len(fields) > BOX_FIELD_COUNT and layout.has_scores:
        score = parse_float(fields.pop(), "score")
    if layout.keypoint_field_count and len(fields) == BOX_FIELD_COUNT + layout.keypoint_field_count:
        fields = fields[:BOX_FIELD_COUNT]
    if len(fields) < BOX_FIELD_COUNT or len(fields) % 2:
        raise InputError(
            f"a YOLO row has a class and 4 or more coordinates in pairs, but this one has {len(row)} fields"
        )
    try:
        coordinates = np.array(fields, float)
    except ValueError:
        coordinates = np.array([parse_float(field, "coordinate") for field in fields])
    if not (is_inside := (coordinates >= _MIN_COORDINATE) & (coordinates <= _MAX_COORDINATE)).all():
        raise InputError(
            f"the coordinate {fields[int(is_inside.argmin())][:40]} is not a fraction of the image, from 0 to 1"
        )
    return YoloObject(parse_int(row[0], "class"), coordinates, score, None if track < 0 else track)
