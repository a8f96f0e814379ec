"""A request concurrency limit that prioritizes saves. Threads that contend for the GIL all slow down."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MAX_CONCURRENCY = 2
_SLOT_TIMEOUT_SECONDS = 0.05  # A request that takes longer is assumed to be blocked, and releases its slot.


class PriorityLimiter:
    def __init__(self) -> None:
        self._semaphores = {is_save: asyncio.Semaphore(_MAX_CONCURRENCY) for is_save in (True, False)}
        self._active_save_count = 0
        self._saves_idle = asyncio.Event()
        self._saves_idle.set()

    @asynccontextmanager
    async def acquire_slot(self, *, is_save: bool = False) -> AsyncIterator[Callable[[], None]]:
        """Hold a slot, and yield a function that releases it early. Other requests briefly wait for active saves."""
        await self._semaphores[is_save].acquire()
        self._update_save_count(is_save)
        is_released = False

        def release_slot() -> None:
            nonlocal is_released
            if not is_released:
                is_released = True
                self._update_save_count(-is_save)
                self._semaphores[is_save].release()

        try:
            if self._active_save_count and not is_save:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._saves_idle.wait(), _SLOT_TIMEOUT_SECONDS)
            asyncio.get_running_loop().call_later(_SLOT_TIMEOUT_SECONDS, release_slot)
            yield release_slot
        finally:
            release_slot()

    def _update_save_count(self, delta: int) -> None:
        self._active_save_count += delta
        (self._saves_idle.clear if self._active_save_count else self._saves_idle.set)()


class ConcurrencyLimitMiddleware:
    def __init__(self, app: ASGIApp, limiter: PriorityLimiter) -> None:
        self._app = app
        self._limiter = limiter

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        async with self._limiter.acquire_slot(is_save=scope["path"].endswith("/edits")) as release_slot:

            async def release_and_send(message: Message) -> None:
                release_slot()  # Sending depends on the network, so it holds no slot.
                await send(message)

            await self._app(scope, receive, release_and_send)
