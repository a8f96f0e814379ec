"""The Celery worker of a team deployment, whose broker messages only signal that a job queue has new rows."""

from collections.abc import Sequence

from maskloop_server.context import AppContext
from maskloop_server.db.models.jobs import QueueName
from maskloop_server.jobs.broker import NOTIFY_TASK_NAME, create_celery_app, create_celery_notifier
from maskloop_server.maintenance.cleanup import run_periodic_cleanup
from maskloop_workers.queue_consumers import run_queue_consumers
from maskloop_workers.runtime.heartbeat import run_heartbeat


def run_celery_worker(app_context: AppContext, broker_url: str, queue_names: Sequence[QueueName]) -> None:
    """Run the jobs of `queue_names` until the process is terminated."""
    celery_app = create_celery_app(broker_url)
    app_context.notify_workers = create_celery_notifier(create_celery_app(broker_url))
    with (
        run_heartbeat(app_context, queue_names),
        run_periodic_cleanup(app_context),
        run_queue_consumers(app_context, queue_names) as wakeup_events,
    ):

        def wake_consumer(queue_name: QueueName) -> None:
            wakeup_events[queue_name].set()

        celery_app.task(wake_consumer, name=NOTIFY_TASK_NAME, shared=False)
        # The solo pool keeps all queue consumers in this process, where they share one model and feature cache.
        options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        celery_app.Worker(
            pool="solo", queues=queue_names, loglevel="WARNING", quiet=True, redirect_stdouts=False, **options
        ).start()
