"""A server in a separate process, with no worker, so that no model competes for the processor."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context

import httpx
import uvicorn

from maskloop_server.api.app import create_app
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings


@contextmanager
def run_server_process(settings: Settings) -> Iterator[str]:
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        process = get_context("spawn").Process(target=_run_server, args=(settings, listener))
        process.start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            httpx.get(f"{url}/api/auth/status", timeout=120, trust_env=False).raise_for_status()
            yield url
        finally:
            process.kill()
            process.join()


def _run_server(settings: Settings, listener: socket.socket) -> None:
    uvicorn.Server(uvicorn.Config(create_app(AppContext(settings)), log_level="warning")).run([listener])
