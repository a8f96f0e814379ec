"""Requests tracker training, and the linking of detections into tracks."""

from dataclasses import asdict
from hashlib import sha256

from sqlalchemy import ColumnElement, exists, func, insert, literal, select
from sqlalchemy.orm import Session, aliased

from maskloop.config.tracker import TrackerTrainingConfig
from maskloop.errors import InputError
from maskloop_server.annotations.sequences import list_active_sequences
from maskloop_server.annotations.tracks import HAS_TRACKS
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.linking import LinkedDetection
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.model_registry import TrainedModel
from maskloop_server.db.models.prelabels import PrelabelRun
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import DetectionRecord, Track
from maskloop_server.db.queries import get_row
from maskloop_server.jobs.service import request_job
from maskloop_server.linking.schemas import LinkingParams, LinkingResult, LinkingStatus, NewLinking
from maskloop_server.model_registry.service import find_model, list_project_models


def is_untracked() -> ColumnElement[bool]:
    """Return a condition on `DetectionRecord`: no run has linked it, apart from runs that have been undone."""
    link_conditions = (LinkedDetection.detection_id == DetectionRecord.id, LinkedDetection.run_id == PrelabelRun.id)
    return ~exists().where(*link_conditions, ~PrelabelRun.undone)


def is_verified_track(sequence: Sequence) -> ColumnElement[bool]:
    """Return a condition on `Track`: it is approved, or has neither a tracked box nor a proposed mask."""
    shape = aliased(Shape)
    is_predicted = (shape.box_origin == "tracked") | (shape.origin == "proposal")
    return (Track.state == "approved") | Track.id.not_in(
        select(shape.track_id).where(shape.sequence_id == sequence.id, is_predicted)
    )


def has_boxes(session: Session, sequence: Sequence) -> bool:
    has_detections_or_shapes = exists().where(DetectionRecord.sequence_id == sequence.id) | exists().where(
        Shape.sequence_id == sequence.id
    )
    return bool(session.scalar(select(has_detections_or_shapes)))


def mark_detections_linked(session: Session, run: PrelabelRun, sequence: Sequence, max_detection_id: int) -> int:
    """Link the untracked detections of `sequence` up to `max_detection_id` to `run`, and return their count."""
    conditions = (DetectionRecord.sequence_id == sequence.id, DetectionRecord.id <= max_detection_id, is_untracked())
    rows = select(DetectionRecord.id, literal(run.id)).where(*conditions)
    statement = insert(LinkedDetection).from_select(["detection_id", "run_id"], rows)
    return len(session.scalars(statement.returning(LinkedDetection.detection_id)).all())


def get_linking_status(session: Session, project: Project) -> LinkingStatus:
    sequence_ids = [sequence.id for sequence in list_active_sequences(session, project.id)]
    untracked_count_query = select(func.count(DetectionRecord.id)).where(
        DetectionRecord.sequence_id.in_(sequence_ids), is_untracked()
    )
    results_query = select(Job.result).filter_by(project_id=project.id, kind="link", state="done")
    last_result = session.scalar(results_query.order_by(Job.id.desc()).limit(1))
    return LinkingStatus(
        untracked=session.scalar(untracked_count_query) or 0,
        has_frames=bool(sequence_ids),
        has_tracks=bool(list_linkable_sequences(session, project.id, suggest_only=True)),
        last=LinkingResult.model_validate(last_result) if last_result and last_result["sequences"] else None,
    )


def list_linkable_sequences(session: Session, project_id: int, *, suggest_only: bool) -> list[Sequence]:
    has_untracked_detections = exists().where(DetectionRecord.sequence_id == Sequence.id, is_untracked())
    return list_active_sequences(session, project_id, HAS_TRACKS if suggest_only else has_untracked_detections)


def find_tracker_for_sequences(session: Session, project_id: int, sequences: list[Sequence]) -> TrainedModel | None:
    """Return the newest tracker that was trained on all of `sequences`. Trackers transfer poorly between cameras."""
    names = {sequence.name for sequence in sequences}
    trackers = list_project_models(session, get_row(session, Project, project_id), "tracker")
    return next(
        (
            tracker
            for tracker in trackers
            if tracker.file and not tracker.uploaded and names <= set(tracker.trained_on["sequences"])
        ),
        None,
    )


def request_tracker_training(session: Session, project: Project, config: TrackerTrainingConfig) -> Job:
    if not list_active_sequences(session, project.id):
        raise InputError(f"{project.name} has no video to learn from. Import some first.")
    key = f"train_tracker {project.id} {sha256(repr(config).encode()).hexdigest()}"
    return request_job(session, "train_tracker", project.id, key=key, params=asdict(config))


def request_linking(session: Session, project: Project, request: NewLinking) -> Job | None:
    """Queue a linking job for `request`, or return None if no sequence is linkable."""
    needs_training = request.model is not None or request.suggest_only
    if needs_training and request.tracker in ("iou", "sort"):
        raise InputError(f"The {request.tracker} tracker has no trained model and suggests no merges; use consistency")
    model = None if request.model is None else find_model(session, project, request.model, "tracker")
    if not list_linkable_sequences(session, project.id, suggest_only=request.suggest_only):
        return None
    params = LinkingParams(
        tracker="consistency" if needs_training else request.tracker,
        model_id=model.id if model else None,
        suggest_only=request.suggest_only,
    )
    key = f"link {project.id} {params.tracker} {params.model_id} {params.suggest_only}"
    return request_job(session, "link", project.id, key=key, params=params.model_dump(), urgent=True)
