"""The routes for signing in, links, passwords and API tokens."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop_server.accounts import account_tokens, credentials, schemas, users
from maskloop_server.accounts.passwords import hash_password
from maskloop_server.accounts.principal import Principal, find_principal
from maskloop_server.accounts.throttle import check_password
from maskloop_server.api.authentication import SESSION_COOKIE, authenticate_request, get_request_secret
from maskloop_server.api.dependencies import AppContextDep, CurrentUser, SessionDep
from maskloop_server.core.errors import ForbiddenError, NotFoundError, UnauthenticatedError
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.accounts import Credential, User
from maskloop_server.db.models.projects import Project
from maskloop_server.db.queries import get_row

router = APIRouter(prefix="/auth", tags=["accounts"])

_MAX_BODY_BYTES = 16 << 10  # The limit is low because these routes need no authentication.

OptionalUser = Annotated[Principal | None, Depends(authenticate_request)]


@router.get("/status")
def get_sign_in_status(visitor: OptionalUser, session: SessionDep) -> schemas.SignInStatus:
    account = schemas.Account.model_validate(visitor) if visitor else None
    return schemas.SignInStatus(account=account, has_owner=users.has_owner(session))


@router.post("/sign-in", max_body_size=_MAX_BODY_BYTES)
def sign_in(
    request: Request, response: Response, app_context: AppContextDep, session: SessionDep, body: schemas.SignInRequest
) -> schemas.Account:
    user = check_password(app_context, body.name, body.password, _get_client_address(request))
    if user is None:
        raise UnauthenticatedError("The name or the password is wrong")
    return _start_session(request, response, session, user.id)


@router.post("/link", max_body_size=_MAX_BODY_BYTES)
def describe_link(session: SessionDep, body: schemas.LinkSecret) -> schemas.LinkView:
    token = account_tokens.get_valid_account_token(session, body.secret)
    return schemas.LinkView(
        kind=token.kind,
        project=get_row(session, Project, token.project_id).name if token.project_id else None,
        project_id=token.project_id,
        role=token.role,
        user=get_row(session, User, token.user_id).name if token.user_id else None,
    )


@router.post("/join", name="join", max_body_size=_MAX_BODY_BYTES)
def redeem_link(
    request: Request, response: Response, visitor: OptionalUser, session: SessionDep, body: schemas.JoinRequest
) -> schemas.Account:
    """Use a link. Somebody who is signed in takes an invitation without a name and a password."""
    user_id = account_tokens.redeem_account_token(session, body.secret, visitor, body.name, body.password)
    return (
        _get_account(session, user_id) if body.password is None else _start_session(request, response, session, user_id)
    )


@router.post("/sign-out", status_code=204)
def sign_out(request: Request, response: Response, session: SessionDep) -> None:
    session.execute(delete(Credential).filter_by(digest=credentials.hash_secret(get_request_secret(request))))
    response.delete_cookie(SESSION_COOKIE)


@router.post("/password", status_code=204)
def change_password(
    request: Request,
    response: Response,
    app_context: AppContextDep,
    session: SessionDep,
    current_user: CurrentUser,
    body: schemas.PasswordChange,
) -> None:
    """It ends the account's other sessions and its API tokens."""
    if check_password(app_context, current_user.name, body.password, _get_client_address(request)) is None:
        raise InputError("The current password is wrong")
    users.set_password(session, get_row(session, User, current_user.id), hash_password(body.new_password))
    _start_session(request, response, session, current_user.id)


@router.get("/tokens")
def list_tokens(session: SessionDep, current_user: CurrentUser) -> list[schemas.TokenView]:
    tokens = session.scalars(
        select(Credential).filter_by(user_id=current_user.id, kind="token").order_by(Credential.id)
    )
    return [schemas.TokenView.model_validate(token) for token in tokens]


@router.post("/tokens", status_code=201)
def create_token(
    request: Request, session: SessionDep, current_user: CurrentUser, body: schemas.NewToken
) -> schemas.CreatedToken:
    kind_query = select(Credential.kind).filter_by(digest=credentials.hash_secret(get_request_secret(request)))
    if session.scalar(kind_query) != "session":  # Otherwise revoking a leaked token would not be enough.
        raise ForbiddenError("A token cannot make another. Sign in with your password")
    token, secret = credentials.create_token(session, current_user.id, body.label)
    return schemas.CreatedToken(id=token.id, label=token.label, created_at=token.created_at, secret=secret)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(session: SessionDep, current_user: CurrentUser, token_id: NonNegativeInt32) -> None:
    statement = delete(Credential).filter_by(id=token_id, user_id=current_user.id, kind="token")
    if session.scalar(statement.returning(Credential.id)) is None:
        raise NotFoundError(f"You have no token {token_id}")


def _start_session(request: Request, response: Response, session: Session, user_id: int) -> schemas.Account:
    response.set_cookie(
        SESSION_COOKIE,
        credentials.start_session(session, user_id),
        max_age=int(credentials.SESSION_LIFETIME.total_seconds()),
        httponly=True,
        samesite="lax",
        # Behind a TLS-terminating proxy, only the Origin header shows the scheme.
        secure=request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:"),
    )
    return _get_account(session, user_id)


def _get_account(session: Session, user_id: int) -> schemas.Account:
    return schemas.Account.model_validate(find_principal(session, user_id))


def _get_client_address(request: Request) -> str:
    return request.client.host if request.client else ""
