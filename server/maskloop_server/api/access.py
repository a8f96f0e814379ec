"""Dependencies that load a row from a path parameter and check the user's role in the row's project."""

from typing import Annotated, Any

from fastapi import Depends, Path

from maskloop_server.accounts.principal import Principal
from maskloop_server.api.dependencies import CurrentUser, SessionDep
from maskloop_server.core.errors import ForbiddenError
from maskloop_server.db.base import Base
from maskloop_server.db.models.accounts import Role
from maskloop_server.db.models.projects import Project
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track
from maskloop_server.db.queries import build_not_found_error, get_row


def require_row_access(table: type[Base], role: Role = "annotator", path_parameter: str | None = None) -> Any:
    """Return a dependency that loads a row of `table` and requires `role` in its project.

    The row's id is in `path_parameter`, by default `<table>_id`. `table` needs a `project_id` or a `sequence_id`.
    """

    def load_row(
        session: SessionDep,
        current_user: CurrentUser,
        row_id: Annotated[int, Path(alias=path_parameter or _format_id_parameter(table))],
    ) -> Base:
        row: Any = get_row(session, table, row_id)
        if isinstance(row, Project):
            project_id = row.id
        else:
            project_id = getattr(row, "project_id", None) or get_row(session, Sequence, row.sequence_id).project_id
        if current_user.get_role(project_id) is None:
            raise build_not_found_error(table, row_id)  # Non-members must not learn that the project exists.
        current_user.require_role(project_id, role)
        return row  # type: ignore[no-any-return]

    return Depends(load_row)


def _format_id_parameter(table: type[Base]) -> str:
    return f"{table.__name__.lower()}_id"


async def _require_lead(current_user: CurrentUser) -> Principal:
    if not current_user.leads_a_project:
        raise ForbiddenError("Only leads may do this")
    return current_user


CurrentLead = Annotated[Principal, Depends(_require_lead)]  # The user leads at least one project.

MemberProjectDep = Annotated[Project, require_row_access(Project)]
ReviewerProjectDep = Annotated[Project, require_row_access(Project, "reviewer")]
LeadProjectDep = Annotated[Project, require_row_access(Project, "lead")]
MemberSequenceDep = Annotated[Sequence, require_row_access(Sequence)]
LeadSequenceDep = Annotated[Sequence, require_row_access(Sequence, "lead")]
MemberTrackDep = Annotated[Track, require_row_access(Track)]
