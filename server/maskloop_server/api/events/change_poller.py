"""One database poll for all event streams of a server, so that the cost scales with changes, not with clients."""

import asyncio
from collections import defaultdict

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import func, select

from maskloop_server.api.events.presence import is_present
from maskloop_server.context import AppContext
from maskloop_server.db.models.jobs import Job
from maskloop_server.db.models.sequences import Presence, Sequence
from maskloop_server.jobs.service import is_unresolved_job

POLL_INTERVAL_SECONDS = 0.1
_PROGRESS_STEPS = 50


class ChangePoller:
    def __init__(self, app_context: AppContext) -> None:
        self._app_context = app_context
        self._pending_ids: set[int] = set()
        self._poll_task: asyncio.Task[dict[int, object]] | None = None

    async def wait_for_change_token(self, sequence_id: int) -> object:
        """Wait for the next poll, and return a token that changes whenever anything in `sequence_id` changes."""
        self._pending_ids.add(sequence_id)
        self._poll_task = self._poll_task or asyncio.create_task(self._run_next_poll())
        return (await asyncio.shield(self._poll_task)).get(sequence_id)

    async def _run_next_poll(self) -> dict[int, object]:
        await asyncio.sleep(POLL_INTERVAL_SECONDS)
        sequence_ids, self._pending_ids, self._poll_task = self._pending_ids, set(), None
        return await run_in_threadpool(self._read_change_tokens, sequence_ids)

    def _read_change_tokens(self, sequence_ids: set[int]) -> dict[int, object]:
        with self._app_context.begin_transaction() as session:
            sequence_query = select(Sequence.id, Sequence.project_id, Sequence.revision).where(
                Sequence.id.in_(sequence_ids)
            )
            sequences = session.execute(sequence_query).all()
            group_columns = Job.project_id, Job.sequence_id, Job.state
            job_query = select(
                *group_columns, func.count(), func.max(Job.id), func.max(Job.status), func.sum(Job.progress)
            )
            jobs = defaultdict(set)
            for project_id, sequence_id, *job_summary, progress in session.execute(
                job_query.where(is_unresolved_job()).group_by(*group_columns)
            ):
                jobs[project_id, sequence_id].add((*job_summary, round(progress * _PROGRESS_STEPS)))
            user_ids = defaultdict(set)
            for sequence_id, user_id in session.execute(
                select(Presence.sequence_id, Presence.user_id).where(is_present())
            ):
                user_ids[sequence_id].add(user_id)
        return {
            key: (revision, jobs[project_id, key], jobs[project_id, None], user_ids[key])
            for key, project_id, revision in sequences
        }
