"""The authenticated user and their permissions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from maskloop_server.core.errors import ForbiddenError
from maskloop_server.db.models.accounts import Membership, Role, User

_ROLE_ORDER: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Principal:
    """An authenticated user and their roles."""

    id: int
    name: str
    is_owner: bool
    roles: dict[int, Role]  # The keys are project ids.

    @property
    def leads_a_project(self) -> bool:
        return self.is_owner or "lead" in self.roles.values()

    def get_role(self, project_id: int) -> Role | None:
        return "lead" if self.is_owner else self.roles.get(project_id)

    def has_role(self, project_id: int, role: Role) -> bool:
        return self.get_role(project_id) in _ROLE_ORDER[_ROLE_ORDER.index(role) :]

    def require_role(self, project_id: int, role: Role) -> None:
        if not self.has_role(project_id, role):
            raise ForbiddenError(
                f"Only the project's {'leads' if role == 'lead' else f'{role}s and leads'} may do this"
            )

    def can_reset_password(self, target_user: "Principal") -> bool:
        """Return whether this user may reset the password of `target_user` without gaining access to anything new."""
        leads_all = bool(target_user.roles) and all(
            self.has_role(project_id, "lead") for project_id in target_user.roles
        )
        return self.is_owner or (leads_all and not target_user.is_owner)


USER_ROLES_QUERY = select(User.id, User.name, User.is_owner, Membership.project_id, Membership.role).outerjoin(
    Membership
)


def find_principal(session: Session, user_id: int | None) -> Principal | None:
    return build_principal(session.execute(USER_ROLES_QUERY.where(User.id == user_id)).all())


def build_principal(rows: Sequence[Row[int, str, bool, int, Role]]) -> Principal | None:
    """Build a principal from one user's `rows` of `USER_ROLES_QUERY`, or return None if there are none."""
    if not rows:
        return None
    user_id, name, is_owner, *_ = rows[0]
    return Principal(user_id, name, is_owner, {row.project_id: row.role for row in rows if row.role})
