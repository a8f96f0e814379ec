"""The FastAPI application factory."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio.to_thread import current_default_thread_limiter
from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer

from maskloop_server.api.events.change_poller import ChangePoller
from maskloop_server.api.exception_handlers import EXPECTED_ERRORS, ErrorResponse, handle_exception
from maskloop_server.api.middleware.concurrency import ConcurrencyLimitMiddleware, PriorityLimiter
from maskloop_server.api.middleware.metrics import MetricsMiddleware, create_metrics_registry
from maskloop_server.api.middleware.security import SecurityMiddleware
from maskloop_server.api.routes.accounts import router as accounts
from maskloop_server.api.routes.audits import router as audits
from maskloop_server.api.routes.dashboard import router as dashboard
from maskloop_server.api.routes.edits import router as edits
from maskloop_server.api.routes.exports import router as exports
from maskloop_server.api.routes.imports import router as imports
from maskloop_server.api.routes.interactive import router as interactive
from maskloop_server.api.routes.jobs import router as jobs
from maskloop_server.api.routes.linking import router as linking
from maskloop_server.api.routes.masks import router as masks
from maskloop_server.api.routes.members import router as members
from maskloop_server.api.routes.model_registry import router as model_registry
from maskloop_server.api.routes.monitoring import router as monitoring
from maskloop_server.api.routes.prelabels import router as prelabels
from maskloop_server.api.routes.projects import router as projects
from maskloop_server.api.routes.review import router as review
from maskloop_server.api.routes.scoring import router as scoring
from maskloop_server.api.routes.sequences import router as sequences
from maskloop_server.api.routes.tracks import router as tracks
from maskloop_server.api.routes.workflow import router as workflow
from maskloop_server.context import AppContext
from maskloop_server.core.resources import UI_DIRECTORY

MAX_REQUEST_BYTES = 64 << 20
_MAX_THREADS = 1000
_ROUTERS = (
    *(accounts, members, projects, imports, sequences, tracks, masks, edits, interactive, review),
    *(workflow, audits, dashboard, jobs, exports, scoring, model_registry, prelabels, linking, monitoring),
)


def create_app(app_context: AppContext | None, hosts: Iterable[str] = ()) -> FastAPI:
    """Create the application. `hosts` are additional accepted host names.

    If `app_context` is None, the application can only generate its OpenAPI document.
    """
    app = FastAPI(
        title="Maskloop",
        version=version("maskloop"),
        docs_url=None,  # These pages load their scripts from other sites.
        redoc_url=None,
        max_body_size=MAX_REQUEST_BYTES,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(EXPECTED_ERRORS, handle_exception),
        lifespan=_manage_lifespan,
    )
    app.state.app_context = app_context
    app.state.is_stopping = lambda: False
    app.state.change_poller = app_context and ChangePoller(app_context)
    app.state.limiter = PriorityLimiter()
    app.state.metrics = create_metrics_registry(app_context)
    app.add_middleware(
        SecurityMiddleware, public_url=app_context.settings.public_url if app_context else None, hosts=hosts
    )
    app.add_middleware(ConcurrencyLimitMiddleware, limiter=app.state.limiter)
    app.add_middleware(MetricsMiddleware, registry=app.state.metrics)
    bearer_scheme = Depends(HTTPBearer(auto_error=False))
    api = APIRouter(prefix="/api", dependencies=[bearer_scheme], responses={"4XX": {"model": ErrorResponse}})
    for router in _ROUTERS:
        api.include_router(router)
    app.include_router(api)
    app.frontend("/", directory=UI_DIRECTORY, fallback="index.html", check_dir=False)
    return app


@asynccontextmanager
async def _manage_lifespan(app: FastAPI) -> AsyncIterator[None]:
    # A request that holds a lock needs a thread to finish, so requests that wait for it must never exhaust the pool.
    current_default_thread_limiter().total_tokens = _MAX_THREADS
    yield
