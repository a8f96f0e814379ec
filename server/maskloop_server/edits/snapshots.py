"""Snapshots of rows, as the edit log stores them. None represents a shape that does not exist."""

from typing import Any

from maskloop_server.db.models.masks import Shape, is_protected
from maskloop_server.db.models.sequences import Frame
from maskloop_server.db.models.tracks import Track

Snapshot = dict[str, Any] | None
EditableRow = Shape | Track | Frame
RowKey = tuple[int | None, int | None]  # A track id and a frame number, as in `Change`.

BOX_FIELDS = ("x0", "y0", "x1", "y1")
DEFAULT_SHAPE_SNAPSHOT: dict[str, Any] = {
    **dict.fromkeys(BOX_FIELDS, 0.0),
    "box_origin": "derived",
    "exits": False,
    "depth": 0,
    "origin": None,
    "approved": False,
    "rle": None,
    "polygons": None,
    "drawn_version": 0,
    "score": 0.0,
    "doubt": 0.0,
    "reason": None,
    "reviewed_version": 0,
    "fixed_version": 0,
    "fix_statistics": None,
}
_FIELDS_BY_MODEL = {
    Shape: tuple(DEFAULT_SHAPE_SNAPSHOT),
    Track: ("class_id", "number", "removed"),
    Frame: ("ignore_rle",),
}
# The keys are stored in the edit log. These differ from the ORM attributes that they hold.
_ATTRIBUTE_BY_KEY = {
    "exits": "is_last_before_outside",
    "doubt": "uncertainty",
    "fixed_version": "corrected_version",
    "fix_statistics": "correction_statistics",
}
_GENERATED_FIELDS = ("origin", "rle", "polygons", "score", "doubt", "reason")
_ATTRIBUTION_FIELDS = ("reviewed_version", "fixed_version", "fix_statistics")


def take_snapshot(row: EditableRow | None) -> Snapshot:
    return (
        None
        if row is None
        else {name: getattr(row, _ATTRIBUTE_BY_KEY.get(name, name)) for name in _FIELDS_BY_MODEL[type(row)]}
    )


def restore_snapshot(row: EditableRow, snapshot: dict[str, Any]) -> None:
    for name, value in snapshot.items():
        setattr(row, _ATTRIBUTE_BY_KEY.get(name, name), value)


def get_box_corners(shape: Snapshot) -> list[float] | None:
    return None if shape is None else [shape[name] for name in BOX_FIELDS]


def is_approval_withdrawal(before: Snapshot, after: Snapshot) -> bool:
    """Return whether a shape lost its approval and kept its stored pixels, as when a neighbour covers it."""
    if not before or not after or not before.get("approved") or after["approved"]:
        return False
    return bool(before["rle"] == after["rle"] and before["origin"] == after["origin"])


def get_manual_rle(shape: Snapshot) -> str | None:
    return shape["rle"] if shape and shape["origin"] == "manual" else None


def get_protected_state(shape: Snapshot) -> tuple[Any, ...] | None:
    """Return (origin, approved, rle) if `shape` has a manual or approved mask, and otherwise None."""
    if shape and is_protected(shape["origin"], shape["approved"]):
        return shape["origin"], shape["approved"], shape["rle"]
    return None


def select_user_fields(snapshot: Snapshot) -> Snapshot:
    """Return `snapshot` without the fields that a job may rewrite at any time and the dashboard's attribution."""
    if snapshot is None or "origin" not in snapshot:
        return snapshot
    user_fields = {
        name: value for name, value in snapshot.items() if name not in _GENERATED_FIELDS + _ATTRIBUTION_FIELDS
    }
    return user_fields | {"mask": get_protected_state(snapshot)}
