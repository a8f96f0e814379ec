"""The commands that generate masks and report on their review."""

from typing import Annotated, Literal

import typer

from maskloop_cli.terminal import JsonOption, ProjectNameArgument, print_json, print_table, show_progress_bar

_COUNT_FIELDS = ["frames", "tracks", "boxes", "manual", "approved", "unreviewed", "missing", "stale"]


def generate_masks(
    project: ProjectNameArgument,
    again: Annotated[bool, typer.Option("--again", help="Remake all unreviewed masks, with the newest head.")] = False,
    engine: Annotated[Literal["sam2", "fcn"] | None, typer.Option(help="Switch the project to this engine.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Bring all generated masks up to date with the boxes and manual masks."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.generation.service import request_project_masks
    from maskloop_server.projects.service import get_project_by_name
    from maskloop_workers.runtime.inline_runner import run_jobs_to_completion

    app_context = open_app_context()
    with app_context.begin_transaction() as session:
        jobs = request_project_masks(
            session, get_project_by_name(session, project), regenerate_all=again, engine=engine
        )
    with show_progress_bar() as progress:
        run_jobs_to_completion(app_context, [job.id for job in jobs], progress)
    print_project_status(project, as_json)


def print_review_queue(
    project: ProjectNameArgument,
    limit: Annotated[int | None, typer.Option(min=1, help="List only this many.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the unreviewed masks, worst first."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.projects.service import get_project_by_name
    from maskloop_server.review.service import list_review_queue

    with open_app_context().begin_transaction() as session:
        items = list_review_queue(session, get_project_by_name(session, project), limit=limit)
    if as_json:
        return print_json(items)
    rows = ([item.sequence, item.frame, item.track, item.doubt, item.reason] for item in items)
    print_table(["Sequence", "Frame", "Track", "Doubt", "Reason"], rows, left_aligned_columns=(0, 4))


def print_project_status(project: ProjectNameArgument, as_json: JsonOption = False) -> None:
    """Show how far a project has come, and any job that failed."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.jobs.schemas import JobView
    from maskloop_server.jobs.service import list_unresolved_jobs
    from maskloop_server.projects.service import get_project_by_name
    from maskloop_server.statistics.service import get_project_status

    with open_app_context().begin_transaction() as session:
        report = get_project_status(session, get_project_by_name(session, project))
        jobs = [JobView.model_validate(job) for job in list_unresolved_jobs(session, report.id)]
    if as_json:
        return print_json(dict(report, jobs=jobs))
    rows = ([sequence.name, *(getattr(sequence, field) for field in _COUNT_FIELDS)] for sequence in report.sequences)
    print_table(["Sequence", *map(str.capitalize, _COUNT_FIELDS)], rows)
    for kind, error in dict.fromkeys((job.kind, job.error) for job in jobs if job.state == "failed"):
        print(f"A job failed ({kind}): {error}\nRetry it on the project's page, or run its command again.")
