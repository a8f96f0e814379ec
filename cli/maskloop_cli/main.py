"""The Typer application, which registers the commands and turns expected errors into one-line messages."""

import sys

import typer

from maskloop.errors import InputError
from maskloop_cli.commands import accounts, data, linking, maintenance, masks, prelabeling, scoring, server
from maskloop_workers.runtime.process_tuning import raise_mmap_threshold, tune_short_lived_process, tune_worker_process

_SERVER_COMMANDS = {"demo", "serve"}
_JOB_RUNNING_COMMANDS = {"worker", "generate", "prelabel", "link", "train"}

app = typer.Typer(
    help="Turn video with box tracks into tracked, pixel-exact masks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("demo")(server.serve_demo)
app.command("serve")(server.serve_app)
app.command("worker")(server.run_worker)
app.command("import")(data.import_dataset)
app.command("generate")(masks.generate_masks)
app.command("queue")(masks.print_review_queue)
app.command("status")(masks.print_project_status)
app.command("export")(data.export_dataset)
app.command("eval")(scoring.evaluate_results)
app.add_typer(prelabeling.app)
app.add_typer(linking.app)
train_app = typer.Typer(help="Train a model on a project.", no_args_is_help=True)
train_app.add_typer(prelabeling.train_app)
train_app.add_typer(linking.train_app)
app.add_typer(train_app, name="train")
app.command("users", rich_help_panel="Accounts")(accounts.print_users)
app.command("invite", rich_help_panel="Accounts")(accounts.print_invitation_link)
app.command("reset-password", rich_help_panel="Accounts")(accounts.print_reset_link)
app.command("token", rich_help_panel="Accounts")(accounts.print_new_token)
app.command("workers", rich_help_panel="Upkeep")(server.print_workers)
app.command("backup", rich_help_panel="Upkeep")(maintenance.back_up_installation)
app.command("restore", rich_help_panel="Upkeep")(maintenance.restore_installation)
app.command("check", rich_help_panel="Upkeep")(maintenance.check_installation)
app.command("migrate", rich_help_panel="Upkeep")(maintenance.migrate_database)


@app.callback()
def _tune_process(context: typer.Context) -> None:
    # This runs before the command imports its dependencies, so the settings also apply to those imports.
    if context.invoked_subcommand in _SERVER_COMMANDS:
        raise_mmap_threshold()  # The server keeps the default GC threshold, whose pauses are the shortest.
    elif context.invoked_subcommand in _JOB_RUNNING_COMMANDS:
        tune_worker_process()
    else:
        tune_short_lived_process()


def main() -> None:
    try:
        app(prog_name="maskloop")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        from sqlalchemy.exc import DatabaseError

        from maskloop_server.db.engine import DATABASE_UNAVAILABLE_ERRORS, format_database_error

        # A `DatabaseError` of no subclass indicates a corrupt database.
        if isinstance(error, DATABASE_UNAVAILABLE_ERRORS) or type(error) is DatabaseError:
            sys.exit(f"Error: The database failed: {format_database_error(error)}")
        raise
