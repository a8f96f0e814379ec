"""The routes for audits."""

from typing import Annotated

from fastapi import APIRouter

from maskloop_server.api.access import ReviewerProjectDep, require_row_access
from maskloop_server.api.dependencies import CurrentUser, SessionDep
from maskloop_server.audits import service
from maskloop_server.audits.schemas import AuditDetail, AuditRating, AuditView, NewAudit
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.audits import Audit

router = APIRouter(tags=["audits"])

ReviewerAuditDep = Annotated[Audit, require_row_access(Audit, "reviewer")]


@router.get("/projects/{project_id}/audits")
def list_audits(session: SessionDep, project: ReviewerProjectDep) -> list[AuditView]:
    """Newest first."""
    return list(service.list_audits(session, project.id))


@router.post("/projects/{project_id}/audits", status_code=201)
def start_audit(session: SessionDep, project: ReviewerProjectDep, body: NewAudit) -> AuditView:
    return service.build_audit_view(session, service.create_audit(session, project.id, body.size))


@router.get("/audits/{audit_id}")
def get_audit(session: SessionDep, audit: ReviewerAuditDep) -> AuditDetail:
    return service.build_audit_detail(session, audit)


@router.delete("/audits/{audit_id}", status_code=204)
def discard_audit(session: SessionDep, audit: ReviewerAuditDep) -> None:
    """Deletes an unfinished audit with its verdicts. A finished one is kept."""
    service.discard_audit(session, audit)


@router.put("/audits/{audit_id}/samples/{position}", name="judge_sample")
def rate_sample(
    session: SessionDep,
    current_user: CurrentUser,
    audit: ReviewerAuditDep,
    position: NonNegativeInt32,
    body: AuditRating,
) -> AuditView:
    service.rate_audit_sample(session, audit, position, body, current_user.id)
    return service.build_audit_view(session, audit)
