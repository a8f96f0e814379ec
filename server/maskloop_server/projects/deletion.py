"""Permanent deletion of a project or a sequence. No other operation destroys annotations."""

from sqlalchemy import delete
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.context import AppContext
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.queries import get_referenced_keys


def delete_permanently(
    app_context: AppContext, session: Session, target: Project | Sequence, confirmation: str
) -> None:
    """Delete `target`, commit, and remove its files. `confirmation` must equal `target.name`."""
    if confirmation != target.name:
        raise InputError(f"To delete {target.name} for good, confirm with its name")
    referenced_keys = get_referenced_keys(session)
    if isinstance(target, Project):  # Its tracks reference its classes, so they are deleted first.
        session.execute(delete(Sequence).filter_by(project_id=target.id))
    session.execute(delete(type(target)).filter_by(id=target.id))
    orphaned_keys = referenced_keys - get_referenced_keys(session)
    session.commit()
    for key in orphaned_keys:  # If the process dies in this loop, the cleanup removes the remaining files.
        app_context.remove_key(key)
