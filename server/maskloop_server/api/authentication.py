"""Authentication of API requests, before their bodies are read."""

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security.utils import get_authorization_scheme_param

from maskloop_server.accounts.credentials import authenticate_token
from maskloop_server.accounts.principal import Principal
from maskloop_server.context import AppContext
from maskloop_server.core.errors import UnauthenticatedError

SESSION_COOKIE = "maskloop_session"
_PUBLIC_PATHS = {"/api/health", "/api/auth/status", "/api/auth/sign-in", "/api/auth/link", "/api/auth/join"}


def get_request_secret(request: Request) -> str:
    scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
    return token if scheme.lower() == "bearer" else request.cookies.get(SESSION_COOKIE, "")


def authenticate_request(request: Request) -> Principal | None:
    if not (secret := get_request_secret(request)):
        return None
    app_context: AppContext = request.app.state.app_context
    return authenticate_token(app_context.engine, secret)


async def require_authentication(request: Request) -> None:
    if request.scope["path"] not in _PUBLIC_PATHS:
        request.state.principal = await run_in_threadpool(authenticate_request, request)
        if request.state.principal is None:
            raise UnauthenticatedError("Sign in, or send an API token as `Authorization: Bearer TOKEN`")
