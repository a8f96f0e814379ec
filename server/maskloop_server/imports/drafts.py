"""Draft projects, which hold the import page's uploads and are unlisted until an import succeeds."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import uuid4

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from maskloop_server.context import AppContext
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.accounts import Membership
from maskloop_server.db.models.imports import Upload
from maskloop_server.db.models.projects import ObjectClass, Project
from maskloop_server.imports.uploads import remove_uploads
from maskloop_server.maintenance.cleanup import RETENTION_SECONDS
from maskloop_server.projects.service import assign_class_numbers, create_project, validate_new_project_name


def get_or_create_draft(
    app_context: AppContext, session: Session, user_id: int, name: str, classes: Sequence[str]
) -> Project:
    """Return the draft `name` of user `user_id`, with `classes`. Reusing a draft lets its uploads resume."""
    name, class_numbers = validate_new_project_name(session, name), assign_class_numbers(classes)
    is_expired = Project.draft_name.is_not(None) & (
        Project.created_at < get_utc_now() - timedelta(seconds=RETENTION_SECONDS)
    )
    remove_uploads(app_context, Upload.project_id.in_(select(Project.id).where(is_expired)))
    session.execute(delete(Project).where(is_expired))
    draft_query = select(Project).filter_by(draft_name=name).join(Membership).filter_by(user_id=user_id)
    if draft := session.scalars(draft_query).first():
        session.execute(delete(ObjectClass).filter_by(project_id=draft.id))
        session.add_all(
            ObjectClass(project_id=draft.id, name=class_name, number=number)
            for class_name, number in class_numbers.items()
        )
        draft.created_at = get_utc_now()
        session.flush()
        session.refresh(draft)
        return draft
    draft = create_project(session, f"draft-{uuid4().hex}", classes)
    draft.draft_name = name
    session.add(Membership(user_id=user_id, project_id=draft.id, role="lead"))
    return draft


def publish_draft(session: Session, project: Project) -> None:
    """Give `project` its final name if it is a draft, which makes it appear in lists."""
    if project.draft_name is not None:
        project.name, project.draft_name = validate_new_project_name(session, project.draft_name), None
