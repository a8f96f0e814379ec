"""The routes for the dashboard and its CSV tables."""

from typing import Literal, get_args

from fastapi import APIRouter, Response

from maskloop_server.api.access import LeadProjectDep
from maskloop_server.api.dependencies import SessionDep
from maskloop_server.api.responses import build_csv_response
from maskloop_server.dashboard.schemas import Dashboard
from maskloop_server.dashboard.service import build_dashboard
from maskloop_server.db.models.tracks import TrackState

router = APIRouter(prefix="/projects/{project_id}/dashboard", tags=["dashboard"])

TableName = Literal["sequences", "classes", "people", "data_set", "hours", "rounds"]


@router.get("")
def get_dashboard(session: SessionDep, project: LeadProjectDep) -> Dashboard:
    return build_dashboard(session, project)


@router.get("/{table}.csv", response_class=Response)
def download_table(session: SessionDep, project: LeadProjectDep, table: TableName) -> Response:
    (row_type,) = get_args(Dashboard.model_fields[table].annotation)
    columns = [name for name in row_type.model_fields if name != "states"]
    columns.sort(key=lambda name: name not in ("id", "name"))
    states = get_args(TrackState) if "states" in row_type.model_fields else ()
    rows = (
        [*(row[name] for name in columns), *(row["states"].get(state, 0) for state in states)]
        for row in build_dashboard(session, project).model_dump(mode="json")[table]
    )
    return build_csv_response(table, [*columns, *(f"tracks_{state}" for state in states)], rows)
