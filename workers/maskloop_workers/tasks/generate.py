"""The `generate_track` job, which regenerates a track's stale masks in order of distance from the edited frame."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache, partial
from importlib.metadata import version

from maskloop_models.segmentation.engine import MaskEngine
from maskloop_models.segmentation.interface import MaskPrediction
from maskloop_server.generation.head_training import TrainingStage, is_training_due, request_training_if_due
from maskloop_server.generation.results import GeneratedMask, confirm_masks, store_masks
from maskloop_workers.loaders.engine_inputs import LoadedTrack, load_track
from maskloop_workers.loaders.engines import get_project_engine
from maskloop_workers.loaders.head_repository import HeadRepository, StoredHead
from maskloop_workers.runtime.job_context import JobContext
from maskloop_workers.tasks.train_head import train_head_if_due

_PACKAGE_VERSION = version("maskloop")
_NEAREST_FRAME_COUNT = 10
_STORE_INTERVAL_SECONDS = 0.4


class _JobSuperseded(Exception):
    """Raised when a newer correction of the track has queued another job, which makes these results obsolete."""


def generate_track_masks(job_context: JobContext) -> None:
    """Regenerate the stale masks of the job's track, fine-tuning its head if its manual masks have changed."""
    assert job_context.job.track_id is not None
    with job_context.app_context.begin_transaction() as session:
        track = load_track(job_context.app_context, session, job_context.job.track_id)
    if not track.stale_shapes:
        return
    engine = get_project_engine(job_context.app_context.settings, track.project.engine, job_context.report_progress)
    focus_frame = job_context.job.params.get("focus")
    shared_repository = HeadRepository(job_context.app_context, track.project, engine)
    if _is_training_due(job_context, "before_generation"):
        train_head_if_due(job_context, partial(job_context.report_progress, preemptible=True))
    track_repository = HeadRepository(job_context.app_context, track.project, engine, track.row.id)
    shared_head, track_head = shared_repository.load_current_head(), track_repository.load_current_head()
    # A track's head is used only if it is newer than the shared head and at least two visible manual masks remain.
    head = (
        track_head
        if (track_head.id or 0) > (shared_head.id or 0) and len(track.engine_input.visible_annotated_frames) > 1
        else shared_head
    )
    frames = sorted(track.stale_shapes, key=lambda frame: abs(frame - (focus_frame or 0)))
    last_training = track_repository.get_last_training()
    with suppress(_JobSuperseded):
        if len(track.engine_input.visible_annotated_frames) > 1 and (
            last_training is None or last_training.manual_version != track.row.manual_version
        ):
            nearest_frames = frames[:_NEAREST_FRAME_COUNT] if focus_frame is not None else []
            # The nearest frames are stored before the slower fine-tuning starts.
            _generate_frames(job_context, engine, track, head, nearest_frames)
            training = engine.fine_tune_head(track.engine_input, shared_head.weights, job_context.report_progress)
            if training.weights is None:
                frames = frames[len(nearest_frames) :]
            track_repository.record_training(
                job_context, training, len(track.engine_input.manual_masks), track.row.manual_version
            )
            head = head if training.weights is None else track_repository.load_current_head()
        _generate_frames(job_context, engine, track, head, frames)
    if _is_training_due(job_context, "after_generation"):
        with job_context.open_write_transaction() as session:
            request_training_if_due(session, track.project.id)


def _is_training_due(job_context: JobContext, stage: TrainingStage) -> bool:
    is_interactive = job_context.job.params.get("focus") is not None
    with job_context.app_context.begin_transaction() as session:
        return is_training_due(session, job_context.job.project_id, stage, is_interactive=is_interactive)


def _generate_frames(
    job_context: JobContext, engine: MaskEngine, track: LoadedTrack, head: StoredHead, frames: list[int]
) -> None:
    """Predict and store the masks of `frames` with `head`, keeping those whose fingerprint is unchanged."""
    track_version = track.sequence, track.row.id, track.row.manual_version

    @cache
    def hash_inputs(frame: int) -> str:
        return _compute_digest(
            _PACKAGE_VERSION, engine.model_name, head.id, engine.get_mask_dependencies(track.engine_input, frame)
        )

    def compute_fingerprint(frame: int, rle: str) -> str:
        return _compute_digest(hash_inputs(frame), rle)

    # A correction affects frames only up to the next manual mask on each side, unless it has changed the head.
    stale_shapes = {frame: track.stale_shapes[frame] for frame in frames}
    unchanged_versions = {
        frame: shape.version
        for frame, shape in stale_shapes.items()
        if shape.rle and shape.fingerprint == compute_fingerprint(frame, shape.rle)
    }
    if unchanged_versions:
        with job_context.open_write_transaction() as session:
            if not confirm_masks(session, *track_version, unchanged_versions):
                raise _JobSuperseded
    remaining_frames = [frame for frame in frames if frame not in unchanged_versions]
    completed = 0
    with closing(engine.predict_masks(track.engine_input, remaining_frames, head.weights)) as predictions:
        for batch in _batch_predictions(job_context, predictions, len(remaining_frames)):
            masks = [
                GeneratedMask(
                    frame,
                    stale_shapes[frame].box_version,
                    mask.rle,
                    score_map,
                    uncertainty,
                    compute_fingerprint(frame, mask.rle),
                )
                for frame, mask, score_map, uncertainty in batch
            ]
            with job_context.open_write_transaction() as session:
                if not store_masks(session, *track_version, head.id, masks):
                    raise _JobSuperseded
            completed += len(batch)
            if _NEAREST_FRAME_COUNT <= completed < len(remaining_frames):
                job_context.raise_if_preempted()


def _compute_digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def _batch_predictions(
    job_context: JobContext, predictions: Iterator[MaskPrediction], total: int
) -> Iterator[list[MaskPrediction]]:
    """Group `predictions` into batches of about `_STORE_INTERVAL_SECONDS`, and report progress out of `total`."""
    batch, batch_start_time = [], time.monotonic()
    for completed, prediction in enumerate(predictions, start=1):
        batch.append(prediction)
        if completed in (_NEAREST_FRAME_COUNT, total) or time.monotonic() - batch_start_time > _STORE_INTERVAL_SECONDS:
            yield batch
            batch, batch_start_time = [], time.monotonic()
        job_context.report_progress("Making masks", completed, total)
