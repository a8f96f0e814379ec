"""A backup that is taken while annotators save edits, and restored on the other database backend."""

import filecmp
import time
from typing import Any

from sqlalchemy import func, select

from harness.polling import wait_until
from harness.team.annotators import run_annotators
from harness.team.consistency_check import count_discrepancies, count_stored_edit_keys
from harness.team.deployment import Deployment
from maskloop_server.db.models.masks import Shape


def measure_backup_under_load(
    source: Deployment, target: Deployment, annotator_count: int, frame_count: int
) -> dict[str, Any]:
    """Back up `source` under load, restore it into the empty `target`, and return timings and discrepancies."""
    archive = source.installation.home.parent / "backup.zip"
    source.installation.start_server()
    with run_annotators(source, annotator_count, 0.5, redraw_frame_count=frame_count) as log:
        wait_until(lambda: len(log.acknowledged_edits) > 2 * annotator_count)
        keys_before_backup = set(log.acknowledged_edits)
        backup_seconds = _time_command(source, "backup", archive)
    restore_seconds = _time_command(target, "restore", archive)
    restored_keys = count_stored_edit_keys(target.app_context)
    frame_paths = [
        str(path.relative_to(source.installation.home))
        for path in source.app_context.get_local_path("frames").rglob("*.jpg")
    ]
    with target.app_context.begin_transaction() as session:
        mask_count = session.scalar(select(func.count(Shape.rle)))
    return {
        "masks": mask_count,
        "saves_before": len(keys_before_backup),
        "saves_during": len(log.acknowledged_edits) - len(keys_before_backup),
        "failures": dict(log.failure_counts),
        "earlier_saves_missing": len(keys_before_backup - restored_keys.keys()),
        **count_discrepancies(
            target.app_context, {key: edit for key, edit in log.acknowledged_edits.items() if key in restored_keys}
        ),
        "frames_differing": len(frame_paths)
        - len(filecmp.cmpfiles(source.installation.home, target.installation.home, frame_paths, shallow=False)[0]),
        "backup_seconds": backup_seconds,
        "restore_seconds": restore_seconds,
    }


def _time_command(deployment: Deployment, *arguments: object) -> float:
    """Run the command `arguments`, and return its duration in seconds."""
    start_time = time.perf_counter()
    completed_process = deployment.installation.run_command(*arguments)
    if completed_process.returncode:
        raise RuntimeError(completed_process.stderr)
    return round(time.perf_counter() - start_time, 1)
