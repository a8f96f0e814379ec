"""The import, as one pass: discover, validate, extract, commit. It succeeds completely or changes nothing."""

from contextlib import ExitStack

from sqlalchemy import select

from maskloop.progress import ProgressCallback, ignore_progress
from maskloop_server.context import AppContext
from maskloop_server.db.models.sequences import Sequence
from maskloop_server.imports.class_mapping import ImportClassMapping, resolve_project_classes
from maskloop_server.imports.commit import TransactionFactory, commit_import, find_target_project
from maskloop_server.imports.extraction import extract_sequences
from maskloop_server.imports.manifest import build_import_manifest
from maskloop_server.imports.reports import build_dry_run_report, build_import_report
from maskloop_server.imports.schemas import ImportReport, ImportRequest
from maskloop_server.imports.staging import ensure_scratch_root, open_staging_directory


def import_sequence(
    app_context: AppContext,
    request: ImportRequest,
    progress: ProgressCallback = ignore_progress,
    *,
    write_transaction: TransactionFactory | None = None,
    dry_run: bool = False,
) -> ImportReport:
    """Import the sequence or the dataset that `request` names.

    `write_transaction` opens the transaction that stores the rows; a job passes one that checks its lease. With
    `dry_run`, report the sequences and classes without extracting or storing anything.
    """
    with app_context.begin_transaction() as session:
        project = find_target_project(session, request)
        existing_sequences = session.scalars(select(Sequence).filter_by(project_id=project.id)).all() if project else []
    with ExitStack() as stack:
        # Discover the sequences, and parse their label files.
        scratch_directory = ensure_scratch_root(app_context)
        manifest = build_import_manifest(request, existing_sequences, scratch_directory, stack, progress)

        # Validate the classes.
        classes = resolve_project_classes(project, request, manifest.label_files)
        class_mapping = ImportClassMapping(classes, request.class_map)
        if dry_run:
            return build_dry_run_report(manifest, class_mapping, request.sampling)

        # Extract the frames, and align the labels with them.
        staging_directory = stack.enter_context(open_staging_directory(app_context, request, manifest.media_paths))
        staged_sequences = extract_sequences(app_context, request, manifest, class_mapping, staging_directory, progress)

        # Commit the frames, classes and labels.
        progress("Storing", 1, 1)
        begin_transaction = write_transaction or app_context.begin_transaction
        project = commit_import(app_context, request, classes, staged_sequences, begin_transaction)
    return build_import_report(manifest, class_mapping, project, staged_sequences)
