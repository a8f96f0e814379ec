"""Import jobs. A job stores its `NewImport` unchanged, and the worker converts it once into an `ImportRequest`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sqlalchemy.orm import Session

from maskloop.errors import InputError
from maskloop.media.frame_extraction import Sampling
from maskloop.progress import ProgressCallback
from maskloop_server.context import AppContext
from maskloop_server.core.validation import normalize_sequence_name
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.projects import Project
from maskloop_server.db.queries import get_row
from maskloop_server.imports.schemas import ImportRequest, NewImport, UploadSource
from maskloop_server.imports.sources import open_import_source, validate_import_source
from maskloop_server.jobs.service import request_job


def request_import(app_context: AppContext, session: Session, project: Project, user_id: int, params: NewImport) -> Job:
    """Validate the sources, the sampling and the sequence name in `params`, and queue the import."""
    if not (sources := [source for source in (params.footage, params.labels) if source]):
        raise InputError("There is nothing to import: give footage or labels")
    for source in sources:
        validate_import_source(app_context, session, source, project.id, user_id)
    Sampling(params.first, params.last, params.every)  # These two calls raise now what would otherwise fail the job.
    normalize_sequence_name(params.sequence or "unnamed")
    return request_job(session, "import", project.id, params=params.model_dump(), urgent=params.only_look)


@contextmanager
def open_import_request(
    app_context: AppContext, project_id: int, params: NewImport, progress: ProgressCallback
) -> Iterator[ImportRequest]:
    """Yield the request for a job's `params`, with its sources as local paths that are valid inside the block."""
    with app_context.begin_transaction() as session:
        project = get_row(session, Project, project_id)
    with ExitStack() as stack:
        media_path, labels_path = (
            stack.enter_context(open_import_source(app_context, source, progress)) if source else None
            for source in (params.footage, params.labels)
        )
        yield ImportRequest(
            project.draft_name or project.name,
            params.sequence,
            media_path,
            labels=labels_path,
            class_map=params.class_map,
            proposals=params.proposals,
            replace=params.replace,
            as_new_tracks=params.as_new_tracks,
            added_classes=tuple(params.added_classes),
            sampling=Sampling(params.first, params.last, params.every),
            resume_key=f"upload {params.footage.upload}" if isinstance(params.footage, UploadSource) else None,
            project_id=project.id,
            read_options=params.to_read_options(),
        )
