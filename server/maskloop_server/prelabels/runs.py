"""Requests pre-labelling runs, and queries their progress."""

from hashlib import sha256
from typing import Any

from sqlalchemy import Select, distinct, func, select
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.annotations.sequences import list_active_sequences
from maskloop_server.annotations.tracks import HAS_TRACKS
from maskloop_server.core.errors import NotFoundError
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.prelabels import PrelabelProgress, PrelabelRun, PrelabelTrack
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.jobs.service import request_job
from maskloop_server.model_registry.service import can_prelabel, find_best_model, find_model
from maskloop_server.prelabels.schemas import NewPrelabelRun, PrelabelParams, PrelabelRunView

DEFAULT_DETECTOR_NAME, MOTION_TRACKER_NAME = "detector", "motion"
_MAX_LISTED_RUNS = 100


def request_run(session: Session, project: Project, request: NewPrelabelRun, default_detector: str) -> Job | None:
    """Queue a pre-labelling job for `request`, or return None if no sequence is pending."""
    pending_sequences = list_pending_sequences(session, project)
    names = set(session.scalars(select(Sequence.name).filter_by(project_id=project.id)))
    if invalid_names := sorted(set(request.sequences) - {sequence.name for sequence in pending_sequences}):
        reason = "has tracks already, or is archived" if invalid_names[0] in names else "does not exist"
        raise InputError(f"Sequence {invalid_names[0]} {reason}")
    model = find_best_model(session, project, "trackrcnn") if not request.model and not request.labels else None
    if request.model and request.model != DEFAULT_DETECTOR_NAME and not is_detector_name(request.model):
        model = find_model(session, project, request.model, "trackrcnn")
        if not can_prelabel(model, project):
            raise InputError(f"{model.name} only adds masks to given boxes, or knows none of the project's classes")
        if request.labels:
            raise InputError(f"Only a detector's labels can be mapped. {model.name} knows the project's classes")
    tracker = (
        find_model(session, project, request.tracker, "tracker")
        if request.tracker and request.tracker != MOTION_TRACKER_NAME
        else None
    )
    if not request.tracker and not model:
        tracker = find_best_model(session, project, "tracker")
    params = PrelabelParams(
        model_id=model.id if model else None,
        detector=None
        if model
        else default_detector
        if request.model in (None, "", DEFAULT_DETECTOR_NAME)
        else request.model,
        tracker_id=tracker.id if tracker else None,
        motion=request.tracker == MOTION_TRACKER_NAME,
        labels=request.labels,
        sequence_ids=[
            sequence.id for sequence in pending_sequences if not request.sequences or sequence.name in request.sequences
        ],
    )
    if not params.sequence_ids:
        return None
    key = f"prelabel {project.id} {sha256(request.model_dump_json().encode()).hexdigest()}"
    for job in session.scalars(select(Job).filter_by(key=key, state="running")):  # Its runner may have crashed.
        if set(params.sequence_ids) <= set(job.params["sequence_ids"]):
            return job
    return request_job(session, "prelabel", project.id, key=key, params=params.model_dump(), urgent=True)


def is_detector_name(name: str) -> bool:
    """Return whether `name` is a hub id or a directory path. Those have a slash, unlike trained models' names."""
    return "/" in name or "\\" in name


def list_pending_sequences(session: Session, project: Project) -> list[Sequence]:
    """Return the active sequences of `project` that have no tracks, or that a run has labelled only in part."""
    completed_count = (
        select(func.max(PrelabelProgress.completed_frame_count))
        .where(PrelabelProgress.sequence_id == Sequence.id)
        .scalar_subquery()
    )
    return list_active_sequences(session, project.id, ~HAS_TRACKS | (completed_count < Sequence.frame_count))


def get_in_progress_sequence_ids(session: Session, project: Project) -> set[int]:
    """Return the ids of the sequences in the queued and running pre-labelling jobs of `project`."""
    jobs = select(Job.params).filter_by(project_id=project.id, kind="prelabel")
    active_params = session.scalars(jobs.where(Job.state.in_(("queued", "running"))))
    return {sequence_id for params in active_params for sequence_id in params["sequence_ids"]}


def get_resume_frame_index(session: Session, sequence: Sequence, run: PrelabelRun | None = None) -> int:
    """Return the index of the frame in `sequence` at which `run`, or a new run, resumes."""
    return count_completed_frames(session, sequence, run) or (
        sequence.frame_count if _has_tracks(session, sequence) else 0
    )


def count_completed_frames(session: Session, sequence: Sequence, run: PrelabelRun | None) -> int:
    """Return how many frames of `sequence` `run` has completed. Other runs count while the sequence has tracks."""
    progress_query = select(func.max(PrelabelProgress.completed_frame_count)).filter_by(sequence_id=sequence.id)
    return (
        session.scalar(
            progress_query if _has_tracks(session, sequence) else progress_query.filter_by(run_id=run and run.id)
        )
        or 0
    )


def _has_tracks(session: Session, sequence: Sequence) -> bool:
    return bool(session.scalar(select(Sequence.id).where(Sequence.id == sequence.id, HAS_TRACKS)))


def list_runs(session: Session, project: Project) -> list[PrelabelRunView]:
    """Return the latest runs of `project`, newest first."""
    query = _select_run_views().where(PrelabelRun.project_id == project.id).order_by(PrelabelRun.id.desc())
    return list(map(PrelabelRunView.model_validate, session.execute(query.limit(_MAX_LISTED_RUNS))))


def find_run(session: Session, project: Project, run_id: int | None) -> PrelabelRun:
    """Return the run `run_id`, or the latest if that is None. Runs that have been undone are excluded."""
    runs = session.scalars(select(PrelabelRun).filter_by(project_id=project.id, undone=False).order_by(PrelabelRun.id))
    if matching_runs := [run for run in runs if run_id in (None, run.id)]:
        return matching_runs[-1]
    raise NotFoundError(f"{project.name} has no run {'' if run_id is None else f'{run_id} '}left to undo")


def describe_run(session: Session, run: PrelabelRun) -> PrelabelRunView:
    return PrelabelRunView.model_validate(session.execute(_select_run_views().where(PrelabelRun.id == run.id)).one())


def _select_run_views() -> Select[*tuple[Any, ...]]:
    counts = func.count(distinct(Track.sequence_id)).label("sequences"), func.count(Track.id).label("tracks")
    return (
        select(PrelabelRun.id, PrelabelRun.source, PrelabelRun.created_at, PrelabelRun.undone, *counts)
        .select_from(PrelabelRun)
        .outerjoin(PrelabelTrack)
        .outerjoin(Track, (Track.id == PrelabelTrack.track_id) & ~Track.removed)
        .group_by(PrelabelRun.id)
    )
