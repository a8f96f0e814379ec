"""The members of a project and their roles."""

from typing import get_args

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from maskloop_server.accounts.account_tokens import revoke_invitations_on_demotion
from maskloop_server.accounts.schemas import Member
from maskloop_server.annotations.sequences import begin_revision
from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.db.models.accounts import Membership, Role, User
from maskloop_server.db.models.review import ReviewClaim
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.db.models.tracks import Track


def list_members(session: Session, project_id: int) -> list[Member]:
    join_condition = (Membership.user_id == User.id) & (Membership.project_id == project_id)
    query = select(User.id, User.name, User.is_owner, Membership.role).outerjoin(Membership, join_condition)
    rows = session.execute(query.where(User.is_owner | Membership.role.is_not(None)).order_by(User.folded_name))
    return [
        Member(id=user_id, name=name, is_owner=is_owner, role="lead" if is_owner else role)
        for user_id, name, is_owner, role in rows
    ]


def get_member(session: Session, project_id: int, user_id: int) -> Member:
    for member in list_members(session, project_id):
        if member.id == user_id:
            return member
    raise NotFoundError(f"The project has no member {user_id}")


def set_role(session: Session, project_id: int, user_id: int, role: Role | None) -> None:
    """Set the role of `user_id`.

    None removes the member, keeps their edits, and releases their assignments and claims.
    """
    if get_member(session, project_id, user_id).is_owner:
        raise ConflictError("The installation's owner leads every project")
    membership = session.get_one(Membership, (user_id, project_id))
    if role is None or get_args(Role).index(role) < get_args(Role).index(membership.role):
        revoke_invitations_on_demotion(session, project_id, user_id, role)
    if role is not None:
        membership.role = role
        return
    session.delete(membership)
    sequence_query = select(Sequence.id).filter_by(project_id=project_id).order_by(Sequence.id)
    for sequence_id in session.scalars(sequence_query).all():
        revision = begin_revision(session, session.get_one(Sequence, sequence_id))
        session.execute(update(Sequence).filter_by(id=sequence_id, assignee_id=user_id).values(assignee_id=None))
        statement = update(Track).filter_by(sequence_id=sequence_id, assignee_id=user_id)
        session.execute(statement.values(assignee_id=None, revision=revision))
    session.execute(delete(ReviewClaim).filter_by(project_id=project_id, user_id=user_id))
