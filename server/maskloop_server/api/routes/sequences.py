"""The routes for sequences, their labeled ranges, frame images and event streams."""

from collections.abc import AsyncIterable
from contextlib import aclosing

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse
from fastapi.sse import EventSourceResponse

from maskloop_server.annotations import coverage, sequences
from maskloop_server.annotations.schemas import LabeledRangeChange, SequenceChange, SequenceView
from maskloop_server.annotations.tracks import list_tracks
from maskloop_server.api.access import LeadSequenceDep, MemberSequenceDep
from maskloop_server.api.dependencies import AppContextDep, SessionDep
from maskloop_server.api.events.changes import SequenceEvent
from maskloop_server.api.events.stream import stream_sequence_events
from maskloop_server.api.responses import LargeFileResponse, build_image_cache_headers
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.db.models.projects import Project
from maskloop_server.db.queries import get_row
from maskloop_server.projects.deletion import delete_permanently
from maskloop_server.projects.schemas import ProjectView
from maskloop_server.statistics.counts import get_track_counts
from maskloop_server.statistics.schemas import SequenceProgress
from maskloop_server.statistics.service import build_sequence_status

router = APIRouter(tags=["sequences"])


@router.get("/sequences/{sequence_id}")
def get_sequence(session: SessionDep, sequence: MemberSequenceDep) -> SequenceView:
    return SequenceView(
        id=sequence.id,
        name=sequence.name,
        width=sequence.width,
        height=sequence.height,
        pixel_aspect=sequence.pixel_aspect,
        revision=sequence.revision,
        image_version=sequence.image_version,
        archived=sequence.archived,
        assignee_id=sequence.assignee_id,
        project=ProjectView.model_validate(get_row(session, Project, sequence.project_id)),
        frames=sequences.list_frame_numbers(session, sequence),
        tracks=list_tracks(session, sequence),
    )


@router.get("/sequences/{sequence_id}/status")
def get_sequence_status(session: SessionDep, sequence: MemberSequenceDep) -> SequenceProgress:
    track_counts = get_track_counts(session, [sequence])[sequence.id]
    unfinished_ids = [counts.track_id for counts in track_counts if counts.unreviewed or counts.missing]
    return SequenceProgress(**dict(build_sequence_status(sequence, track_counts)), unfinished_track_ids=unfinished_ids)


@router.patch("/sequences/{sequence_id}", status_code=204)
def change_sequence(session: SessionDep, sequence: LeadSequenceDep, body: SequenceChange) -> None:
    """An archived sequence is kept, but not edited, queued, counted or exported."""
    if body.name is not None:
        sequences.rename_sequence(session, sequence, body.name)
    for name, value in body.model_dump(exclude_none=True, exclude={"name"}).items():
        setattr(sequence, name, value)


@router.get("/sequences/{sequence_id}/labeled-ranges")
def get_labeled_ranges(session: SessionDep, sequence: MemberSequenceDep) -> list[tuple[int, int]]:
    """The first and last frame of each labelled range. Exports, training and scores use only these frames."""
    return coverage.list_labeled_ranges(session, sequence)


@router.patch("/sequences/{sequence_id}/labeled-ranges")
def change_labeled_ranges(
    session: SessionDep, sequence: LeadSequenceDep, body: LabeledRangeChange
) -> list[tuple[int, int]]:
    """Mark the frames from `first` to `last` as labelled or unlabelled. No label is changed."""
    coverage.set_range_labeled(session, sequence, body.first, body.last, body.labeled)
    return coverage.list_labeled_ranges(session, sequence)


@router.delete("/sequences/{sequence_id}", status_code=204)
def delete_sequence(app_context: AppContextDep, session: SessionDep, sequence: LeadSequenceDep, confirm: str) -> None:
    """For good, with all its work and frames. `confirm` is its name."""
    delete_permanently(app_context, session, sequence, confirm)


@router.get("/sequences/{sequence_id}/frames/{frame}/image", response_class=FileResponse)
def get_image(
    app_context: AppContextDep, session: SessionDep, sequence: MemberSequenceDep, frame: NonNegativeInt32, v: str = ""
) -> FileResponse:
    """With the sequence's `image_version` as `v`, browsers may keep the image for good."""
    path = sequences.fetch_frame_path(app_context, sequence, sequences.get_frame(session, sequence, frame))
    return LargeFileResponse(path, headers=build_image_cache_headers(sequence, v))


@router.get("/sequences/{sequence_id}/events", response_class=EventSourceResponse)
async def stream_changes(
    request: Request, app_context: AppContextDep, sequence: MemberSequenceDep, since: NonNegativeInt32 | None = None
) -> AsyncIterable[SequenceEvent]:
    """One event at once, with what changed after revision `since`, and then one for every change."""
    async with aclosing(stream_sequence_events(request, app_context, sequence, since)) as events:
        async for changes in events:
            yield changes
