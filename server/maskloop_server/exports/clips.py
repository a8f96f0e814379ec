"""Conversion of a stored sequence to the `Clip` that exports and scoring read."""

from collections.abc import Collection, Iterable
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import cast

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.boxes import Box
from maskloop.labels import IGNORE, Clip, Label, Provenance
from maskloop.masks.mask import Mask
from maskloop_server.annotations.coverage import list_labeled_frames
from maskloop_server.annotations.originals import make_original_fetcher
from maskloop_server.annotations.visibility import compute_visible_masks
from maskloop_server.context import AppContext
from maskloop_server.db.models.masks import Shape, is_protected
from maskloop_server.db.models.projects import ObjectClass
from maskloop_server.db.models.sequences import Frame, Sequence
from maskloop_server.db.models.tracks import DetectionRecord, Track
from maskloop_server.exports.schemas import ExportReport, ExportScope
from maskloop_server.linking.service import is_untracked

_SHAPE_COLUMNS = (
    *(Shape.frame, Shape.track_id, Shape.x0, Shape.y0, Shape.x1, Shape.y1, Shape.box_origin),
    *(Shape.rle, Shape.origin, Shape.depth, Shape.drawn_version, Shape.score, Shape.score_map),
    *(Shape.source_box_version.label("source_box_version"), Shape.box_version),
    is_protected(Shape.origin, Shape.approved).label("protected"),
)
_BATCH_SIZE = 2000


def read_clip(
    app_context: AppContext,
    session: Session,
    sequence: Sequence,
    scope: ExportScope,
    report: ExportReport,
    include_generated_boxes: bool = True,
    frame_numbers: Collection[int] | None = None,
) -> Clip:
    """Read `frame_numbers` (by default the labeled frames) of `sequence`, and add the clip's counts to `report`.

    Objects outside `scope` are flagged as ignored. Without `include_generated_boxes`, a mask has a box only if the box
    was drawn or imported.
    """
    track_query = select(Track.id, ObjectClass.name, Track.number, Track.state).where(Track.sequence_id == sequence.id)
    tracks = {row[0]: row for row in session.execute(track_query.join(ObjectClass))}
    selected_frames = set(list_labeled_frames(session, sequence) if frame_numbers is None else frame_numbers)
    frame_rows = select(Frame.number, Frame.file, Frame.ignore_rle).filter_by(sequence_id=sequence.id)
    frames = [row for row in session.execute(frame_rows.order_by(Frame.number)) if row.number in selected_frames]
    query = select(*_SHAPE_COLUMNS).filter_by(sequence_id=sequence.id).order_by(Shape.frame, Shape.track_id)
    # Core rows are streamed in batches: ORM objects take twice as long, and all score maps need much memory.
    rows = cast(Iterable[Shape], session.connection().execute(query.execution_options(yield_per=_BATCH_SIZE)))
    regions: dict[int, Mask | None] = {frame: sequence.decode_mask(rle) for frame, _, rle in frames if rle}
    labels = []
    for frame, frame_shapes in groupby(rows, attrgetter("frame")):
        if frame not in selected_frames:
            continue
        shapes, region = list(frame_shapes), regions.get(frame)
        current_shapes = (shape for shape in shapes if not _is_outdated(sequence, shape))
        visible_masks, regions[frame] = compute_visible_masks(sequence, current_shapes, region.rle if region else None)
        for shape in shapes:
            _, name, number, state = tracks[shape.track_id]
            is_in_scope = scope == "all" or (shape.protected if scope == "checked" else state == "approved")
            mask = visible_masks.get(shape.track_id)
            has_box = (
                include_generated_boxes
                or not (mask and is_in_scope)
                or mask.is_empty
                or shape.box_origin in ("drawn", "imported")
            )
            box = Box(shape.x0, shape.y0, shape.x1, shape.y1) if has_box else None
            provenance = _get_provenance(shape) if mask else "unreviewed" if shape.box_origin == "tracked" else None
            labels.append(Label(frame, name, number, box, mask, switched_off=not is_in_scope, provenance=provenance))
            _count_label(report, labels[-1], shape.protected)
    labels += [
        Label(frame, IGNORE, None, mask=ignore_mask)
        for frame, ignore_mask in regions.items()
        if ignore_mask and not ignore_mask.is_empty
    ]
    report.frames += len(frames)
    report.tracks += len({label[1:3] for label in labels if label.track is not None and not label.switched_off})
    files, frames_key = {frame: file for frame, file, _ in frames}, sequence.frames_directory
    return Clip(
        sequence.name,
        sequence.height,
        sequence.width,
        list(files),
        labels
        + [
            label._replace(switched_off=scope != "all")
            for label in _read_detections(session, sequence)
            if label.frame in selected_frames
        ],
        lambda frame: app_context.fetch_file(f"{frames_key}/{files[frame]}"),
        sequence.split,
        sequence.frame_rate,
        {frame: Path(file).suffix for frame, file in files.items()},
        original_image=make_original_fetcher(app_context, sequence),
        pixel_aspect=sequence.pixel_aspect,
    )


def _get_provenance(shape: Shape) -> Provenance:
    return "manual" if shape.origin == "manual" else "inspected" if shape.protected else "unreviewed"


def _is_outdated(sequence: Sequence, shape: Shape) -> bool:
    """Return whether an unreviewed mask was made for an earlier box of `shape` and is mostly outside its box now."""
    if shape.protected or shape.rle is None or shape.source_box_version == shape.box_version:
        return False
    bounds = Box(*sequence.decode_mask(shape.rle).bounds())
    return 2 * bounds.intersect(Box(shape.x0, shape.y0, shape.x1, shape.y1)).area < bounds.area


def _count_label(report: ExportReport, label: Label, is_reviewed: bool) -> None:
    if label.switched_off:
        report.withheld += 1
        return
    report.boxes += 1
    if label.mask is None:
        report.missing += 1
    elif label.mask.is_empty:
        report.invisible += 1
    else:
        report.masks += 1
        report.unreviewed += not is_reviewed


def _read_detections(session: Session, sequence: Sequence) -> list[Label]:
    query = (
        select(DetectionRecord, ObjectClass.name).join(ObjectClass).where(DetectionRecord.sequence_id == sequence.id)
    )
    return [
        Label(
            detection.frame,
            name,
            None,
            Box(detection.x0, detection.y0, detection.x1, detection.y1),
            score=detection.score,
        )
        for detection, name in session.execute(query.where(is_untracked()).order_by(DetectionRecord.id))
    ]
