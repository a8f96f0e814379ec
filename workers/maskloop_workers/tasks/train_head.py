"""The `train_head` job, which trains the head that all tracks of a project share."""

import threading

from sqlalchemy import select
from sqlalchemy.orm import Session

from maskloop.progress import ProgressCallback
from maskloop_models.segmentation.interface import TrackInput
from maskloop_server.context import AppContext
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import get_row
from maskloop_server.generation.head_training import is_training_due
from maskloop_workers.loaders.engine_inputs import load_frame_source, load_track
from maskloop_workers.loaders.engines import get_project_engine
from maskloop_workers.loaders.head_repository import HeadRepository
from maskloop_workers.runtime.job_context import JobContext

_training_lock = threading.Lock()


def train_head(job_context: JobContext) -> None:
    train_head_if_due(job_context, job_context.report_progress)


def train_head_if_due(job_context: JobContext, progress: ProgressCallback) -> None:
    """Retrain the project's shared head if enough manual masks have been added since its last training."""
    while not _training_lock.acquire(timeout=0.1):
        progress("Waiting for the shared head", 0, 1)
    try:
        with job_context.app_context.begin_transaction() as session:
            project = get_row(session, Project, job_context.job.project_id)
            if not is_training_due(session, project.id):
                return
            tracks = _load_annotated_tracks(job_context.app_context, session, project)
        engine = get_project_engine(job_context.app_context.settings, project.engine, progress)
        manual_mask_count = sum(len(track.manual_masks) for track in tracks)
        HeadRepository(job_context.app_context, project, engine).record_training(
            job_context, engine.train_shared_head(tracks, progress), manual_mask_count
        )
    finally:
        _training_lock.release()


def _load_annotated_tracks(app_context: AppContext, session: Session, project: Project) -> list[TrackInput]:
    """Return the engine input of every track in `project` that has a manual mask."""
    tracks = []
    for sequence in session.scalars(select(Sequence).filter_by(project_id=project.id).order_by(Sequence.id)).all():
        track_id_query = select(Shape.track_id).filter_by(sequence_id=sequence.id, origin="manual").distinct()
        frame_source = load_frame_source(app_context, session, sequence)
        tracks += [
            load_track(app_context, session, track_id, frame_source).engine_input
            for track_id in sorted(session.scalars(track_id_query))
        ]
    return tracks
