"""Owner, invitation and password reset links. The secret is in the URL fragment, so it reaches no server log."""

from datetime import timedelta
from typing import Any, get_args

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.accounts.credentials import generate_secret, hash_secret
from maskloop_server.accounts.passwords import hash_password
from maskloop_server.accounts.principal import Principal, find_principal
from maskloop_server.accounts.users import create_user, has_owner, set_password
from maskloop_server.core.errors import NotFoundError
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.accounts import AccountToken, AccountTokenKind, Membership, Role, User
from maskloop_server.db.queries import get_row

_LIFETIMES: dict[AccountTokenKind, timedelta] = {
    "first": timedelta(days=7),
    "invitation": timedelta(days=7),
    "reset": timedelta(days=1),
}
_INVALID_LINK_MESSAGE = "This link has expired or has been used. Ask for a new one"


def create_owner_link(session: Session) -> str | None:
    """Return the path of a link that creates the owner, or None if there is one. Earlier owner links are revoked."""
    session.execute(delete(AccountToken).filter_by(kind="first"))
    return None if has_owner(session) else _create_link(session, "first")


def create_invitation_link(session: Session, project_id: int, role: Role, uses: int, creator_id: int | None) -> str:
    return _create_link(session, "invitation", uses, project_id=project_id, role=role, creator_id=creator_id)


def list_valid_invitations(session: Session, project_id: int) -> list[AccountToken]:
    """Return the project's invitations that `get_valid_account_token` would accept."""
    tokens = session.scalars(
        select(AccountToken)
        .where(AccountToken.project_id == project_id, AccountToken.is_redeemable())
        .order_by(AccountToken.id)
    ).all()
    tokens_by_creator = {token.creator_id: token for token in tokens}
    valid_creator_ids = {
        creator_id for creator_id, token in tokens_by_creator.items() if _is_creator_authorized(session, token)
    }
    return [token for token in tokens if token.creator_id in valid_creator_ids]


def revoke_invitations_on_demotion(session: Session, project_id: int, user_id: int, new_role: Role | None) -> None:
    """Delete the invitations that user `user_id` made, and those that grant more than `new_role` (None: removed).

    A link is anonymous, so anybody who has seen it could use it again under a new name.
    """
    roles = get_args(Role)
    higher_roles = roles if new_role is None else roles[roles.index(new_role) + 1 :]
    is_revoked = AccountToken.role.in_(higher_roles) | (AccountToken.creator_id == user_id)
    session.execute(delete(AccountToken).where(AccountToken.project_id == project_id, is_revoked))


def create_reset_link(session: Session, user_id: int, creator_id: int | None) -> str:
    session.execute(delete(AccountToken).filter_by(user_id=user_id))
    return _create_link(session, "reset", user_id=user_id, creator_id=creator_id)


def get_valid_account_token(session: Session, secret: str) -> AccountToken:
    token = session.scalar(
        select(AccountToken).where(AccountToken.digest == hash_secret(secret), AccountToken.is_redeemable())
    )
    if token is None or not _is_creator_authorized(session, token):
        raise NotFoundError(_INVALID_LINK_MESSAGE)
    return token


def redeem_account_token(
    session: Session, secret: str, principal: Principal | None, name: str | None, password: str | None
) -> int:
    """Consume one use of the token `secret`, and return the id of the user that it applies to.

    An invitation without a `password` adds the signed-in `principal` to the project.
    """
    token = get_valid_account_token(session, secret)
    if token.kind == "invitation" and principal and password is None:
        return _add_membership(session, token, principal.id)
    if password is None or (name is None and token.user_id is None):
        raise InputError("Choose a password" if token.user_id else "Choose a name and a password")
    password_hash = hash_password(password)
    if token.user_id is not None:
        _consume_token(session, token)
        set_password(session, get_row(session, User, token.user_id), password_hash)
        return token.user_id
    return _add_membership(
        session, token, create_user(session, name or "", password_hash, is_owner=token.kind == "first").id
    )


def _create_link(session: Session, kind: AccountTokenKind, uses: int = 1, **columns: Any) -> str:
    secret = generate_secret()
    session.execute(delete(AccountToken).where(~AccountToken.is_redeemable()))
    expires_at = get_utc_now() + _LIFETIMES[kind]
    session.add(
        AccountToken(kind=kind, digest=hash_secret(secret), remaining_uses=uses, expires_at=expires_at, **columns)
    )
    return f"/join#{secret}"


def _is_creator_authorized(session: Session, token: AccountToken) -> bool:
    """Return whether the creator of `token` could still create it.

    This stops a removed lead from rejoining, and a reset link from opening an account that was promoted since.
    """
    creator = find_principal(session, token.creator_id)
    if creator is None:
        return True
    if token.project_id is not None:
        return creator.has_role(token.project_id, "lead")
    user = find_principal(session, token.user_id)
    return user is not None and creator.can_reset_password(user)


def _add_membership(session: Session, token: AccountToken, user_id: int) -> int:
    if token.project_id is None or session.get(Membership, (user_id, token.project_id)) is None:
        _consume_token(session, token)
        if token.project_id is not None:
            session.add(Membership(user_id=user_id, project_id=token.project_id, role=token.role))
    return user_id


def _consume_token(session: Session, token: AccountToken) -> None:
    statement = (
        update(AccountToken)
        .where(AccountToken.id == token.id, AccountToken.remaining_uses > 0)
        .values(remaining_uses=AccountToken.remaining_uses - 1)
    )
    if session.scalar(statement.returning(AccountToken.id)) is None:
        raise NotFoundError(_INVALID_LINK_MESSAGE)
