"""Stores generated masks, without overwriting manual or approved ones."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from maskloop.active_learning.uncertainty import UncertaintyEstimate
from maskloop.masks.score_map import ScoreMap
from maskloop_server.annotations.sequences import begin_revision, mark_frames_changed
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.generation.overlap_uncertainty import update_overlap_uncertainty
from maskloop_server.statistics.counters import record_round


class GeneratedMask(NamedTuple):
    frame: int
    box_version: int
    rle: str
    score_map: ScoreMap
    uncertainty: UncertaintyEstimate
    fingerprint: str | None = None


def store_masks(
    session: Session,
    sequence: Sequence,
    track_id: int,
    manual_version: int,
    head_id: int | None,
    masks: Iterable[GeneratedMask],
) -> bool:
    """Store those of `masks` whose box version is current and whose shape is neither manual nor approved.

    Return False, and store nothing, if `manual_version` is no longer the track's.
    """
    revision = _begin_revision_if_current(session, sequence, track_id, manual_version)
    if revision is None:
        return False
    masks_by_frame = {mask.frame: mask for mask in masks}
    stored_shapes = session.scalars(select(Shape).where(Shape.track_id == track_id, Shape.frame.in_(masks_by_frame)))
    shapes = [
        shape
        for shape in stored_shapes
        if not shape.protected and shape.box_version == masks_by_frame[shape.frame].box_version
    ]
    regenerated_shapes = [shape for shape in shapes if shape.rle and shape.source_manual_version != manual_version]
    for shape in shapes:
        mask = masks_by_frame[shape.frame]
        if (shape.source_box_version, shape.source_manual_version) != (mask.box_version, manual_version):
            shape.previous_rle = shape.rle  # Not replaced when only the head has changed.
        shape.previous_mask_distance = (
            sequence.compute_mask_distance(shape.previous_rle, mask.rle) if shape.previous_rle else 0.0
        )
        if shape.rle != mask.rle:
            shape.rle, shape.polygons, shape.version = mask.rle, None, revision
        shape.origin, shape.score_map, (shape.model_uncertainty, shape.model_reason) = (
            "generated",
            mask.score_map.data,
            mask.uncertainty,
        )
        shape.source_box_version, shape.source_manual_version, shape.head_id = mask.box_version, manual_version, head_id
        shape.fingerprint = mask.fingerprint
    record_round(
        session, sequence.id, track_id, mask_changes=[shape.previous_mask_distance for shape in regenerated_shapes]
    )
    update_overlap_uncertainty(session, sequence, track_id, shapes)
    mark_frames_changed(session, sequence, masks_by_frame, revision)
    return True


def confirm_masks(
    session: Session, sequence: Sequence, track_id: int, manual_version: int, shape_versions: Mapping[int, int]
) -> bool:
    """Mark masks as current that the engine would regenerate unchanged.

    `shape_versions` holds each shape's expected version by frame. Return False, and change nothing, if `manual_version`
    is no longer the track's.
    """
    revision = _begin_revision_if_current(session, sequence, track_id, manual_version)
    if revision is None:
        return False
    is_unchanged_shape = (
        (Shape.track_id == track_id)
        & (Shape.frame == bindparam("target_frame"))
        & (Shape.version == bindparam("expected_version"))
    )
    current_values = {
        "source_box_version": Shape.box_version,
        "source_manual_version": manual_version,
        "previous_mask_distance": 0.0,
    }
    rows = [{"target_frame": frame, "expected_version": version} for frame, version in shape_versions.items()]
    session.connection().execute(update(Shape).where(is_unchanged_shape).values(current_values), rows)
    record_round(session, sequence.id, track_id, mask_changes=[0.0] * len(rows))
    mark_frames_changed(session, sequence, shape_versions, revision)
    return True


def _begin_revision_if_current(session: Session, sequence: Sequence, track_id: int, manual_version: int) -> int | None:
    """Start a revision of the track and return it, or return None if `manual_version` is no longer the track's."""
    revision = begin_revision(session, sequence)
    is_current_track = (Track.id == track_id) & (Track.manual_version == manual_version)
    return session.scalar(update(Track).where(is_current_track).values(revision=revision).returning(Track.revision))
