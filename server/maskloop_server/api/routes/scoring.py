"""The routes for references, scores and tracking errors."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import func, select

from maskloop.metrics import TrackingErrorKind
from maskloop.metrics.evaluation import EvaluationReport, build_report_table
from maskloop_server.api.access import LeadProjectDep, require_row_access
from maskloop_server.api.dependencies import AppContextDep, CurrentUser, SessionDep
from maskloop_server.api.responses import build_csv_response
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.core.validation import normalize_sequence_name, validate_name
from maskloop_server.db.models.scoring import Reference, Score, TrackingErrorRecord
from maskloop_server.db.queries import build_not_found_error, get_row
from maskloop_server.imports.sources import validate_import_source
from maskloop_server.jobs.schemas import JobView
from maskloop_server.jobs.service import request_job
from maskloop_server.scoring.schemas import (
    NewReference,
    NewScore,
    ReferenceView,
    ScoreSummary,
    ScoreView,
    TrackingErrorPage,
    TrackingErrorView,
)

router = APIRouter(tags=["scoring"])

LeadReferenceDep = Annotated[Reference, require_row_access(Reference, "lead")]
LeadScoreDep = Annotated[Score, require_row_access(Score, "lead")]
_NameFilter = Annotated[str | None, Query(max_length=1000, pattern=r"^[^\x00]*$")]


@router.post("/projects/{project_id}/references", status_code=202)
def add_reference(
    app_context: AppContextDep,
    session: SessionDep,
    current_user: CurrentUser,
    project: LeadProjectDep,
    body: NewReference,
) -> JobView:
    """When the job is done, its result holds the `reference_id`."""
    validate_import_source(app_context, session, body.labels, project.id, current_user.id)
    body.name, body.sequence = (
        validate_name(body.name, "reference"),
        body.sequence and normalize_sequence_name(body.sequence),
    )
    return JobView.model_validate(request_job(session, "score", project.id, params=body.model_dump()))


@router.get("/projects/{project_id}/references")
def list_references(session: SessionDep, project: LeadProjectDep) -> list[ReferenceView]:
    references = session.scalars(select(Reference).filter_by(project_id=project.id).order_by(Reference.id.desc()))
    return [ReferenceView.model_validate(reference) for reference in references]


@router.delete("/references/{reference_id}", status_code=204)
def delete_reference(app_context: AppContextDep, session: SessionDep, reference: LeadReferenceDep) -> None:
    session.delete(reference)
    session.commit()
    app_context.remove_key(reference.directory)


@router.post("/projects/{project_id}/scores", status_code=202)
def start_scoring(
    app_context: AppContextDep, session: SessionDep, current_user: CurrentUser, project: LeadProjectDep, body: NewScore
) -> JobView:
    """When the job is done, its result holds the `score_id`."""
    if get_row(session, Reference, body.reference_id).project_id != project.id:
        raise build_not_found_error(Reference, body.reference_id)
    if body.results:
        validate_import_source(app_context, session, body.results, project.id, current_user.id)
    body.name, body.sequence = (
        validate_name(body.name, "result"),
        body.sequence and normalize_sequence_name(body.sequence),
    )
    return JobView.model_validate(request_job(session, "score", project.id, params=body.model_dump()))


@router.get("/projects/{project_id}/scores")
def list_scores(session: SessionDep, project: LeadProjectDep) -> list[ScoreSummary]:
    scores = session.scalars(select(Score).filter_by(project_id=project.id).order_by(Score.id.desc()))
    return [ScoreSummary.model_validate(score) for score in scores]


@router.get("/scores/{score_id}")
def get_score(score: LeadScoreDep) -> ScoreView:
    return ScoreView.model_validate(score)


@router.get("/scores/{score_id}/csv", response_class=Response)
def download_score(score: LeadScoreDep) -> Response:
    return build_csv_response(
        f"score-{score.id}", *build_report_table(EvaluationReport(combined=score.combined, sequences=score.sequences))
    )


@router.get("/scores/{score_id}/mistakes", name="list_mistakes")
def list_tracking_errors(
    session: SessionDep,
    score: LeadScoreDep,
    kind: TrackingErrorKind,
    sequence_name: _NameFilter = None,
    class_name: _NameFilter = None,
    offset: NonNegativeInt32 = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> TrackingErrorPage:
    """By sequence, class and frame."""
    filters = {"score_id": score.id, "kind": kind, "sequence_name": sequence_name, "class_name": class_name}
    query = select(TrackingErrorRecord).filter_by(
        **{name: value for name, value in filters.items() if value is not None}
    )
    page = session.scalars(query.order_by(TrackingErrorRecord.id).offset(offset).limit(limit))
    return TrackingErrorPage(
        mistakes=[TrackingErrorView.model_validate(error) for error in page],
        total=session.scalars(query.with_only_columns(func.count(TrackingErrorRecord.id))).one(),
    )


@router.delete("/scores/{score_id}", status_code=204)
def delete_score(session: SessionDep, score: LeadScoreDep) -> None:
    session.delete(score)
