"""The default worker: a child process of the server, which is notified of new jobs through its standard input."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import get_args

from maskloop_server.context import AppContext
from maskloop_server.core.logging import configure_logging
from maskloop_server.core.settings import read_settings
from maskloop_server.db.models.jobs import QueueName
from maskloop_workers.queue_consumers import run_queue_consumers
from maskloop_workers.runtime.heartbeat import run_heartbeat
from maskloop_workers.runtime.process_tuning import tune_worker_process

_RESTART_DELAY_SECONDS = 1.0

logger = logging.getLogger(__name__)


@contextmanager
def supervise_embedded_worker(app_context: AppContext) -> Iterator[None]:
    """Keep a worker process running during the block, and point `app_context.notify_workers` at it."""
    stop_event = threading.Event()

    def start_worker() -> subprocess.Popen[bytes]:
        # -P prevents a `models` or `maskloop` directory in the working directory from being imported.
        process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, bufsize=0)
        assert process.stdin
        os.set_blocking(process.stdin.fileno(), False)  # An unresponsive worker must not block a save request.
        return process

    process = start_worker()

    def restart_on_exit() -> None:
        nonlocal process
        while (exit_code := process.wait()) is not None and not stop_event.wait(_RESTART_DELAY_SECONDS):
            logger.warning("The worker ended with code %s; starting another", exit_code)
            process = start_worker()

    def notify_worker(queue_name: QueueName) -> None:
        with suppress(OSError, ValueError):  # The process is being replaced, and its successor polls at start-up.
            assert process.stdin
            process.stdin.write(f"{queue_name}\n".encode())

    app_context.notify_workers = notify_worker
    threading.Thread(target=restart_on_exit, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=8)
        process.kill()


def main() -> None:
    tune_worker_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server handles Ctrl+C and then closes the pipe.
    app_context = AppContext(read_settings(), create=False)
    configure_logging(app_context.settings)
    with (
        run_heartbeat(app_context, get_args(QueueName)),
        run_queue_consumers(app_context, get_args(QueueName)) as wakeup_events,
    ):
        app_context.notify_workers = lambda queue_name: wakeup_events[queue_name].set()
        for line in sys.stdin:  # The pipe closes when the server exits, even if it was killed.
            wakeup_events[line.strip()].set()
    os._exit(0)  # A model that is still loading must not keep the process alive.


if __name__ == "__main__":
    main()
