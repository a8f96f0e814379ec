"""The commands that start the server or a worker, and list the workers."""

from typing import Annotated

import typer

from maskloop.errors import InputError
from maskloop_cli.terminal import JsonOption, print_json, print_table

HostOption = Annotated[str, typer.Option(envvar="MASKLOOP_HOST", help="The address to listen on.")]
PortOption = Annotated[int, typer.Option(min=0, max=65535, envvar="MASKLOOP_PORT", help="0 takes any free port.")]


def serve_demo(host: HostOption = "127.0.0.1", port: PortOption = 8000) -> None:
    """Serve a sample project that the program draws itself."""
    from maskloop_cli.web_server import run_server

    run_server(host, port, with_sample=True)


def serve_app(host: HostOption = "127.0.0.1", port: PortOption = 8000) -> None:
    """Serve the browser app. Without MASKLOOP_BROKER_URL, it runs a worker of its own."""
    from maskloop_cli.web_server import run_server

    run_server(host, port, with_sample=False)


def run_worker(
    lanes: Annotated[str, typer.Option(help="The kinds of work to take.")] = "interactive,regenerate,files,long",
) -> None:
    """Run a Celery worker for the server that has the same MASKLOOP_* settings."""
    from typing import get_args

    from maskloop_cli.context import open_app_context
    from maskloop_server.core.logging import configure_logging
    from maskloop_server.core.settings import read_settings
    from maskloop_server.db.models.jobs import QueueName
    from maskloop_workers.celery_worker import run_celery_worker

    requested_names = {name.strip() for name in lanes.split(",")}
    if unknown_names := requested_names - set(get_args(QueueName)):
        raise InputError(f"There is no lane {unknown_names.pop()!r}; the lanes are {', '.join(get_args(QueueName))}")
    if not (broker_url := read_settings().broker_url):
        raise InputError("A separate worker needs MASKLOOP_BROKER_URL. Without it, `maskloop serve` runs its own.")
    # The worker may start before the server has created the database.
    app_context = open_app_context(create=True, clean_up=False)
    configure_logging(app_context.settings)
    run_celery_worker(
        app_context, broker_url, [queue_name for queue_name in get_args(QueueName) if queue_name in requested_names]
    )


def print_workers(as_json: JsonOption = False) -> None:
    """List the workers that are running."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.jobs.workers import list_workers

    with open_app_context().begin_transaction() as session:
        workers = list_workers(session)
    if as_json:
        return print_json(workers)
    rows = ([worker.name, ",".join(worker.lanes), ",".join(worker.running)] for worker in workers)
    print_table(["Worker", "Lanes", "Running"], rows, left_aligned_columns=(0, 1, 2))
