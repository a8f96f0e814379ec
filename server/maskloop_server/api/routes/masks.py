"""The routes for a frame's masks and image crops."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from maskloop.boxes import PixelRect
from maskloop_server.annotations.crops import crop_jpeg
from maskloop_server.annotations.schemas import FrameView
from maskloop_server.annotations.sequences import fetch_frame_path, get_frame, list_frame_numbers
from maskloop_server.annotations.shapes import build_frame_view
from maskloop_server.api.access import MemberSequenceDep
from maskloop_server.api.dependencies import AppContextDep, SessionDep
from maskloop_server.api.responses import build_image_cache_headers
from maskloop_server.core.types import NonNegativeInt32

router = APIRouter(tags=["masks"])


@router.get("/sequences/{sequence_id}/frames/{frame}")
def get_frame_masks(session: SessionDep, sequence: MemberSequenceDep, frame: NonNegativeInt32) -> FrameView:
    return build_frame_view(session, sequence, get_frame(session, sequence, frame))


@router.get("/sequences/{sequence_id}/frames/{frame}/crop", response_class=Response)
def get_crop(
    app_context: AppContextDep,
    session: SessionDep,
    sequence: MemberSequenceDep,
    frame: NonNegativeInt32,
    x0: NonNegativeInt32,
    y0: NonNegativeInt32,
    x1: NonNegativeInt32,
    y1: NonNegativeInt32,
    size: Annotated[int, Query(ge=16, le=1024)] = 256,
    v: str = "",
) -> Response:
    path = fetch_frame_path(app_context, sequence, get_frame(session, sequence, frame))
    crop = crop_jpeg(path, PixelRect(x0, y0, x1, y1), size)
    return Response(crop, media_type="image/jpeg", headers=build_image_cache_headers(sequence, v))


@router.get("/sequences/{sequence_id}/cover", response_class=Response)
def get_cover(app_context: AppContextDep, session: SessionDep, sequence: MemberSequenceDep) -> Response:
    """A small copy of the first frame."""
    first_frame = list_frame_numbers(session, sequence)[0]
    return get_crop(app_context, session, sequence, first_frame, 0, 0, sequence.width, sequence.height, size=640)
