"""Import sources: completed uploads, and server paths inside the import roots."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.orm import Session

from maskloop.datasets.archives import is_archive, unpack_archive
from maskloop.progress import ProgressCallback
from maskloop_server.context import AppContext
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.imports import Upload
from maskloop_server.db.queries import build_not_found_error, get_row
from maskloop_server.imports.schemas import ImportSource, ServerPathSource, UploadSource
from maskloop_server.imports.server_paths import check_symlinks, resolve_server_path
from maskloop_server.imports.uploads import assemble_upload, build_upload_view, remove_uploads


def validate_import_source(
    app_context: AppContext, session: Session, source: ImportSource, project_id: int, user_id: int
) -> None:
    """Raise unless `source` is a permitted server path, or a complete upload of `user_id` in `project_id`."""
    if isinstance(source, ServerPathSource):
        resolve_server_path(app_context, source.path)
        return
    upload = get_row(session, Upload, source.upload)
    if (upload.project_id, upload.user_id) != (project_id, user_id):
        raise build_not_found_error(Upload, source.upload)
    if missing_chunks := build_upload_view(session, upload).missing:
        raise ConflictError(f"The upload has not finished: upload {upload.id} lacks {len(missing_chunks)} chunks")


@contextmanager
def open_import_source(app_context: AppContext, source: ImportSource, progress: ProgressCallback) -> Iterator[Path]:
    """Yield the local path of `source`. An upload is assembled and unpacked into a temporary directory."""
    if isinstance(source, ServerPathSource):
        path = resolve_server_path(app_context, source.path)
        check_symlinks(app_context, path)
        yield path
        return
    with app_context.create_scratch_directory() as scratch_directory:
        directory = Path(scratch_directory, "upload")
        assemble_upload(app_context, source.upload, directory, progress)
        for archive in [path for path in directory.iterdir() if path.suffix.lower() == ".zip" and is_archive(path)]:
            unpack_archive(archive, directory / (archive.stem.strip(".") or "archive"), progress)
            archive.unlink()
        entries = list(directory.iterdir())
        yield entries[0] if len(entries) == 1 else directory


def remove_uploaded_sources(app_context: AppContext, *sources: ImportSource | None) -> None:
    remove_uploads(
        app_context, Upload.id.in_([source.upload for source in sources if isinstance(source, UploadSource)])
    )
