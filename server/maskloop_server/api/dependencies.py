"""Dependencies that inject the application context, a session and the current user. `access` injects rows."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy.orm import Session

from maskloop_server.accounts.principal import Principal
from maskloop_server.context import AppContext


async def _get_app_context(request: Request) -> AppContext:
    app_context: AppContext = request.app.state.app_context
    return app_context


AppContextDep = Annotated[AppContext, Depends(_get_app_context)]


def _open_session(app_context: AppContextDep) -> Iterator[Session]:
    with app_context.begin_transaction() as session:
        yield session


# The function scope commits before the response is sent, so an acknowledged write is a stored write.
SessionDep = Annotated[Session, Depends(_open_session, scope="function")]


async def _get_principal(request: Request) -> Principal:
    principal: Principal = request.state.principal
    return principal


CurrentUser = Annotated[Principal, Depends(_get_principal)]
