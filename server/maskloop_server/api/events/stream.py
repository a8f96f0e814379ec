"""The server-sent event stream of a sequence."""

import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from uuid import uuid4

import anyio
from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from maskloop_server.api.authentication import authenticate_request
from maskloop_server.api.events import presence
from maskloop_server.api.events.change_poller import ChangePoller
from maskloop_server.api.events.changes import SequenceEvent, get_changes_since
from maskloop_server.api.exception_handlers import EXPECTED_ERRORS
from maskloop_server.context import AppContext
from maskloop_server.db.models.sequences import Sequence


async def stream_sequence_events(
    request: Request, app_context: AppContext, sequence: Sequence, since: int | None
) -> AsyncGenerator[SequenceEvent]:
    """Yield the changes of `sequence` after revision `since`, and then an event for each further change.

    The stream ends if the user loses access or the database fails. The browser then reconnects and gets the error.
    """
    poller: ChangePoller = request.app.state.change_poller
    stream_id, renewed_at = uuid4().hex, None

    def read_changes() -> SequenceEvent | None:
        nonlocal renewed_at
        principal = authenticate_request(request)
        if principal is None or principal.get_role(sequence.project_id) is None:
            return None
        if renewed_at is None or time.monotonic() - renewed_at > presence.RENEWAL_INTERVAL_SECONDS:
            renewed_at = time.monotonic()
            with app_context.begin_transaction() as session:
                presence.record_presence(session, stream_id, sequence.id, principal.id)
        with app_context.begin_transaction() as session:
            return get_changes_since(session, sequence.id, since)

    async def read_changes_in_slot() -> SequenceEvent | None:
        async with request.app.state.limiter.acquire_slot():
            return await run_in_threadpool(read_changes)

    def remove_presence() -> None:
        with suppress(*EXPECTED_ERRORS), app_context.begin_transaction() as session:
            presence.delete_presence(session, stream_id)

    last_state: SequenceEvent | None = None
    change_token: object = None
    try:
        with suppress(*EXPECTED_ERRORS):
            while not request.app.state.is_stopping() and (changes := await read_changes_in_slot()):
                since, state = changes.revision, changes.model_copy(update={"frames": [], "track_ids": []})
                if state != last_state:
                    last_state = state
                    yield changes
                read_at, previous_token = time.monotonic(), change_token
                while change_token == previous_token and time.monotonic() - read_at < presence.RENEWAL_INTERVAL_SECONDS:
                    if request.app.state.is_stopping():
                        return
                    change_token = await poller.wait_for_change_token(sequence.id)
    finally:
        with anyio.CancelScope(shield=True):
            await run_in_threadpool(remove_presence)
