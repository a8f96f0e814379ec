"""Lookup and creation of users, and password changes."""

import unicodedata

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from maskloop_server.accounts.schemas import UserView
from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.core.validation import validate_name
from maskloop_server.db.models.accounts import AccountToken, Credential, Membership, User
from maskloop_server.db.models.projects import Project


def casefold_user_name(name: str) -> str:
    return unicodedata.normalize("NFKC", validate_name(name, "user")).casefold()


def find_user(session: Session, name: str) -> User | None:
    return session.scalar(select(User).filter_by(folded_name=casefold_user_name(name)))


def get_user_by_name(session: Session, name: str) -> User:
    if user := find_user(session, name):
        return user
    raise NotFoundError(f"There is no user {name!r}; `maskloop users` lists them")


def list_users(session: Session) -> list[UserView]:
    roles = session.execute(select(Membership.user_id, Project.name, Membership.role).join(Project)).all()
    return [
        UserView(
            name=user.name,
            is_owner=user.is_owner,
            roles={name: role for user_id, name, role in roles if user_id == user.id},
        )
        for user in session.scalars(select(User).order_by(User.folded_name))
    ]


def has_owner(session: Session) -> bool:
    return session.scalar(select(User.id).where(User.is_owner).limit(1)) is not None


def create_user(session: Session, name: str, password_hash: str, *, is_owner: bool = False) -> User:
    if find_user(session, name):
        raise ConflictError(f"The name {name!r} is taken. If it is yours, sign in first and open the link again")
    user = User(name=name.strip(), folded_name=casefold_user_name(name), password_hash=password_hash, is_owner=is_owner)
    session.add(user)
    session.flush()
    return user


def set_password(session: Session, user: User, password_hash: str) -> None:
    """Store `password_hash`, and revoke all sessions, API tokens and reset links of `user`."""
    user.password_hash = password_hash
    session.execute(delete(Credential).filter_by(user_id=user.id))
    session.execute(delete(AccountToken).filter_by(user_id=user.id))
