"""The routes for projects and their classes."""

from typing import Annotated

from fastapi import APIRouter
from sqlalchemy import select

from maskloop_server.api.access import CurrentLead, LeadProjectDep, MemberProjectDep, require_row_access
from maskloop_server.api.dependencies import AppContextDep, CurrentUser, SessionDep
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.accounts import Membership
from maskloop_server.db.models.projects import ObjectClass, Project
from maskloop_server.db.queries import get_row
from maskloop_server.generation.schemas import GenerationRequest
from maskloop_server.generation.service import request_project_masks
from maskloop_server.jobs.schemas import JobView
from maskloop_server.projects import class_removal, classes, service
from maskloop_server.projects.class_preview import preview_class_change
from maskloop_server.projects.deletion import delete_permanently
from maskloop_server.projects.schemas import (
    ClassChange,
    ClassChangePreview,
    ClassName,
    ClassView,
    NewProject,
    ProjectChange,
    ProjectView,
)
from maskloop_server.projects.service import increment_sequence_revisions
from maskloop_server.statistics.schemas import ProjectStatus
from maskloop_server.statistics.service import get_project_status

router = APIRouter(tags=["projects"])

LeadClassDep = Annotated[ObjectClass, require_row_access(ObjectClass, "lead", path_parameter="class_id")]


@router.get("/projects")
def list_projects(session: SessionDep, current_user: CurrentUser) -> list[ProjectView]:
    """Those that the caller belongs to. Archived ones are listed only to their leads."""
    return [
        ProjectView.model_validate(project)
        for project in session.scalars(select(Project).filter_by(draft_name=None).order_by(Project.name))
        if current_user.has_role(project.id, "lead" if project.archived else "annotator")
    ]


@router.post("/projects", status_code=201)
def create_project(session: SessionDep, current_user: CurrentLead, body: NewProject) -> ProjectView:
    project = service.create_project(session, body.name, body.classes, body.engine)
    session.add(Membership(user_id=current_user.id, project_id=project.id, role="lead"))
    return ProjectView.model_validate(project)


@router.get("/projects/{project_id}")
def get_project(session: SessionDep, project: MemberProjectDep) -> ProjectStatus:
    return get_project_status(session, project)


@router.patch("/projects/{project_id}")
def change_project(session: SessionDep, project: LeadProjectDep, body: ProjectChange) -> ProjectView:
    """An archived project can be read and exported, but not edited."""
    if body.name not in (None, project.name):
        project.name = service.validate_new_project_name(session, body.name)
    if body.archived is not None:
        project.archived = body.archived
    increment_sequence_revisions(session, project.id)
    return ProjectView.model_validate(project)


@router.delete("/projects/{project_id}", status_code=204)
def delete_project(app_context: AppContextDep, session: SessionDep, project: LeadProjectDep, confirm: str) -> None:
    """For good, with all its work and files. `confirm` is its name."""
    delete_permanently(app_context, session, project, confirm)


@router.post("/projects/{project_id}/generate", name="generate", status_code=202)
def generate_masks(
    session: SessionDep, project: LeadProjectDep, body: GenerationRequest | None = None
) -> list[JobView]:
    """Bring unreviewed masks up to date. `again`, or another `engine`, remakes all of them."""
    body = body or GenerationRequest()
    jobs = request_project_masks(session, project, regenerate_all=body.again, engine=body.engine)
    return [JobView.model_validate(job) for job in jobs]


@router.post("/projects/{project_id}/classes", status_code=201)
def add_class(session: SessionDep, project: LeadProjectDep, body: ClassName) -> ClassView:
    return ClassView.model_validate(classes.add_or_rename_class(session, project, body.name))


@router.post("/projects/{project_id}/classes/preview")
def preview_classes(session: SessionDep, project: LeadProjectDep, body: ClassChange) -> ClassChangePreview:
    """Lists the exported ids that adding, renaming or removing a class would change. It changes nothing."""
    return preview_class_change(session, project, body)


@router.patch("/classes/{class_id}")
def rename_class(session: SessionDep, object_class: LeadClassDep, body: ClassName) -> ClassView:
    project = get_row(session, Project, object_class.project_id)
    return ClassView.model_validate(classes.add_or_rename_class(session, project, body.name, object_class.id))


@router.delete("/classes/{class_id}", status_code=204)
def remove_class(session: SessionDep, object_class: LeadClassDep, into: NonNegativeInt32 | None = None) -> None:
    """A class that has tracks needs `into`, the id of the class that takes them. They keep their approvals."""
    class_removal.remove_class(session, get_row(session, Project, object_class.project_id), object_class.id, into)
