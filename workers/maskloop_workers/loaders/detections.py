"""Reads and writes a sequence's stored boxes in the trackers' types."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, insert, select
from sqlalchemy.orm import Session

from maskloop.boxes import Box
from maskloop_models.tracking.interface import DetectedObject, DetectionTrack
from maskloop_models.tracking.preprocessing import normalize_scores
from maskloop_server.db.models import tracks as tables
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.prelabels import PrelabelTrack
from maskloop_server.db.models.projects import ObjectClass
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import build_in_clause
from maskloop_server.linking.service import is_verified_track


class StoredDetections(NamedTuple):
    detections: list[DetectedObject]
    last_id: int


def load_detections(session: Session, sequence_id: int, *conditions: ColumnElement[bool]) -> StoredDetections:
    """Return the sequence's detections that satisfy `conditions`, with normalized scores, and their highest row ID."""
    table = tables.DetectionRecord
    query = select(table.id, table.frame, table.x0, table.y0, table.x1, table.y1, table.score, ObjectClass.name)
    rows = session.execute(query.join(ObjectClass).where(table.sequence_id == sequence_id, *conditions)).all()
    detections = list(map(_convert_row, rows, normalize_scores([row.score for row in rows])))
    return StoredDetections(detections, max((row.id for row in rows), default=0))


def load_detection_tracks(
    session: Session, sequence_id: int, *conditions: ColumnElement[bool]
) -> dict[int, DetectionTrack]:
    """Return the boxes that satisfy `conditions` by track ID, in frame order, each with a score of 1."""
    query = (
        select(Shape.track_id, Shape.frame, Shape.x0, Shape.y0, Shape.x1, Shape.y1, Shape.box_origin, ObjectClass.name)
        .join(tables.Track, tables.Track.id == Shape.track_id)
        .join(ObjectClass)
        .where(Shape.sequence_id == sequence_id, *conditions)
        .order_by(Shape.frame)
    )
    tracks: dict[int, DetectionTrack] = {}
    for row in session.execute(query):
        tracks.setdefault(row.track_id, []).append(
            _convert_row(row, 1.0, is_interpolated=row.box_origin == "interpolated")
        )
    return tracks


def load_verified_tracks(session: Session, sequence: Sequence, frames: list[int]) -> list[DetectionTrack]:
    """Return the tracks of `sequence` whose identities count as ground truth, restricted to `frames`."""
    in_frames = build_in_clause(Shape.frame, frames)
    return list(load_detection_tracks(session, sequence.id, in_frames, is_verified_track(sequence)).values())


def load_track_exits(session: Session, sequence_id: int) -> set[tuple[int, int]]:
    """Return the (track ID, frame) pairs after which a track is marked as outside."""
    query = select(Shape.track_id, Shape.frame).filter_by(sequence_id=sequence_id, is_last_before_outside=True)
    return {(track_id, frame) for track_id, frame in session.execute(query)}


def load_proposed_boxes(
    session: Session, sequence_id: int, start_frame: int, stop_frame: int
) -> dict[int, tuple[str, dict[int, Box]]]:
    """Return by track ID each pre-labeled track's class name and its boxes from `start_frame` up to `stop_frame`.

    The boxes come from the database because annotators may have merged or split the tracks since they were proposed.
    """
    query = (
        select(Shape, ObjectClass.name)
        .join(tables.Track, Shape.track_id == tables.Track.id)
        .join(ObjectClass)
        .join(PrelabelTrack)
        .where(Shape.sequence_id == sequence_id, Shape.frame >= start_frame, Shape.frame < stop_frame)
    )
    tracks: dict[int, tuple[str, dict[int, Box]]] = {}
    for shape, class_name in session.execute(query):
        tracks.setdefault(shape.track_id, (class_name, {}))[1][shape.frame] = shape.box
    return tracks


def insert_detections(
    session: Session, sequence_id: int, detections: Iterable[DetectedObject], class_ids: Mapping[str, int]
) -> None:
    """Insert the non-empty `detections` as untracked detections. `class_ids` maps class names to IDs."""
    rows = [
        {
            "sequence_id": sequence_id,
            "class_id": class_ids[detection.class_name],
            "frame": detection.frame,
            "score": detection.score,
            **detection.box._asdict(),
        }
        for detection in detections
    ]
    session.execute(insert(tables.DetectionRecord), rows)


def _convert_row(row: Any, score: float, *, is_interpolated: bool = False) -> DetectedObject:
    return DetectedObject(
        row.frame, Box(row.x0, row.y0, row.x1, row.y1), score, row.name, is_interpolated=is_interpolated
    )
