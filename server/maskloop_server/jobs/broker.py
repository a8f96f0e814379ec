"""Notification of Celery workers. A lost message only delays a job, because workers also poll the database."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

from celery import Celery
from kombu.common import Broadcast
from kombu.exceptions import OperationalError

from maskloop_server.core.errors import ServiceUnavailableError
from maskloop_server.db.models.jobs import QueueName

NOTIFY_TASK_NAME = "maskloop.wake"

log = logging.getLogger(__name__)


def create_celery_app(broker_url: str) -> Celery:
    app = Celery("maskloop", set_as_current=False)
    app.conf.update(
        broker_read_url=broker_url,  # Another program's CELERY_BROKER_URL would override `broker_url`.
        broker_write_url=broker_url,
        accept_content=["json"],
        worker_hijack_root_logger=False,
        worker_enable_remote_control=False,
        # Every worker of a queue is notified, so an idle one claims the job instead of the next in round-robin order.
        task_queues=[Broadcast(queue_name) for queue_name in get_args(QueueName)],
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 5},
    )
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except (OperationalError, KeyError, ValueError) as error:
        raise ServiceUnavailableError(f"The broker in MASKLOOP_BROKER_URL cannot be reached: {error}") from error
    return app


def create_celery_notifier(app: Celery) -> Callable[[QueueName], None]:
    # Messages are sent from a thread, so that an unreachable broker cannot block a save.
    executor = ThreadPoolExecutor(1, "wake")
    pending_queues: set[QueueName] = set()

    def send_notification(queue_name: QueueName) -> None:
        pending_queues.discard(queue_name)
        try:
            # Celery does not declare a broadcast's exchange, and on Redis an undeclared one drops messages.
            app.send_task(
                NOTIFY_TASK_NAME, [queue_name], queue=queue_name, declare=[app.amqp.queues[queue_name].exchange]
            )
        except OperationalError as error:
            log.warning("The broker cannot be reached: %s", error)

    def notify_queue(queue_name: QueueName) -> None:
        if queue_name not in pending_queues:
            pending_queues.add(queue_name)
            executor.submit(send_notification, queue_name)

    return notify_queue
