"""The routes for tracks, timelines and thumbnail pages."""

from typing import Annotated

from fastapi import APIRouter, Query

from maskloop_server.annotations.schemas import ThumbnailOrder, ThumbnailPage, Timeline, TrackView
from maskloop_server.annotations.thumbnails import build_thumbnail_page
from maskloop_server.annotations.timeline import build_track_timeline
from maskloop_server.annotations.tracks import list_tracks
from maskloop_server.api.access import MemberSequenceDep, MemberTrackDep
from maskloop_server.api.dependencies import SessionDep
from maskloop_server.core.types import NonNegativeInt32

router = APIRouter(tags=["tracks"])


@router.get("/sequences/{sequence_id}/tracks")
def get_tracks(session: SessionDep, sequence: MemberSequenceDep) -> list[TrackView]:
    return list_tracks(session, sequence)


@router.get("/tracks/{track_id}/timeline")
def get_timeline(session: SessionDep, track: MemberTrackDep) -> Timeline:
    return build_track_timeline(session, track.id)


@router.get("/tracks/{track_id}/sheet", name="get_sheet")
def get_thumbnail_page(
    session: SessionDep,
    track: MemberTrackDep,
    order: ThumbnailOrder = "time",
    offset: NonNegativeInt32 = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
    frames: Annotated[list[NonNegativeInt32] | None, Query(max_length=500)] = None,
) -> ThumbnailPage:
    return build_thumbnail_page(session, track, order, offset, limit, frames)
