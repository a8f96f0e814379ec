"""The server's exceptions. The API maps each class to an HTTP status."""

from maskloop.errors import InputError


class UnauthenticatedError(InputError):
    """The request has no valid session or API token (HTTP 401)."""


class ForbiddenError(InputError):
    """The user lacks the permission for the request (HTTP 403)."""


class NotFoundError(InputError):
    """The resource does not exist or is not visible to the user (HTTP 404)."""


class ConflictError(InputError):
    """The request is based on a state that has changed since (HTTP 409)."""


class OperationConflictError(ConflictError):
    """A conflict in some operations of an edit. `reasons` maps each such operation's index to a message."""

    def __init__(self, reasons: dict[int, str]) -> None:
        super().__init__(next(iter(reasons.values())))
        self.reasons = reasons


class ThrottledError(InputError):
    """The client has exceeded a rate limit (HTTP 429)."""


class ServiceUnavailableError(InputError):
    """The database, the broker or a worker is unavailable (HTTP 503)."""
