"""Prometheus metrics and the request log."""

import logging
import time
from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maskloop_server.context import AppContext
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.jobs import Job, QueueName
from maskloop_server.jobs.workers import list_workers

_SLOW_REQUEST_SECONDS = 5

log = logging.getLogger("maskloop.requests")


class MetricsMiddleware:
    """Measures each API request's duration up to the start of its response."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._duration_histogram = Histogram(
            "maskloop_request_seconds", "API requests", ["route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_time = time.perf_counter()

        async def record_and_send(message: Message) -> None:
            if message["type"] == "http.response.start" and scope["path"].startswith("/api/"):
                self._record_request(scope, message["status"], time.perf_counter() - start_time)
            await send(message)

        await self._app(scope, receive, record_and_send)

    def _record_request(self, scope: Scope, status: int, seconds: float) -> None:
        self._duration_histogram.labels(getattr(scope.get("route"), "name", "none"), status).observe(seconds)
        principal = scope.get("state", {}).get("principal")
        level = logging.INFO if scope["method"] != "GET" or status >= 400 else logging.DEBUG
        level = logging.WARNING if status >= 500 or status == 429 or seconds > _SLOW_REQUEST_SECONDS else level
        log.log(
            level,
            "%s %r %d %.0f ms by %r",
            scope["method"],
            scope["path"],
            status,
            1000 * seconds,
            principal and principal.name,
        )


class _JobMetricsCollector(Collector):
    def __init__(self, app_context: AppContext) -> None:
        self._app_context = app_context

    def collect(self) -> Iterator[Metric]:
        job_gauge = GaugeMetricFamily("maskloop_jobs", "Jobs", labels=["lane", "state"])
        queue_age_gauge = GaugeMetricFamily(
            "maskloop_oldest_queued_seconds", "Age of the oldest queued job", labels=["lane"]
        )
        worker_gauge = GaugeMetricFamily("maskloop_workers", "Running workers", labels=["lane"])
        with self._app_context.begin_transaction() as session:
            query = select(Job.queue_name, Job.state, func.count(), func.min(Job.created_at)).group_by(
                Job.queue_name, Job.state
            )
            job_statistics = {
                (queue_name, state): (count, oldest_time)
                for queue_name, state, count, oldest_time in session.execute(query)
            }
            live_workers = list_workers(session)
        now = get_utc_now()
        for queue_name in get_args(QueueName):
            for state in ("queued", "running", "failed"):
                job_gauge.add_metric([queue_name, state], job_statistics.get((queue_name, state), (0, now))[0])
            queue_age_gauge.add_metric(
                [queue_name], (now - job_statistics.get((queue_name, "queued"), (0, now))[1]).total_seconds()
            )
            worker_gauge.add_metric([queue_name], sum(queue_name in worker.lanes for worker in live_workers))
        yield from (job_gauge, queue_age_gauge, worker_gauge)


def create_metrics_registry(app_context: AppContext | None) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    if app_context:
        registry.register(_JobMetricsCollector(app_context))
    return registry
