"""The routes for interactive segmentation and mask propagation."""

from fastapi import APIRouter

from maskloop_server.api.access import MemberSequenceDep, MemberTrackDep
from maskloop_server.api.dependencies import AppContextDep, SessionDep
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.interactive import service
from maskloop_server.interactive.schemas import PropagationRequest, SegmentPrompt, SegmentResult
from maskloop_server.jobs.schemas import JobView

router = APIRouter(tags=["assist"])


@router.post("/sequences/{sequence_id}/frames/{frame}/segment", name="segment")
def segment_object(
    app_context: AppContextDep,
    session: SessionDep,
    sequence: MemberSequenceDep,
    frame: NonNegativeInt32,
    body: SegmentPrompt,
) -> SegmentResult:
    """The mask for some clicks or a box. Nothing is stored."""
    session.commit()  # The commit releases the connection before the wait for a worker.
    return service.run_segmentation(app_context, sequence, frame, body)


@router.post("/tracks/{track_id}/follow", name="follow", status_code=202)
def start_propagation(session: SessionDep, track: MemberTrackDep, body: PropagationRequest) -> JobView:
    """Add boxes and masks from `frame` on, until the object leaves or the track has a box again."""
    return JobView.model_validate(service.request_propagation(session, track.id, body))
