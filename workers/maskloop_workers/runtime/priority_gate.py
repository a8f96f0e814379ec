"""Cooperative scheduling between the job queues of one worker process."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from maskloop_server.db.models.jobs import Job, QueueName

_QUEUES_BY_PRIORITY: tuple[QueueName, ...] = get_args(QueueName)
# After the maximum pause, a queue runs for one time slice, so that frequent edits cannot starve an export.
_MAX_PAUSE_SECONDS = 2
_TIME_SLICE_SECONDS = 1


class QueuePriorityGate:
    """Pauses lower-priority queues, which share the processor, while a user waits for a job of a higher one."""

    def __init__(self) -> None:
        self._urgent_job_counts: Counter[QueueName] = Counter()
        self._time_slice_deadlines: dict[QueueName, float] = {}
        self._condition = threading.Condition()

    @contextmanager
    def register_job(self, job: Job) -> Iterator[None]:
        """Count `job` as running during the block. It pauses lower queues only if its `priority` is positive."""
        self._update_urgent_count(job, 1)
        try:
            yield
        finally:
            self._update_urgent_count(job, -1)

    def wait_for_higher_priority(self, queue_name: QueueName) -> None:
        """Block until no queue above `queue_name` runs an urgent job, for at most `_MAX_PAUSE_SECONDS`."""
        if time.monotonic() < self._time_slice_deadlines.get(queue_name, 0):
            return
        higher_queues = _QUEUES_BY_PRIORITY[: _QUEUES_BY_PRIORITY.index(queue_name)]
        with self._condition:
            if not self._condition.wait_for(
                lambda: not any(self._urgent_job_counts[name] for name in higher_queues), _MAX_PAUSE_SECONDS
            ):
                self._time_slice_deadlines[queue_name] = time.monotonic() + _TIME_SLICE_SECONDS

    def _update_urgent_count(self, job: Job, delta: int) -> None:
        with self._condition:
            self._urgent_job_counts[job.queue_name] += delta * (job.priority > 0)
            self._condition.notify_all()
