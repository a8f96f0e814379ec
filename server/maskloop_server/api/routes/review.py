"""The routes for the review queue, its claims and keyframe recommendations."""

from fastapi import APIRouter

from maskloop_server.api.access import MemberProjectDep, MemberSequenceDep
from maskloop_server.api.dependencies import CurrentUser, SessionDep
from maskloop_server.core.types import NonNegativeInt32
from maskloop_server.review import claims
from maskloop_server.review.recommendations import list_keyframe_recommendations
from maskloop_server.review.schemas import ClaimRequest, ClaimResult, KeyframeRecommendation, QueueItem, ShapeRef
from maskloop_server.review.service import list_review_queue

router = APIRouter(tags=["review"])


@router.get("/projects/{project_id}/queue")
def get_queue(
    session: SessionDep,
    project: MemberProjectDep,
    sequence_id: NonNegativeInt32 | None = None,
    limit: NonNegativeInt32 | None = None,
) -> list[QueueItem]:
    """Unreviewed masks, worst first, with near neighbours in a track spread apart."""
    return list_review_queue(session, project, sequence_id, limit)


@router.post("/projects/{project_id}/queue/pull", name="pull_from_queue")
def claim_queue_items(
    session: SessionDep, current_user: CurrentUser, project: MemberProjectDep, body: ClaimRequest
) -> ClaimResult:
    """The worst masks that are the caller's or nobody's. For 15 minutes, nobody else is handed them."""
    return claims.claim_items(session, project, current_user.id, body)


@router.put("/sequences/{sequence_id}/queue/hold", name="keep_pulled", status_code=204)
def renew_claim(session: SessionDep, current_user: CurrentUser, sequence: MemberSequenceDep, body: ShapeRef) -> None:
    """Starts the 15 minutes again, for a mask that is still being worked on. 409 if somebody else has it by now."""
    claims.renew_claim(session, sequence, current_user.id, body)


@router.delete("/projects/{project_id}/queue/pull", name="release_pulled", status_code=204)
def release_claims(
    session: SessionDep,
    current_user: CurrentUser,
    project: MemberProjectDep,
    sequence_id: NonNegativeInt32 | None = None,
) -> None:
    claims.release_claims(session, project, current_user.id, sequence_id)


@router.get("/sequences/{sequence_id}/advice", name="get_advice")
def get_recommendations(
    session: SessionDep, sequence: MemberSequenceDep, track_id: NonNegativeInt32 | None = None
) -> list[KeyframeRecommendation]:
    return list_keyframe_recommendations(session, sequence, track_id)
