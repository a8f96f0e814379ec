"""A web server that runs in a thread of the test process."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from maskloop_server.api.app import create_app
from maskloop_server.context import AppContext
from maskloop_server.core.settings import Settings


@contextmanager
def run_threaded_server(home):
    """Yield the `AppContext` and URL of a server with no worker, whose masks only the test changes."""
    app_context = AppContext(Settings(home=home, database_url=None, broker_url=None))
    app = create_app(app_context)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    app.state.is_stopping = lambda: server.should_exit
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield app_context, f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
