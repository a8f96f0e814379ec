"""The `import` and `export` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from maskloop.config.export_formats import BOX_FORMATS, ExportFormat, IgnoredFramePolicy
from maskloop.config.read_options import DecimalMark, LabelFormat, ReadOptions
from maskloop.errors import InputError
from maskloop_cli.terminal import JsonOption, ProjectNameArgument, print_json, show_progress_bar

if TYPE_CHECKING:
    from maskloop_server.exports.schemas import ExportReport
    from maskloop_server.imports.schemas import ImportReport

ClassMapOption = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FROM=TO", help="Take a class for another: Van=car, Cyclist=ignore, Tram= to skip."),
]
_MAX_LISTED_SEQUENCES = 30


def import_dataset(
    project: ProjectNameArgument,
    frames: Annotated[
        Path | None,
        typer.Argument(help="A folder of images, a video, a data set's root, or a zip. Leave it out to add labels."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The sequence's name, or which one to take of a data set.")] = None,
    boxes: Annotated[Path | None, typer.Option(help="Box tracks or detections, in any format.")] = None,
    masks: Annotated[Path | None, typer.Option(help="Manual masks, in any format.")] = None,
    labels: Annotated[Path | None, typer.Option(help="Boxes, masks or both: whatever it holds.")] = None,
    first: Annotated[int, typer.Option(help="The first frame to take. A video's are counted from 0.")] = 0,
    last: Annotated[int | None, typer.Option(help="The last frame to take.")] = None,
    every: Annotated[int, typer.Option(metavar="N", help="Take every N-th frame.")] = 1,
    classes: Annotated[
        str | None, typer.Option(help="A new project's classes. By default the file's own, or car,pedestrian.")
    ] = None,
    engine: Annotated[Literal["sam2", "fcn"] | None, typer.Option(help="A new project's mask engine.")] = None,
    class_map: ClassMapOption = None,
    proposals: Annotated[bool, typer.Option("--proposals", help="The masks are a model's, not a person's.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite masks and boxes that differ.")] = False,
    as_new_tracks: Annotated[
        bool, typer.Option("--as-new-tracks", help="Add a track that conflicts with the project's under a new number.")
    ] = False,
    label_format: Annotated[
        LabelFormat | None, typer.Option(help="What ambiguous labels are, or none to leave a data set's own out.")
    ] = None,
    count_from: Annotated[
        int | None, typer.Option(metavar="N", help="The number that the labels give the footage's first frame.")
    ] = None,
    decimal_mark: Annotated[DecimalMark | None, typer.Option(help="The decimal mark of a table of labels.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Add footage, box tracks and masks to a project, which is made if it is new."""
    from maskloop.media.frame_extraction import Sampling
    from maskloop_cli.context import open_app_context
    from maskloop_server.imports.schemas import ImportRequest
    from maskloop_server.imports.service import import_sequence
    from maskloop_server.projects.service import find_project
    from maskloop_workers.runtime.command_jobs import run_command_job

    request = ImportRequest(
        project,
        name,
        frames,
        boxes,
        masks,
        labels,
        classes=tuple(classes.split(",")) if classes else None,
        engine=engine,
        class_map=parse_class_map(class_map),
        proposals=proposals,
        replace=replace,
        as_new_tracks=as_new_tracks,
        sampling=Sampling(first, last, every),
        read_options=ReadOptions(label_format, count_from, decimal_mark),
    )
    app_context = open_app_context(create=True)
    with app_context.begin_transaction() as session:
        existing_project = find_project(session, project)
    with (
        show_progress_bar() as progress_bar,
        run_command_job(app_context, "import", existing_project.id if existing_project else None, progress_bar) as (
            progress,
            write_transaction,
        ),
    ):
        report = import_sequence(app_context, request, progress, write_transaction=write_transaction)
    print_json(report) if as_json else _print_import_report(report)


def parse_class_map(pairs: list[str] | None) -> dict[str, str]:
    """Parse the `FROM=TO` values of `--map` into a dictionary from source class to target class."""
    if invalid_pairs := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--map {invalid_pairs[0]} must look like Van=car")
    return dict(pair.split("=", 1) for pair in pairs or ())


def _print_import_report(report: "ImportReport") -> None:
    proposed_count = report.masks - (report.manual_masks or 0)
    for sequence in report.sequences[:_MAX_LISTED_SEQUENCES]:
        print(f"{report.project}/{sequence.name}: {', '.join([f'{sequence.frames} frames', *sequence.labels])}")
    print(
        (f"{report.sequence_count} sequences, {report.frames} frames, " if report.sequence_count > 1 else "")
        + f"{report.tracks} tracks, {report.boxes} boxes, "
        + (f"{report.manual_masks} manual masks, " if report.manual_masks or not proposed_count else "")
        + (f"{proposed_count} proposed masks, " if proposed_count else "")
        + f"{report.ignore_regions} ignore regions"
        + (f", {report.detections} untracked detections" if report.detections else "")
    )
    if report.skipped:
        print(f"Skipped rows: {', '.join(f'{count} {reason}' for reason, count in report.skipped.items())}.")
    if dropped_attributes := [f"{count} {name}" for name, count in report.dropped_attributes.items()]:
        print(f"Attributes that were not kept: {', '.join(dropped_attributes)}.")
    if 0 < (report.labeled_frames or 0) < report.frames:
        print(f"The labels cover {report.labeled_frames} of the {report.frames} frames.")
    if ignored_classes := [
        f"{mapping.count} {mapping.name}" for mapping in report.classes if mapping.target == "ignore" != mapping.name
    ]:
        print(f"Taken as ignore regions: {', '.join(ignored_classes)}.")
    if ignored_classes or any(not mapping.target for mapping in report.classes):
        print("To take in a class, run it again with --map NAME=CLASS.")
    for note in report.notes:
        print(f"{note}.")


def export_dataset(
    project: ProjectNameArgument,
    out: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    format_: Annotated[ExportFormat, typer.Option("--format")] = "kitti-mots",
    only: Annotated[
        Literal["checked", "approved"] | None,
        typer.Option(help="Only manual and approved masks, or only approved tracks. Others become ignore regions."),
    ] = None,
    images: Annotated[bool, typer.Option(help="Copy the frames too.")] = True,
    ignored_frames: Annotated[
        IgnoredFramePolicy,
        typer.Option(
            help="COCO, YouTube-VIS, DAVIS and YOLO trainers cannot ignore a region: drop its frame, "
            "paint the region grey, or keep it for evaluation."
        ),
    ] = "drop",
    as_json: JsonOption = False,
) -> None:
    """Write a project as a data set."""
    from maskloop_cli.context import open_app_context
    from maskloop_server.exports.schemas import ExportOptions
    from maskloop_server.exports.service import export_to_directory
    from maskloop_server.projects.service import get_project_by_name
    from maskloop_workers.runtime.command_jobs import run_command_job

    app_context = open_app_context()
    with app_context.begin_transaction() as session:
        project_id = get_project_by_name(session, project).id
    options = ExportOptions(format=format_, scope=only or "all", images=images, ignored_frames=ignored_frames)
    with (
        show_progress_bar() as progress_bar,
        run_command_job(app_context, "export", project_id, progress_bar) as (progress, _),
    ):
        report = export_to_directory(app_context, project_id, out, options, progress)
    print_json(report) if as_json else _print_export_report(report, out, boxes_only=format_ in BOX_FORMATS)


def _print_export_report(report: "ExportReport", directory: Path, boxes_only: bool) -> None:
    if boxes_only:
        print(f"Wrote {report.boxes} boxes on {report.frames} frames to {directory}.")
    else:
        print(
            f"Wrote {report.masks} masks on {report.frames} frames to {directory}; {report.unreviewed} are unreviewed."
        )
    if report.withheld:
        print(f"{report.withheld} other objects are kept from training.")
    if report.not_held:
        unsupported = "; ".join(f"{count} {feature}" for feature, count in report.not_held.items())
        print(f"The format could not hold: {unsupported}.")
    for note in report.notes:
        print(note)
    if report.missing and not boxes_only:
        print("`maskloop generate` makes the missing masks.")
