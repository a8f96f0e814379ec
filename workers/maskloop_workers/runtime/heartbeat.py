"""The heartbeat thread that registers a worker in the database."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from maskloop_server.context import AppContext
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.engine import DATABASE_UNAVAILABLE_ERRORS
from maskloop_server.db.models.jobs import QueueName
from maskloop_server.jobs.workers import HEARTBEAT_INTERVAL_SECONDS, record_heartbeat, unregister_worker


@contextmanager
def run_heartbeat(app_context: AppContext, queue_names: Sequence[QueueName]) -> Iterator[None]:
    """Keep this process listed as a live worker for `queue_names` during the block."""
    started_at, stop_event = get_utc_now(), threading.Event()

    def send_heartbeats() -> None:
        while not stop_event.is_set():
            with suppress(*DATABASE_UNAVAILABLE_ERRORS), app_context.begin_transaction() as session:
                record_heartbeat(session, queue_names, started_at)
            stop_event.wait(HEARTBEAT_INTERVAL_SECONDS)
        with suppress(*DATABASE_UNAVAILABLE_ERRORS), app_context.begin_transaction() as session:
            unregister_worker(session)

    thread = threading.Thread(target=send_heartbeats, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join(1)
