"""The speed-up of mask generation on real video from one worker to two."""

import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import psutil
from sqlalchemy import delete, select

from harness.polling import wait_until
from harness.team.deployment import PROJECT_ID, Deployment, create_deployment
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.masks import Shape


def measure_worker_scaling(directory: Path, data_directory: Path, boxes_per_track: int) -> dict[str, Any]:
    """Time the first `boxes_per_track` boxes of each track in KITTI 0017, which is imported as two sequences."""
    boxes_path = directory / "boxes.txt"
    rows = (data_directory / "kitti/label_02/0017.txt").read_text().splitlines(keepends=True)
    rows_by_track = defaultdict(list)
    for row in rows:
        rows_by_track[row.split()[1]].append(row)
    boxes_path.write_text("".join(row for track_rows in rows_by_track.values() for row in track_rows[:boxes_per_track]))
    seconds, masks = {}, {}
    for worker_count in (1, 2):
        with create_deployment(directory / str(worker_count), is_team=True) as deployment:
            for name in "ab":
                deployment.installation.run_json_command(
                    "import", "p", data_directory / "kitti/images/0017", "--boxes", boxes_path, "--name", name
                )
            seconds[worker_count] = _time_batch(deployment, worker_count)
            with deployment.app_context.begin_transaction() as session:
                masks[worker_count] = session.execute(select(Shape.rle).order_by(Shape.track_id, Shape.frame)).all()
    return {
        "masks": len(masks[1]),
        "seconds": seconds,
        "speed_up": round(seconds[1] / seconds[2], 2),
        "masks_differing": sum(
            first != second or first.rle is None for first, second in zip(masks[1], masks[2], strict=True)
        ),
    }


def _time_batch(deployment: Deployment, worker_count: int) -> float:
    """Return the seconds from the request to the last mask, with `worker_count` workers whose models are loaded."""
    installation = deployment.installation
    with deployment.app_context.begin_transaction() as session:
        session.execute(delete(Job))  # Delete the import's jobs, so that generation starts only on request.
    extra_workers = [installation.start_command("worker") for _ in range(worker_count - 1)]
    installation.start_server()
    processes = [psutil.Process(worker.pid) for worker in (installation.worker, *extra_workers)]
    wait_until(lambda: len(installation.api.get("/workers").json()) == worker_count)
    wait_until(lambda: all(process.cpu_percent(1) < 10 for process in processes))
    start_time = time.perf_counter()
    installation.api.post(f"/projects/{PROJECT_ID}/generate").raise_for_status()
    wait_until(
        lambda: all(job["state"] == "done" for job in installation.list_jobs(PROJECT_ID)),
        600,
        poll_interval_seconds=0.25,
    )
    return round(time.perf_counter() - start_time, 2)
