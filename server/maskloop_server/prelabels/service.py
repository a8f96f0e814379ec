"""Stores the tracks of a pre-labelling run, and removes them when the run is undone."""

from collections.abc import Iterable
from collections.abc import Sequence as ReadOnlySequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import delete, exists, func, insert, select, update
from sqlalchemy.orm import Session

from maskloop.active_learning.uncertainty import UncertaintyEstimate
from maskloop.boxes import Box
from maskloop.masks.mask import Mask
from maskloop.masks.score_map import ScoreMap
from maskloop_server.annotations.sequences import begin_revision, mark_frames_changed
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape, is_protected
from maskloop_server.db.models.prelabels import PrelabelProgress, PrelabelRun, PrelabelTrack
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.models.workflow import Comment, TrackStateTransition
from maskloop_server.db.queries import build_in_clause, get_row
from maskloop_server.edits.net_changes import find_edited_track_ids
from maskloop_server.generation.service import request_masks
from maskloop_server.jobs.service import cancel_job
from maskloop_server.prelabels.schemas import PrelabelUndoResult

_DEFAULT_UNCERTAINTY = UncertaintyEstimate(0.0, "not checked yet")


class ProposedShape(NamedTuple):
    frame: int
    box: Box
    is_interpolated: bool = False  # The box was interpolated.
    mask: Mask | None = None  # If None, mask generation is requested.
    uncertainty: UncertaintyEstimate = _DEFAULT_UNCERTAINTY
    score: float = 0.0
    score_map: ScoreMap | None = None


class ProposedTrack(NamedTuple):
    class_name: str
    shapes: ReadOnlySequence[ProposedShape]  # At least one, in order.
    track_id: int | None = None  # An existing track that `shapes` extend.


def begin_run(session: Session, job: Job, source: str) -> PrelabelRun:
    """Create the run of `job` and `source`, or return the existing one if the job is resuming."""
    run = session.scalar(select(PrelabelRun).filter_by(job_id=job.id, source=source, undone=False))
    if run is None:
        run = PrelabelRun(project_id=job.project_id, job_id=job.id, source=source)
        session.add(run)
        session.flush()
    return run


def store_tracks(session: Session, run: PrelabelRun, sequence: Sequence, tracks: Iterable[ProposedTrack]) -> list[int]:
    """Insert the shapes of `tracks`, and return each track's id. No stored shape is changed."""
    revision = begin_revision(session, sequence)
    class_ids = {
        object_class.name.casefold(): object_class.id
        for object_class in get_row(session, Project, sequence.project_id).classes
    }
    number = session.scalar(select(func.max(Track.number)).filter_by(sequence_id=sequence.id)) or 0
    track_ids, frames = [], set[int]()
    for class_name, shapes, track_id in tracks:
        track = _find_extendable_track(session, track_id, shapes[0].frame) if track_id else None
        if track is None:
            if class_name.casefold() not in class_ids:
                raise ConflictError(f"The project has no class {class_name} any more")
            number += 1
            track = Track(sequence_id=sequence.id, class_id=class_ids[class_name.casefold()], number=number)
            session.add(track)
            session.flush()
            session.add(PrelabelTrack(track_id=track.id, run_id=run.id))
        track.revision = revision
        rows = [
            _build_shape_row(shape, revision) | {"sequence_id": sequence.id, "track_id": track.id} for shape in shapes
        ]
        session.execute(insert(Shape).execution_options(render_nulls=True), rows)
        track_ids.append(track.id)
        frames.update(shape.frame for shape in shapes)
    mark_frames_changed(session, sequence, frames, revision)
    if track_ids:
        request_masks(session, sequence, set(track_ids))
    return track_ids


def record_run_progress(session: Session, run: PrelabelRun, sequence: Sequence, completed_frame_count: int) -> None:
    """Store `completed_frame_count` for `run` and `sequence`.

    The run takes over the tracks that earlier runs made in the sequence, so that one undo removes them all.
    """
    is_other_run = (PrelabelProgress.sequence_id == sequence.id) & (PrelabelProgress.run_id != run.id)
    if earlier_run_ids := session.scalars(
        delete(PrelabelProgress).where(is_other_run).returning(PrelabelProgress.run_id)
    ).all():
        in_sequence = PrelabelTrack.track_id.in_(select(Track.id).filter_by(sequence_id=sequence.id))
        session.execute(
            update(PrelabelTrack).where(in_sequence, PrelabelTrack.run_id.in_(earlier_run_ids)).values(run_id=run.id)
        )
    session.merge(PrelabelProgress(run_id=run.id, sequence_id=sequence.id, completed_frame_count=completed_frame_count))


def undo_run(session: Session, run: PrelabelRun) -> PrelabelUndoResult:
    """Cancel the job of `run`, and remove its tracks, except those that a user has changed.

    An edit, a comment or a state transition that has been undone does not count as a change.
    """
    if job := run.job_id and session.get(Job, run.job_id):
        with suppress(ConflictError):  # The job has already ended.
            cancel_job(session, job)
    is_run_track = Track.id.in_(select(PrelabelTrack.track_id).filter_by(run_id=run.id))
    is_user_shape = is_protected(Shape.origin, Shape.approved) | Shape.box_origin.in_(("imported", "drawn"))
    has_user_changes = (
        exists().where(TrackStateTransition.track_id == Track.id)
        | exists().where(Shape.track_id == Track.id, is_user_shape)
        | exists().where(Comment.track_id == Track.id)
    )
    removed_count = 0
    sequences = (
        select(Sequence).where(Sequence.id.in_(select(Track.sequence_id).where(is_run_track))).order_by(Sequence.id)
    )
    for sequence in session.scalars(sequences).all():
        if sequence.archived or get_row(session, Project, run.project_id).archived:
            raise ConflictError(f"Sequence {sequence.name} is archived. Restore it to undo this run.")
        revision = begin_revision(session, sequence)
        unchanged_tracks_query = select(Track.id).where(
            is_run_track, Track.sequence_id == sequence.id, ~Track.removed, ~has_user_changes
        )
        candidate_ids = set(session.scalars(unchanged_tracks_query))
        # The rows stay, so that open editors learn of the removal. Number 0 frees theirs for the next run.
        removal_statement = update(Track).where(
            build_in_clause(Track.id, candidate_ids - find_edited_track_ids(session, candidate_ids))
        )
        for track_id in session.scalars(
            removal_statement.values(removed=True, number=0, revision=revision).returning(Track.id)
        ).all():
            frames = session.scalars(delete(Shape).filter_by(track_id=track_id).returning(Shape.frame)).all()
            mark_frames_changed(session, sequence, frames, revision)
            removed_count += 1
    session.execute(delete(PrelabelProgress).filter_by(run_id=run.id))
    run.undone = True
    kept_count = session.scalar(select(func.count()).select_from(Track).where(is_run_track, ~Track.removed))
    return PrelabelUndoResult(removed_tracks=removed_count, kept_tracks=kept_count or 0)


def _find_extendable_track(session: Session, track_id: int, frame: int) -> Track | None:
    """Return the track `track_id` if it can be extended from `frame`.

    Return None if it has been removed, submitted for review, marked outside, or extended to `frame` already.
    """
    track = session.get(Track, track_id)
    last_shape = session.scalar(select(Shape).filter_by(track_id=track_id).order_by(Shape.frame.desc()).limit(1))
    if (
        track is None
        or last_shape is None
        or last_shape.frame >= frame
        or last_shape.is_last_before_outside
        or track.state in ("in_review", "approved")
    ):
        return None
    return track


def _build_shape_row(shape: ProposedShape, revision: int) -> dict[str, Any]:
    return {
        "frame": shape.frame,
        **{name: float(value) for name, value in shape.box._asdict().items()},
        "box_origin": "interpolated" if shape.is_interpolated else "tracked",
        "version": revision,
        "box_version": revision,
        "origin": "generated" if shape.mask else None,
        "rle": shape.mask and shape.mask.rle,
        "score": shape.score,
        "score_map": shape.score_map and shape.score_map.data,
        **dict.fromkeys(("uncertainty", "model_uncertainty"), shape.uncertainty.probability),
        **dict.fromkeys(("reason", "model_reason"), shape.uncertainty.reason),
        # The mask is current until the track has a manual mask, after which it is regenerated.
        "source_box_version": revision,
        "source_manual_version": 0,
    }
