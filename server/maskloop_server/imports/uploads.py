"""Resumable uploads. A repeated upload of the same files reuses the chunks that were received."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from maskloop.datasets.archives import MAX_UNPACKED_BYTES
from maskloop.datasets.directory_scan import MAX_DEPTH
from maskloop.errors import InputError
from maskloop.progress import ProgressCallback
from maskloop_server.context import AppContext, reserve_storage_key
from maskloop_server.core.errors import ConflictError, NotFoundError
from maskloop_server.db.base import get_utc_now
from maskloop_server.db.models.imports import Upload, UploadChunk
from maskloop_server.imports.schemas import NewUpload, UploadView
from maskloop_server.maintenance.cleanup import RETENTION_SECONDS

CHUNK_BYTES = 8 << 20
MAX_UPLOADS = 100  # The limit is per user and project.


def start_upload(
    app_context: AppContext, session: Session, project_id: int, user_id: int, request: NewUpload
) -> Upload:
    _check_paths([file.path for file in request.files])
    if (size := sum(file.size for file in request.files)) > MAX_UNPACKED_BYTES:
        raise InputError(f"An upload can have {MAX_UNPACKED_BYTES >> 30} GB, but this one has {size:,} bytes")
    remove_uploads(app_context, Upload.created_at < get_utc_now() - timedelta(seconds=RETENTION_SECONDS))
    fingerprint = hashlib.sha256(request.model_dump_json().encode()).hexdigest()
    user_uploads = select(Upload).filter_by(project_id=project_id, user_id=user_id)
    if upload := session.scalars(user_uploads.filter_by(fingerprint=fingerprint)).first():
        upload.created_at = get_utc_now()
        return upload
    if session.scalars(select(func.count()).select_from(user_uploads.subquery())).one() >= MAX_UPLOADS:
        raise ConflictError(f"You have {MAX_UPLOADS} unfinished uploads here. They are removed after a week")
    files = [[file.path, file.size] for file in request.files]
    upload = Upload(project_id=project_id, user_id=user_id, fingerprint=fingerprint, size=size, files=files)
    session.add(upload)
    session.flush()
    return upload


def build_upload_view(session: Session, upload: Upload) -> UploadView:
    received_numbers = set(session.scalars(select(UploadChunk.number).filter_by(upload_id=upload.id)))
    missing = [number for number in range(-(-upload.size // CHUNK_BYTES)) if number not in received_numbers]
    return UploadView(id=upload.id, chunk_bytes=CHUNK_BYTES, missing=missing)


def store_chunk(app_context: AppContext, upload: Upload, number: int, data: bytes) -> None:
    expected_size = min(CHUNK_BYTES, upload.size - number * CHUNK_BYTES)
    if expected_size <= 0 or len(data) != expected_size:
        raise InputError(f"Chunk {number} has {len(data)} bytes, not {max(expected_size, 0)}")
    # If a chunk is sent twice, the first copy is kept.
    with suppress(IntegrityError), reserve_storage_key(app_context, "uploads") as key:
        app_context.get_local_path(key).write_bytes(data)
        app_context.publish_key(key)
        with app_context.begin_transaction() as session:
            session.add(UploadChunk(upload_id=upload.id, number=number, project_id=upload.project_id, file=key))


def assemble_upload(app_context: AppContext, upload_id: int, directory: Path, progress: ProgressCallback) -> None:
    """Write the files of upload `upload_id` into `directory`."""
    with app_context.begin_transaction() as session:
        if (upload := session.get(Upload, upload_id)) is None:
            raise NotFoundError("The uploaded files have been imported or removed; upload them again")
        files, size = upload.files, upload.size
        keys = session.scalars(
            select(UploadChunk.file).filter_by(upload_id=upload_id).order_by(UploadChunk.number)
        ).all()

    def read_chunks() -> Iterator[memoryview]:
        for index, key in enumerate(keys):
            progress("Fetching the upload", index * CHUNK_BYTES, size)
            yield memoryview(app_context.fetch_file(key).read_bytes())

    stream, buffer = read_chunks(), memoryview(b"")
    for name, remaining_bytes in files:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        with (directory / name).open("wb") as file:
            while remaining_bytes:
                buffer = buffer or next(stream)
                written_bytes = file.write(buffer[:remaining_bytes])
                buffer, remaining_bytes = buffer[written_bytes:], remaining_bytes - written_bytes


def remove_uploads(app_context: AppContext, condition: ColumnElement[bool]) -> None:
    """Delete the uploads that match `condition`, and then their chunk files."""
    with app_context.begin_transaction() as session:
        if not (upload_ids := session.scalars(select(Upload.id).where(condition)).all()):
            return
        keys = session.scalars(select(UploadChunk.file).where(UploadChunk.upload_id.in_(upload_ids))).all()
        session.execute(delete(Upload).where(Upload.id.in_(upload_ids)))
    for key in keys:
        app_context.remove_key(key)


def _check_paths(paths: list[str]) -> None:
    for path in paths:
        parts = path.split("/")
        is_plain = path.isprintable() and "\\" not in path and len(parts) <= MAX_DEPTH
        if not is_plain or any(
            part in ("", ".", "..") or part[1:2] == ":" or len(part.encode()) > 255 for part in parts
        ):
            raise InputError(f"{path[:100]!r} is not a plain path inside the upload")
    directories = {path[:index] for path in paths for index, character in enumerate(path) if character == "/"}
    if len(set(paths)) < len(paths) or directories.intersection(paths):
        conflicts = [path for path, count in Counter(paths).items() if count > 1 or path in directories]
        raise InputError(f"Two of the files have the same path: {conflicts[0][:100]!r}")
