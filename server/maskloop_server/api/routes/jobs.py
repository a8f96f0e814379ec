"""The routes for listing, retrying and cancelling jobs."""

from typing import Annotated

from fastapi import APIRouter, Depends

from maskloop_server.api.access import MemberProjectDep, require_row_access
from maskloop_server.api.dependencies import CurrentUser, SessionDep
from maskloop_server.db.models.jobs import Job
from maskloop_server.jobs import service
from maskloop_server.jobs.schemas import JobView

router = APIRouter(tags=["jobs"])

MemberJobDep = Annotated[Job, require_row_access(Job)]


async def _require_job_control(current_user: CurrentUser, job: MemberJobDep) -> Job:
    """Return `job` if the user may control it: any member for a track's job, and only a lead for other jobs."""
    if job.track_id is None:
        current_user.require_role(job.project_id, "lead")
    return job


ControllableJobDep = Annotated[Job, Depends(_require_job_control)]


@router.get("/projects/{project_id}/jobs")
def list_jobs(session: SessionDep, project: MemberProjectDep) -> list[JobView]:
    """At most 200: running, failed and queued ones, then the latest finished."""
    return [JobView.model_validate(job) for job in service.list_jobs(session, project.id)]


@router.get("/jobs/{job_id}")
def get_job(job: MemberJobDep) -> JobView:
    return JobView.model_validate(job)


@router.post("/jobs/{job_id}/retry")
def retry_job(session: SessionDep, job: ControllableJobDep) -> JobView:
    service.retry_job(session, job)
    return JobView.model_validate(job)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(session: SessionDep, job: ControllableJobDep) -> JobView:
    service.cancel_job(session, job)
    return JobView.model_validate(job)
