"""Host, origin and authentication checks, and security headers, for every request."""

import ipaddress
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from maskloop.errors import InputError
from maskloop_server.api.authentication import require_authentication
from maskloop_server.api.exception_handlers import EXPECTED_ERRORS, handle_exception
from maskloop_server.core.errors import ForbiddenError

_SECURITY_HEADERS = {
    "Content-Security-Policy": "script-src 'self'; object-src 'none'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class SecurityMiddleware:
    """Rejects unauthenticated API requests, cross-origin API requests and unknown hosts."""

    def __init__(self, app: ASGIApp, public_url: str | None, hosts: Iterable[str]) -> None:
        self._app = app
        self._public_url = public_url
        known_hosts = ["localhost", socket.gethostname(), urlsplit(public_url or "").hostname, *hosts]
        self._hosts = {host.lower() for host in known_hosts if host}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http":
            request = Request(scope)
            try:
                self._check_host(request.headers.get("host", ""))
                if scope["path"].startswith("/api/"):
                    self._check_origin(request)
                    await require_authentication(request)
            except EXPECTED_ERRORS as error:
                app = await handle_exception(request, error)
        await app(scope, receive, send_with_headers)

    def _check_host(self, host: str) -> None:
        """Raise `InputError` unless `host` is a known name or an IP address. This prevents DNS rebinding."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in self._hosts:
                ipaddress.ip_address(name)
        except ValueError:
            raise InputError(f"This server does not know the name {host!r}. Set MASKLOOP_PUBLIC_URL to it") from None

    def _check_origin(self, request: Request) -> None:
        host = request.headers["host"]
        origin = request.headers.get("origin")
        if origin not in (None, f"http://{host}", f"https://{host}", self._public_url):
            raise ForbiddenError(f"Requests from other web sites are refused (Origin {origin!r:.100})")
