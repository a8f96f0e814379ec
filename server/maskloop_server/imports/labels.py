"""Storage of a validated import plan. Existing labels and users' later changes are preserved."""

from itertools import count, groupby
from typing import Any
from uuid import uuid4

from sqlalchemy import insert

from maskloop.labels import MAX_INT32, Provenance
from maskloop_server.annotations.coverage import record_imported_frames
from maskloop_server.annotations.sequences import mark_frames_changed
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.tracks import Track
from maskloop_server.edits.changeset import Changeset
from maskloop_server.generation.service import request_masks
from maskloop_server.imports.existing_tracks import ExistingTrack, ExistingTrackIndex, TrackKey, load_existing_tracks
from maskloop_server.imports.matching import FileTrack, match_tracks
from maskloop_server.imports.merging import TrackUpdate, plan_track_update
from maskloop_server.imports.plan import ImportPlan, PlannedShape
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.untracked import store_detections, store_ignore_regions

_PROPOSAL_VALUES = {"origin": "proposal", "score": 0.5, "uncertainty": 0.5, "reason": "imported proposal"}
_MASK_STATES: dict[Provenance, dict[str, Any]] = {
    "manual": {"origin": "manual", "approved": False, "score": 0.0, "uncertainty": 0.0, "reason": None},
    "inspected": _PROPOSAL_VALUES | {"approved": True},
    "unreviewed": _PROPOSAL_VALUES | {"approved": False},
}


def store_labels(changeset: Changeset, plan: ImportPlan, class_ids: dict[int, int], request: ImportRequest) -> None:
    """Apply `plan` to the sequence of `changeset`, and request its masks. `class_ids` maps class numbers to ids."""
    session, sequence = changeset.session, changeset.sequence
    existing_tracks = load_existing_tracks(session, sequence)
    file_tracks = [
        FileTrack(TrackKey(class_ids[class_number], number), dict(sorted(shapes.items())))
        for (class_number, number), shapes in sorted(plan.tracks.items())
    ]
    matches, allocator = match_tracks(file_tracks, existing_tracks), _TrackNumberAllocator(existing_tracks, file_tracks)
    extended_ids, added_frames, covering_frames, new_tracks = set(), set[int](), set[int](), []
    for file_track in file_tracks:
        match, update = _plan_update(changeset, file_track, matches.get(file_track.key), request)
        plan.skipped.update(update.skipped)
        added_shapes = {frame: shape for frame, shape in update.added.items() if shape.bounds.area > 0}
        plan.skipped.update(["empty mask with no box"] * (len(update.added) - len(added_shapes)))
        if match:
            track = match.row
            _update_class(changeset, match, file_track, allocator, plan)
            _update_shapes(changeset, track, update.changed)
        elif added_shapes:
            track = changeset.add_track(file_track.key.class_id, allocator.allocate_number(file_track.key, plan))
            new_tracks.append(added_shapes)
        if added_shapes:
            _add_shapes(changeset, track, added_shapes)
            extended_ids.add(track.id)
            added_frames |= added_shapes.keys()
            covering_frames |= {frame for frame, shape in added_shapes.items() if shape.is_protected}
    has_new_regions = store_ignore_regions(changeset, plan, existing_tracks, new_tracks)
    store_detections(changeset, plan, class_ids)
    record_imported_frames(session, sequence, plan.labeled_frames)
    changeset.withdraw_occluded_approvals(covering_frames)
    edit = changeset.record_edit(uuid4().hex, "import", "import", focus_frame=None)
    if not (changeset.logged_changes or extended_ids or has_new_regions):
        session.delete(edit)
    mark_frames_changed(session, sequence, added_frames, changeset.revision)
    request_masks(session, sequence, extended_ids - {change.track_id for change in changeset.logged_changes})


class _TrackNumberAllocator:
    """Allocates each new or reclassified track its number in the file, or an unused one if that is in use."""

    def __init__(self, existing_tracks: ExistingTrackIndex, file_tracks: list[FileTrack]) -> None:
        rows = [track.row for track in existing_tracks.by_id.values()]
        self._used_keys = {TrackKey(row.class_id, row.number) for row in rows if not row.removed}
        used_numbers = {row.number for row in rows} | {track.key.number for track in file_tracks}
        start = max(used_numbers, default=0) % (MAX_INT32 - len(used_numbers)) + 1
        self._unused_numbers = (number for number in count(start) if number not in used_numbers)

    def allocate_number(self, key: TrackKey, plan: ImportPlan) -> int:
        number = next(self._unused_numbers) if key in self._used_keys else key.number
        if number != key.number:
            plan.notes.append(f"track {key.number} became track {number}, as its number was taken")
        self._used_keys.add(key._replace(number=number))
        return number


def _plan_update(
    changeset: Changeset, file_track: FileTrack, match: ExistingTrack | None, request: ImportRequest
) -> tuple[ExistingTrack | None, TrackUpdate]:
    """Return the stored track to change, or None for a new track, and the update to apply to it."""
    is_deleted = match and match.row.removed and not match.is_identity_edited
    if match is None or (is_deleted and request.replace):
        return None, TrackUpdate(added=file_track.shapes)
    update = plan_track_update(changeset.session, changeset.sequence, file_track, match, overwrite=request.replace)
    if update.conflict is None or (request.replace and not match.row.removed):
        return match, update
    if request.as_new_tracks:
        return None, TrackUpdate(added=file_track.shapes)
    overwrite_hint = "" if match.row.removed else "overwrite it with the replace option (--replace), or "
    raise ConflictError(f"{update.conflict}. Either {overwrite_hint}add it as a new track (--as-new-tracks)")


def _update_class(
    changeset: Changeset,
    match: ExistingTrack,
    file_track: FileTrack,
    allocator: _TrackNumberAllocator,
    plan: ImportPlan,
) -> None:
    """Give `match` the class of `file_track`, unless a user has chosen or reviewed its class."""
    if match.row.removed or match.row.class_id == file_track.key.class_id:
        return
    if match.has_manual_class or match.is_identity_edited or match.row.state in ("in_review", "approved"):
        plan.notes.append(f"track {match.row.number} keeps its class, because a person has worked on it")
        return
    track = changeset.open_track(match.row.id)
    track.class_id, track.number = file_track.key.class_id, allocator.allocate_number(file_track.key, plan)
    plan.notes.append(f"track {track.number} was there already, and has changed its class")


def _add_shapes(changeset: Changeset, track: Track, shapes: dict[int, PlannedShape]) -> None:
    """Bulk-insert `shapes` outside the edit log. They replace nothing, and a later edit logs them as its `before`."""
    revision = track.revision = changeset.revision
    if any(shape.mask and shape.provenance == "manual" for shape in shapes.values()):
        track.manual_version = revision
    common_values = {
        "sequence_id": changeset.sequence.id,
        "track_id": track.id,
        "version": revision,
        "box_version": revision,
    }
    version_values = {
        "source_box_version": revision,
        "source_manual_version": track.manual_version,
        "drawn_version": revision,
    }

    def build_row(frame: int, shape: PlannedShape) -> dict[str, Any]:
        row = (
            common_values
            | shape.bounds._asdict()
            | {"frame": frame, "box_origin": "imported" if shape.box else "derived"}
        )
        if shape.mask is None:
            return row
        mask_values = {
            "rle": shape.mask.rle,
            "depth": shape.depth,
            "edited_version": revision if shape.is_protected else 0,
        }
        return row | version_values | mask_values | _MASK_STATES[shape.provenance]

    for _, rows in groupby(sorted(map(build_row, shapes, shapes.values()), key=len), len):
        changeset.session.execute(insert(Shape).execution_options(render_nulls=True), list(rows))


def _update_shapes(changeset: Changeset, track: Track, planned_shapes: dict[int, PlannedShape]) -> None:
    for frame, shape in (changeset.open_shapes(track.id, planned_shapes) if planned_shapes else {}).items():
        planned_shape = planned_shapes[frame]
        if planned_shape.box:
            shape.box, shape.box_origin, shape.box_version = planned_shape.box, "imported", changeset.revision
        if planned_shape.mask:
            for name, value in _MASK_STATES[planned_shape.provenance].items():
                setattr(shape, name, value)
            shape.rle, shape.polygons, shape.depth = planned_shape.mask.rle, None, planned_shape.depth
            shape.source_box_version, shape.source_manual_version = shape.box_version, track.manual_version
            shape.drawn_version = changeset.revision
