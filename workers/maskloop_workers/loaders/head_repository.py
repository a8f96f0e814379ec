"""Storage of trained heads, with their training records in the database and their weights in files."""

from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from safetensors.torch import load, save
from sqlalchemy import ColumnElement, select

from maskloop_models.segmentation.engine import MaskEngine
from maskloop_models.segmentation.interface import HeadTrainingResult, HeadWeights
from maskloop_server.context import AppContext, reserve_storage_key
from maskloop_server.db.models.heads import HeadTrainingRecord
from maskloop_server.db.models.projects import Project
from maskloop_workers.runtime.job_context import JobContext


class StoredHead(NamedTuple):
    """A head's record id and weights. Both are None if no trained head exists."""

    id: int | None = None
    weights: HeadWeights | None = None


class HeadRepository:
    """The heads of one engine for the track `track_id`, or the project's shared heads if it is None."""

    def __init__(
        self, app_context: AppContext, project: Project, engine: MaskEngine, track_id: int | None = None
    ) -> None:
        self._app_context = app_context
        self._owner_columns = {
            "project_id": project.id,
            "track_id": track_id,
            "engine": project.engine,
            "model": engine.model_name,
        }

    def get_last_training(self) -> HeadTrainingRecord | None:
        return self._find_latest_record()

    def load_current_head(self) -> StoredHead:
        record = self._find_latest_record(HeadTrainingRecord.file.is_not(None))
        if record is None or record.file is None:
            return StoredHead()
        try:
            return StoredHead(record.id, _load_weights(self._app_context.fetch_file(record.file)))
        except FileNotFoundError:  # Another worker has just replaced the file. A head can always be retrained.
            return StoredHead()

    def record_training(
        self, job_context: JobContext, training: HeadTrainingResult, manual_mask_count: int, manual_version: int = 0
    ) -> None:
        """Store a record of `training`. If it produced weights, they replace the previous weights file."""
        with ExitStack() as stack:
            file_key = None
            if training.weights is not None:
                file_key = stack.enter_context(reserve_storage_key(self._app_context, "heads", ".safetensors"))
                self._app_context.get_local_path(file_key).write_bytes(save(training.weights))
                self._app_context.publish_key(file_key)
            replaced_keys = []
            with job_context.open_write_transaction() as session:
                for previous_record in (
                    session.scalars(select(HeadTrainingRecord).filter_by(**self._owner_columns)) if file_key else ()
                ):
                    replaced_keys += [previous_record.file] if previous_record.file else []
                    previous_record.file = None
                scores = {"score_before": training.score_before, "score_after": training.score_after}
                session.add(
                    HeadTrainingRecord(
                        **self._owner_columns,
                        **scores,
                        manual_mask_count=manual_mask_count,
                        manual_version=manual_version,
                        file=file_key,
                    )
                )
        for key in replaced_keys:
            self._app_context.remove_key(key)

    def _find_latest_record(self, *conditions: ColumnElement[bool]) -> HeadTrainingRecord | None:
        with self._app_context.begin_transaction() as session:
            return session.scalar(
                select(HeadTrainingRecord)
                .filter_by(**self._owner_columns)
                .where(*conditions)
                .order_by(HeadTrainingRecord.id.desc())
                .limit(1)
            )


@lru_cache(4)
def _load_weights(path: Path) -> HeadWeights:
    return load(path.read_bytes())
