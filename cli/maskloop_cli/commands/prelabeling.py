"""The `prelabel`, `models` and `train trackrcnn` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from maskloop.config.trackrcnn import AssociationMechanism, TemporalComponent, TrackRcnnBaseline, TrackRcnnSize
from maskloop.errors import InputError
from maskloop_cli.commands.data import parse_class_map
from maskloop_cli.terminal import JsonOption, ProjectNameArgument, print_json, print_table

if TYPE_CHECKING:
    from maskloop_server.model_registry.schemas import ModelView

app = typer.Typer()
train_app = typer.Typer()

_KITTI_MOTS_VALIDATION_SEQUENCES = ["0002", "0006", "0007", "0008", "0010", "0013", "0014", "0016", "0018"]
_SCORE_NAMES = ["sMOTSA", "MOTSA", "MOTSP", "IDF1", "IDS"]


@app.command("prelabel")
def prelabel_project(
    project: ProjectNameArgument,
    model: Annotated[
        str | None,
        typer.Option(help='A trained model, "detector", or a detector on the hub or in a folder. By default the best.'),
    ] = None,
    tracker: Annotated[str | None, typer.Option(help='A trained tracker to link with, or "motion".')] = None,
    label_map: Annotated[
        list[str] | None, typer.Option("--map", metavar="LABEL=CLASS", help="Take a detector's label as a class.")
    ] = None,
    sequence: Annotated[list[str] | None, typer.Option(help="Only this sequence. May be repeated.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest run, or the one given by --run.")] = False,
    run: Annotated[int | None, typer.Option(help="With --undo: the run's number.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Detect, segment and track the sequences that have no tracks."""
    from maskloop_cli.context import open_app_context
    from maskloop_cli.job_results import wait_for_job_result
    from maskloop_server.prelabels.runs import request_run
    from maskloop_server.prelabels.schemas import NewPrelabelRun
    from maskloop_server.projects.service import get_project_by_name

    if undo:
        return _undo_prelabel_run(project, run, as_json)
    if run is not None:
        raise InputError("--run goes with --undo")
    labels = parse_class_map(label_map)
    if model and Path(model, "config.json").is_file():
        model = str(Path(model).resolve())
    app_context = open_app_context()
    with app_context.begin_transaction() as session:
        request = NewPrelabelRun.model_construct(model=model, tracker=tracker, labels=labels, sequences=sequence or [])
        job = request_run(session, get_project_by_name(session, project), request, app_context.settings.detector)
    if job is None:
        return print_json({"sequences": 0, "tracks": 0}) if as_json else print("Every sequence has tracks already.")
    result = wait_for_job_result(app_context, job)
    if as_json:
        return print_json(result)
    print(f"Run {result['id']}, with {result['source']}: {result['tracks']} tracks in {result['sequences']} sequences.")
    print("Review them with `maskloop serve`, or take them back with --undo.")


def _undo_prelabel_run(project: str, run_id: int | None, as_json: bool) -> None:
    from maskloop_cli.context import open_app_context
    from maskloop_server.prelabels.runs import find_run
    from maskloop_server.prelabels.service import undo_run
    from maskloop_server.projects.service import get_project_by_name

    with open_app_context().begin_transaction() as session:
        run = find_run(session, get_project_by_name(session, project), run_id)
        result = undo_run(session, run)
    if as_json:
        return print_json(result)
    print(f"Run {run.id}: removed {result.removed_tracks} tracks, and kept {result.kept_tracks} that people worked on.")


@app.command("models")
def manage_models(
    project: ProjectNameArgument,
    upload: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="Add a model's file.")] = None,
    download: Annotated[str | None, typer.Option(metavar="MODEL", help="Save it as MODEL.safetensors.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List a project's trained models, with their training data and scores."""
    import shutil

    from maskloop_cli.context import open_app_context
    from maskloop_server.context import reserve_storage_key
    from maskloop_server.model_registry.service import add_uploaded_model, find_model
    from maskloop_server.model_registry.views import list_models
    from maskloop_server.projects.service import get_project_by_name

    app_context = open_app_context()
    with app_context.begin_transaction() as session:
        project_row = get_project_by_name(session, project)
        if download:
            model = find_model(session, project_row, download)
            with (
                app_context.fetch_file(model.file or "").open("rb") as source_file,
                Path(f"{model.name}.safetensors").open("xb") as target_file,
            ):
                shutil.copyfileobj(source_file, target_file)
        if upload:
            with reserve_storage_key(app_context, "models", ".safetensors") as key:
                shutil.copyfile(upload, app_context.get_local_path(key))
                add_uploaded_model(app_context, project_row, key, upload.name)
        model_views = list_models(session, project_row)
    if as_json:
        return print_json(model_views)
    print_table(
        ["Model", "State", "Score", "Untrained", "Trained on", "Started from"],
        map(_build_model_row, model_views),
        (0, 1, 4, 5),
    )


def _build_model_row(model: "ModelView") -> list[object]:
    state = "best" if model.best else "ready" if model.finished else model.job.state if model.job else "stopped"
    score = "" if model.score is None else f"{model.score:.1f} {model.score_name or ''}"
    training_data = ", ".join(f"{value} {name}" for name, value in model.trained_on.items() if isinstance(value, int))
    return [
        model.name,
        state,
        score,
        "" if model.baseline is None else f"{model.baseline:.1f}",
        training_data,
        model.start,
    ]


@train_app.command("trackrcnn")
def train_trackrcnn(
    project: ProjectNameArgument,
    size: Annotated[TrackRcnnSize | None, typer.Option(help="By default full on a GPU, and small on a CPU.")] = None,
    start: Annotated[
        str | None,
        typer.Option(help='"coco", a hub model with a ResNet, a safetensors file, a trained model, or "random".'),
    ] = None,
    temporal: TemporalComponent = "2xconv3d",
    linking: Annotated[
        AssociationMechanism | None, typer.Option(help="By default association, and mask-iou for the small size.")
    ] = None,
    baseline: Annotated[
        TrackRcnnBaseline | None, typer.Option(help="Train one of the paper's baselines instead.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, max=1_000_000, help="Windows of 8 frames to train on.")] = None,
    hold_out: Annotated[
        float,
        typer.Option(min=0.05, max=0.9, help="The share of each sequence to score by, if none is for validation."),
    ] = 0.2,
    validation: Annotated[
        str | None, typer.Option(metavar="SEQ,SEQ", help='Sequences to score by, or "kitti-mots" for its split.')
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train a TrackR-CNN on the manual and approved masks. Run it again to resume an interrupted training."""
    from maskloop_cli.context import open_app_context
    from maskloop_cli.job_results import wait_for_job_result
    from maskloop_server.model_registry.schemas import TrainingParams
    from maskloop_server.model_registry.service import list_project_models
    from maskloop_server.model_registry.trackrcnn import request_training
    from maskloop_server.model_registry.views import get_model_view
    from maskloop_server.projects.service import get_project_by_name

    validation_names = (
        _KITTI_MOTS_VALIDATION_SEQUENCES
        if validation == "kitti-mots"
        else [name.strip() for name in (validation or "").split(",")]
    )
    params = TrainingParams(size=size, temporal=temporal, mechanism=linking, baseline=baseline, steps=steps)
    params.hold_out, params.validation = hold_out, list(filter(None, validation_names))
    app_context = open_app_context()
    with app_context.begin_transaction() as session:
        project_row = get_project_by_name(session, project)
        if start in [model.name for model in list_project_models(session, project_row)]:
            params.start_model = start
        else:
            params.start = str(Path(start).resolve()) if start and Path(start).exists() else start
        job = request_training(session, project_row, params)
    model_id = wait_for_job_result(app_context, job)["model_id"]
    with app_context.begin_transaction() as session:
        model = get_model_view(session, project_row, model_id)
    if as_json:
        return print_json(model)
    print(f"{model.name} started from {model.start}. On the held-out frames:")
    scores: dict[str, Any] = model.scores
    rows = (
        [model.name if prelabeler == "model" else prelabeler, name, *(class_scores[score] for score in _SCORE_NAMES)]
        for prelabeler, scores_by_class in scores.items()
        for name, class_scores in (scores_by_class or {}).items()
    )
    print_table(["Pre-labeller", "Class", *_SCORE_NAMES], rows, left_aligned_columns=(0, 1))
    print(f"`maskloop prelabel` will {'' if model.best else 'not '}use it by default.")
