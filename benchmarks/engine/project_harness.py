"""A project in a temporary installation, driven through the server's services and jobs."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from sqlalchemy import select, update

from benchmarks.engine.data import GroundTruthTrack
from harness.accounts import PASSWORD
from maskloop.progress import ignore_progress
from maskloop_server.accounts.passwords import hash_password
from maskloop_server.accounts.principal import Principal
from maskloop_server.accounts.users import create_user
from maskloop_server.annotations.visibility import compute_visible_masks
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape
from maskloop_server.db.models.projects import EngineName
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import get_row
from maskloop_server.edits.service import NewEdit, apply_edit
from maskloop_server.generation.head_training import request_training_if_due
from maskloop_server.imports.schemas import ImportRequest
from maskloop_server.imports.service import import_sequence
from maskloop_server.projects.service import get_project_by_name
from maskloop_server.review.recommendations import list_keyframe_recommendations
from maskloop_server.review.service import list_review_queue
from maskloop_workers.runtime.inline_runner import run_jobs_to_completion

MaskKey = tuple[GroundTruthTrack, int]  # A track and a frame.

_PROJECT_NAME = "benchmark"


class BenchmarkProject:
    def __init__(self, app_context: AppContext, tracks: list[GroundTruthTrack], engine: EngineName) -> None:
        self.app_context = app_context
        self.manual_keys: set[MaskKey] = set()
        self.track_rows: dict[GroundTruthTrack, Track] = {}
        for directory in dict.fromkeys(track.directory for track in tracks):
            tracks_by_number = {track.number: track for track in tracks if track.directory == directory}
            boxes_path = app_context.get_local_path("boxes.txt")
            boxes_path.write_text(
                "".join(line for track in tracks_by_number.values() for line in _format_kitti_lines(track))
            )
            report = import_sequence(
                app_context, ImportRequest(_PROJECT_NAME, directory.name, directory, boxes_path, engine=engine)
            )
            with app_context.begin_transaction() as session:
                rows = session.scalars(select(Track).filter_by(sequence_id=report.sequence_id))
                self.track_rows |= {tracks_by_number[row.number]: row for row in rows}
        with app_context.begin_transaction() as session:
            owner = create_user(session, "owner", hash_password(PASSWORD), is_owner=True)
            self._annotator = Principal(owner.id, "simulated annotator", True, {})
        self._tracks_by_id = {row.id: track for track, row in self.track_rows.items()}

    def build_correction(self, mask_key: MaskKey) -> dict[str, Any]:
        """Return the edit request that sets the ground-truth mask at `mask_key`."""
        track, frame = mask_key
        operation = {
            "track_id": self.track_rows[track].id,
            "frame": frame,
            "base_version": 0,
            "rle": track.true_masks[frame].rle,
        }
        return {"key": uuid4().hex, "operations": [{"type": "set_mask", **operation}]}

    def draw_masks(self, mask_keys: Iterable[MaskKey]) -> None:
        for mask_key in mask_keys:
            with self.app_context.begin_transaction() as session:
                sequence = get_row(session, Sequence, self.track_rows[mask_key[0]].sequence_id)
                apply_edit(session, sequence, NewEdit(**self.build_correction(mask_key)), self._annotator)
            self.manual_keys.add(mask_key)

    def draw_quartile_masks(self) -> None:
        self.draw_masks((track, frame) for track in self.track_rows for frame in track.quartile_frames)

    def generate_masks(self) -> None:
        """Request head training if it is due, and run all queued jobs to completion."""
        with self.app_context.begin_transaction() as session:
            request_training_if_due(session, get_project_by_name(session, _PROJECT_NAME).id)
            queued_job_ids = list(session.scalars(select(Job.id).filter_by(state="queued")))
        run_jobs_to_completion(self.app_context, queued_job_ids, ignore_progress)

    def clear_fingerprints(self) -> None:
        with self.app_context.begin_transaction() as session:
            session.execute(update(Shape).values(fingerprint=None))

    def compute_ious(self) -> dict[MaskKey, float]:
        """Return the IoU of every mask with its ground truth after overlap resolution, as in an export."""
        ious = {}
        with self.app_context.begin_transaction() as session:
            shapes_by_frame = defaultdict(list)
            for shape in session.scalars(select(Shape)):
                shapes_by_frame[shape.sequence_id, shape.frame].append(shape)
            for (sequence_id, frame), shapes in shapes_by_frame.items():
                for track_id, mask in compute_visible_masks(get_row(session, Sequence, sequence_id), shapes)[0].items():
                    track = self._tracks_by_id[track_id]
                    ious[track, frame] = mask.iou(track.true_masks[frame]) if frame in track.true_masks else 0.0
        return ious

    def compute_generated_ious(self) -> dict[MaskKey, float]:
        return {mask_key: iou for mask_key, iou in self.compute_ious().items() if mask_key not in self.manual_keys}

    def list_queue(self, limit: int | None = None) -> list[MaskKey]:
        with self.app_context.begin_transaction() as session:
            items = list_review_queue(session, get_project_by_name(session, _PROJECT_NAME), limit=limit)
        return [(self._tracks_by_id[item.track_id], item.frame) for item in items]

    def get_recommendations(self) -> dict[GroundTruthTrack, Any]:
        with self.app_context.begin_transaction() as session:
            sequences = session.scalars(select(Sequence)).all()
            return {
                self._tracks_by_id[item.track_id]: item
                for sequence in sequences
                for item in list_keyframe_recommendations(session, sequence)
            }


@contextmanager
def create_benchmark_project(tracks: list[GroundTruthTrack], engine: EngineName = "sam2") -> Iterator[BenchmarkProject]:
    with tempfile.TemporaryDirectory() as home:
        app_context = AppContext(Settings(home=Path(home), database_url=None, broker_url=None))
        try:
            yield BenchmarkProject(app_context, tracks, engine)
        finally:
            app_context.engine.dispose()


def _format_kitti_lines(track: GroundTruthTrack) -> Iterator[str]:
    for frame, box in track.boxes.items():
        yield f"{frame} {track.number} Car 0 0 0 {' '.join(map(str, box))} 0 0 0 0 0 0 0\n"
