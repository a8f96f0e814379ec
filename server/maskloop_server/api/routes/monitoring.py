"""The routes for the health check, metrics and worker status."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import select

from maskloop_server.api.access import CurrentLead
from maskloop_server.api.dependencies import SessionDep
from maskloop_server.core.schemas import ResponseSchema
from maskloop_server.jobs.schemas import WorkerView
from maskloop_server.jobs.workers import list_workers

router = APIRouter(tags=["monitoring"])


class HealthStatus(ResponseSchema):
    status: Literal["ok"]


@router.get("/health")
def get_health(session: SessionDep) -> HealthStatus:
    """503 while the database does not answer. Nothing else is needed for a save."""
    session.execute(select(1))
    return HealthStatus(status="ok")


@router.get("/metrics", response_class=Response)
def get_metrics(request: Request, _: CurrentLead) -> Response:
    """For Prometheus. It holds no names of people or projects."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)


@router.get("/workers")
def get_workers(session: SessionDep, _: CurrentLead) -> list[WorkerView]:
    return list_workers(session)
