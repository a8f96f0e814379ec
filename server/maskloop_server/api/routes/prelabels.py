"""The routes for pre-labeling runs and track suggestions."""

import re
from typing import Annotated

from fastapi import APIRouter

from maskloop.errors import InputError
from maskloop_server.api.access import LeadProjectDep, MemberSequenceDep, require_row_access
from maskloop_server.api.dependencies import AppContextDep, SessionDep
from maskloop_server.core.errors import ConflictError
from maskloop_server.db.models.prelabels import PrelabelRun, Suggestion
from maskloop_server.jobs.schemas import JobView
from maskloop_server.prelabels import runs, service
from maskloop_server.prelabels.schemas import (
    NewPrelabelRun,
    PrelabelStatus,
    PrelabelUndoResult,
    SuggestionUpdate,
    SuggestionView,
)
from maskloop_server.prelabels.suggestions import list_applicable_suggestions

router = APIRouter(tags=["prelabels"])

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@router.get("/projects/{project_id}/prelabels")
def get_prelabels(app_context: AppContextDep, session: SessionDep, project: LeadProjectDep) -> PrelabelStatus:
    pending_sequences, in_progress_ids = (
        runs.list_pending_sequences(session, project),
        runs.get_in_progress_sequence_ids(session, project),
    )
    return PrelabelStatus(
        detector=app_context.settings.detector,
        waiting=[sequence.name for sequence in pending_sequences if sequence.id not in in_progress_ids],
        underway=[sequence.name for sequence in pending_sequences if sequence.id in in_progress_ids],
        runs=runs.list_runs(session, project),
    )


@router.post("/projects/{project_id}/prelabels", name="start_prelabelling", status_code=202)
def start_prelabeling(
    app_context: AppContextDep, session: SessionDep, project: LeadProjectDep, body: NewPrelabelRun
) -> JobView:
    if body.model and runs.is_detector_name(body.model) and not _HUB_NAME.fullmatch(body.model):
        raise InputError("Name a detector as on the hub, such as facebook/detr-resnet-50")
    job = runs.request_run(session, project, body, app_context.settings.detector)
    if job is None:
        raise ConflictError("Every sequence has tracks already")
    return JobView.model_validate(job)


@router.post("/prelabels/{run_id}/undo")
def undo_prelabels(
    session: SessionDep, run: Annotated[PrelabelRun, require_row_access(PrelabelRun, "lead", path_parameter="run_id")]
) -> PrelabelUndoResult:
    """Removes the run's tracks, except those that somebody has worked on."""
    return service.undo_run(session, run)


@router.get("/sequences/{sequence_id}/suggestions")
def list_suggestions(session: SessionDep, sequence: MemberSequenceDep) -> list[SuggestionView]:
    """Likely broken tracks, identity switches and false tracks, likeliest first."""
    return list_applicable_suggestions(session, [sequence.id])


@router.put("/suggestions/{suggestion_id}", name="judge_suggestion", status_code=204)
def update_suggestion(
    suggestion: Annotated[Suggestion, require_row_access(Suggestion)], body: SuggestionUpdate
) -> None:
    suggestion.dismissed = body.dismissed
