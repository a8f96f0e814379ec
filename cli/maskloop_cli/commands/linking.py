"""The `link` and `train tracker` commands."""

from pathlib import Path
from typing import Annotated

import typer

from maskloop.config.tracker import CoordinateMode, TrackerName, TrackerTrainingConfig, TrainingSchedule
from maskloop_cli.terminal import JsonOption, ProjectNameArgument, print_json, print_table

app = typer.Typer()
train_app = typer.Typer()


@train_app.command("tracker")
def train_tracker(
    project: ProjectNameArgument,
    encoder: Annotated[
        str | None, typer.Option(help="A ResNet or DINOv2, on the hub or in a folder; or cnn, the paper's network.")
    ] = None,
    schedule: Annotated[
        TrainingSchedule, typer.Option(help="Looks and then motion, or both at once.")
    ] = TrackerTrainingConfig.schedule,
    coordinates: Annotated[
        CoordinateMode, typer.Option(help="Absolute is the paper's.")
    ] = TrackerTrainingConfig.coordinates,
    steps: Annotated[int | None, typer.Option(min=1, max=10**7, help="By default, more for more video.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = TrackerTrainingConfig.seed,
    as_json: JsonOption = False,
) -> None:
    """Teach a tracker the project's objects, from its video and boxes. It needs no labels."""
    from maskloop_cli.context import open_app_context
    from maskloop_cli.job_results import wait_for_job_result
    from maskloop_server.linking.service import request_tracker_training
    from maskloop_server.model_registry.views import get_model_view
    from maskloop_server.projects.service import get_project_by_name

    app_context = open_app_context()
    if encoder and Path(encoder).expanduser().is_dir():  # A worker has a different working directory.
        encoder = str(Path(encoder).expanduser().resolve())
    config = TrackerTrainingConfig(encoder or app_context.settings.tracker_encoder, coordinates, schedule, steps, seed)
    with app_context.begin_transaction() as session:
        job = request_tracker_training(session, get_project_by_name(session, project), config)
    model_id = wait_for_job_result(app_context, job)["model_id"]
    with app_context.begin_transaction() as session:
        model = get_model_view(session, get_project_by_name(session, project), model_id)
    if as_json:
        return print_json(model)
    box_count, frame_count = model.trained_on["detections"], model.trained_on["frames"]
    print(f"{model.name} has learned from {box_count:,} boxes in {frame_count:,} frames.")
    if model.score is not None:
        print(f"IDF1 on the project's trusted tracks: {model.score:.1f}; the motion linker's: {model.baseline:.1f}.")


@app.command("link")
def link_detections(
    project: ProjectNameArgument,
    tracker: Annotated[
        TrackerName | None, typer.Option(help="By default consistency or, where that cannot be trained, sort.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A trained tracker. By default one that knows the video, trained if need be.")
    ] = None,
    suggest: Annotated[bool, typer.Option("--suggest", help="Only suggest merges among the existing tracks.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Turn untracked detections into tracks."""
    from maskloop_cli.context import open_app_context
    from maskloop_cli.job_results import wait_for_job_result
    from maskloop_server.linking.schemas import LinkingResult, NewLinking
    from maskloop_server.linking.service import request_linking
    from maskloop_server.projects.service import get_project_by_name

    app_context = open_app_context()
    with app_context.begin_transaction() as session:
        request = NewLinking(tracker=tracker, model=model, suggest_only=suggest)
        job = request_linking(session, get_project_by_name(session, project), request)
    report = (
        LinkingResult.model_validate(wait_for_job_result(app_context, job))
        if job
        else LinkingResult(tracker=tracker or "consistency")
    )
    if as_json:
        return print_json(report)
    if not report.sequences:
        hint = "" if suggest else " Import a MOT file whose ids are -1, or use `maskloop prelabel`."
        return print(f"{project} has no {'tracks' if suggest else 'untracked detections'}.{hint}")
    count_fields = ["suggestions"] if suggest else ["detections", "tracks", "boxes", "suggestions"]
    rows = ([sequence.name, *(getattr(sequence, field) for field in count_fields)] for sequence in report.sequences)
    print_table(["Sequence", *map(str.capitalize, count_fields)], rows)
    if report.note:
        print(report.note)
    if not suggest:
        print(f"Linked by {report.model or report.tracker}, as run {report.run}. `maskloop generate` makes the masks.")
