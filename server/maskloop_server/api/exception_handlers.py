"""Conversion of expected exceptions to an HTTP status and a one-sentence message."""

import errno
import logging

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import exc
from sqlalchemy.orm.exc import StaleDataError

from maskloop.errors import InputError
from maskloop_server.core.errors import (
    ConflictError,
    ForbiddenError,
    NotFoundError,
    OperationConflictError,
    ServiceUnavailableError,
    ThrottledError,
    UnauthenticatedError,
)
from maskloop_server.core.schemas import ResponseSchema
from maskloop_server.db.engine import DATABASE_UNAVAILABLE_ERRORS, format_database_error

_STATUS_BY_ERROR = {
    UnauthenticatedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    ThrottledError: 429,
    ServiceUnavailableError: 503,
}
_CONCURRENCY_ERRORS = (exc.IntegrityError, exc.NoResultFound, StaleDataError)
EXPECTED_ERRORS = (InputError, RequestValidationError, *_CONCURRENCY_ERRORS, *DATABASE_UNAVAILABLE_ERRORS, OSError)

log = logging.getLogger(__name__)


class ErrorResponse(ResponseSchema):
    detail: str


async def handle_exception(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, InputError):
        status, detail = (
            next((code for error_type, code in _STATUS_BY_ERROR.items() if isinstance(error, error_type)), 400),
            str(error),
        )
    elif isinstance(error, RequestValidationError):
        first_error = error.errors()[0]
        status, detail = 400, f"{'.'.join(map(str, first_error['loc']))}: {first_error['msg']}"
    elif isinstance(error, _CONCURRENCY_ERRORS):
        status, detail = 409, "Somebody changed the same thing at the same moment. Try again."
    else:
        component = "storage" if isinstance(error, OSError) else "database"
        log.error("The %s failed: %s", component, format_database_error(error))
        status, detail = 503, f"The server's {component} is full or does not answer. Try again in a moment."
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            status, detail = 507, "The server's storage is full"
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    conflicts = {"conflicts": error.reasons} if isinstance(error, OperationConflictError) else {}
    return JSONResponse({"detail": detail.encode(errors="replace").decode(), **conflicts}, status, headers)
