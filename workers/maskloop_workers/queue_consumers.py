"""A worker's main loop: one consumer thread for each job queue, woken by a notification or by a polling timeout."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from maskloop_server.context import AppContext
from maskloop_server.db.models.jobs import QueueName
from maskloop_workers.runtime.job_runner import JobRunner, import_torch

_POLL_INTERVAL_SECONDS = 1.0
_SHUTDOWN_TIMEOUT_SECONDS = 5.0

logger = logging.getLogger(__name__)


@contextmanager
def run_queue_consumers(
    app_context: AppContext, queue_names: Iterable[QueueName]
) -> Iterator[dict[str, threading.Event]]:
    """Run a consumer thread for each of `queue_names`, and yield the events that make them poll immediately."""
    runner = JobRunner(app_context)
    wakeup_events: dict[str, threading.Event] = {}
    busy_queues: set[QueueName] = set()

    def consume_queue(queue_name: QueueName) -> None:
        while not runner.stop_event.is_set():
            wakeup_events[queue_name].clear()
            busy_queues.add(queue_name)
            runner.drain_queue(queue_name)
            busy_queues.remove(queue_name)
            wakeup_events[queue_name].wait(_POLL_INTERVAL_SECONDS)

    threads = []
    for queue_name in queue_names:
        wakeup_events[queue_name] = threading.Event()
        threads.append(threading.Thread(target=consume_queue, args=(queue_name,), name=queue_name, daemon=True))
        threads[-1].start()
    if wakeup_events.keys() & {"interactive", "regenerate"}:
        threading.Thread(target=_run_prefetcher, args=(runner, busy_queues), name="prefetch", daemon=True).start()
    try:
        yield wakeup_events
    finally:
        runner.stop_event.set()
        for wakeup_event in wakeup_events.values():
            wakeup_event.set()
        for thread in threads:
            thread.join(_SHUTDOWN_TIMEOUT_SECONDS)


def _run_prefetcher(runner: JobRunner, busy_queues: set[QueueName]) -> None:
    import_torch()  # Imported in this thread, so that jobs in the "files" queue do not wait for it.
    from maskloop_workers.cache_prefetch import run_prefetch_loop

    run_prefetch_loop(runner.app_context, lambda: not busy_queues, runner.stop_event)
