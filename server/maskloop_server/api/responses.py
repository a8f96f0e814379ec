"""Responses for large files, CSV downloads and cacheable images."""

from collections.abc import Iterable

from fastapi import Response
from fastapi.responses import FileResponse

from maskloop.utils.csv_export import format_spreadsheet_csv
from maskloop_server.db.models.sequences import Sequence


class LargeFileResponse(FileResponse):
    chunk_size = 1 << 20  # Each chunk costs one thread pool call.


def build_csv_response(name: str, headers: Iterable[str], rows: Iterable[Iterable[object]]) -> Response:
    """Return a CSV download called `name`. `name` is not escaped in the header, so it must not be user input."""
    response_headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(
        format_spreadsheet_csv(headers, rows).encode("utf-8-sig"), media_type="text/csv", headers=response_headers
    )


def build_image_cache_headers(sequence: Sequence, version: str) -> dict[str, str]:
    is_immutable = version == sequence.image_version
    return {"Cache-Control": "private, max-age=31536000, immutable" if is_immutable else "no-cache"}
