"""Start-up of the web server and, without a broker, of its embedded worker."""

import errno
import gc
import socket
import sys
import threading
from contextlib import ExitStack

import uvicorn

from maskloop.errors import InputError
from maskloop_cli.context import open_app_context
from maskloop_server.accounts.account_tokens import create_owner_link
from maskloop_server.api.app import create_app
from maskloop_server.core.logging import configure_logging
from maskloop_server.imports.sample import add_sample_project
from maskloop_server.jobs.broker import create_celery_app, create_celery_notifier
from maskloop_server.maintenance.cleanup import run_periodic_cleanup
from maskloop_server.statistics.counts import warm_count_cache
from maskloop_workers.embedded_worker import supervise_embedded_worker


def run_server(host: str, port: int, *, with_sample: bool) -> None:
    """Serve on `host` and `port` until interrupted. With `with_sample`, first add the sample project."""
    with ExitStack() as stack:
        listener = stack.enter_context(_create_listener(host, port))
        address, port = listener.getsockname()[:2]
        app_context = open_app_context(create=True, clean_up=False)
        configure_logging(app_context.settings)
        stack.enter_context(run_periodic_cleanup(app_context))
        if app_context.settings.broker_url:
            app_context.notify_workers = create_celery_notifier(create_celery_app(app_context.settings.broker_url))
        else:
            stack.enter_context(supervise_embedded_worker(app_context))
        if with_sample:
            add_sample_project(app_context)
        url_host = "localhost" if address in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        app = create_app(app_context, [host])
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5))
        app.state.is_stopping = lambda: server.should_exit
        url = app_context.settings.public_url or f"http://{url_host}:{port}"
        with app_context.begin_transaction() as session:
            owner_link = create_owner_link(session)
        print(f"Maskloop is running at {url}", flush=True)
        if owner_link:
            print(f"To make the first account, open this link. It works once:\n\n  {url}{owner_link}\n", flush=True)
        gc.freeze()  # Otherwise each full collection traverses all imported objects and blocks every request.
        # A save request must reacquire the GIL from any busy thread after each of its twenty queries.
        sys.setswitchinterval(0.0005)
        threading.Thread(target=warm_count_cache, args=(app_context,), daemon=True).start()
        server.run([listener])


def _create_listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is already in use; choose another with --port") from error
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from error
