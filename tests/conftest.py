"""The test tiers, and the fixtures that all test packages share."""

import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from harness.accounts import create_session_cookies
from harness.installation import Installation
from harness.services import PostgresServer, RedisServer
from maskloop.datasets.synthetic import generate_synthetic_dataset
from maskloop.errors import InputError

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

REAL_MODEL_NAME = "facebook/sam2.1-hiera-tiny"
SLOW_FIXTURE_NAMES = {"real_model", "data_directory"}


@pytest.hookimpl(tryfirst=True)  # Before `-m` deselects tests.
def pytest_collection_modifyitems(items):
    """Mark every test that depends on real weights or real data as slow."""
    for item in items:
        parameter_names = item.callspec.params.keys() if hasattr(item, "callspec") else set()
        if SLOW_FIXTURE_NAMES & (set(item.fixturenames) - parameter_names):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, fail a slow test that skips for missing data or weights. A `skipif` mark on the platform still skips."""
    report = yield
    is_skipped = report.skipped and not hasattr(report, "wasxfail")
    has_platform_skip = any(mark.args[0] for mark in item.iter_markers("skipif"))
    if os.environ.get("CI") and is_skipped and item.get_closest_marker("slow") and not has_platform_skip:
        report.outcome, report.longrepr = "failed", f"CI is set, so this test must not skip. {report.longrepr[2]}"
    return report


def pytest_collection_finish():
    gc.freeze()  # Otherwise each full collection traverses all objects that the test modules have imported.


@pytest.fixture(scope="session")
def data_directory():
    directory = Path(os.environ.get("MASKLOOP_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip(f"the test data directory {directory} does not exist; set MASKLOOP_TEST_DATA")
    return directory.resolve()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A synthetic dataset of 12 frames, with the paths `frames`, `boxes` and `truth`."""
    return generate_synthetic_dataset(tmp_path_factory.mktemp("sample"), frame_count=12)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from harness.tiny_models import save_tiny_sam2

    return save_tiny_sam2(tmp_path_factory.mktemp("tiny-sam2"))


@pytest.fixture(scope="session")
def real_model():
    from maskloop.progress import ignore_progress
    from maskloop_models.runtime.hub import resolve_model_directory

    try:
        resolve_model_directory(REAL_MODEL_NAME, ignore_progress)
    except InputError as error:
        pytest.skip(str(error))
    return REAL_MODEL_NAME


@pytest.fixture(scope="session")
def postgres():
    """A function that creates an empty Postgres database and returns its URL."""
    with PostgresServer() as server:
        yield server.create_database


@pytest.fixture
def redis_url():
    with RedisServer() as server:
        yield server.url


@pytest.fixture
def maskloop(tmp_path, tiny_model):
    """A new default installation, whose model has random weights."""
    with Installation(tmp_path / "home", model=tiny_model) as installation:
        yield installation


@pytest.fixture
def real_maskloop(tmp_path, real_model):
    with Installation(tmp_path / "home", model=real_model) as installation:
        yield installation


@pytest.fixture
def team_maskloop(tmp_path, tiny_model, postgres, redis_url):
    """A new installation on Postgres and Redis, whose `start_server` also starts a Celery worker."""
    with Installation(
        tmp_path / "home", model=tiny_model, database_url=postgres(), broker_url=redis_url
    ) as installation:
        yield installation


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def app_context(request, tmp_path):
    """An in-process `AppContext` with no worker, parametrized over both database backends."""
    from maskloop_server.context import AppContext
    from maskloop_server.core.settings import Settings

    url = request.getfixturevalue("postgres")() if request.param == "postgres" else None
    app_context = AppContext(Settings(home=tmp_path / "home", database_url=url, broker_url=None))
    yield app_context
    app_context.engine.dispose()


@pytest.fixture
def client(app_context):
    """An HTTP client that is signed in as the owner."""
    from fastapi.testclient import TestClient

    from maskloop_server.api.app import create_app

    with TestClient(create_app(app_context), "http://localhost", cookies=create_session_cookies(app_context)) as client:
        yield client


@pytest.fixture
def client_factory(app_context, client):
    """A factory of HTTP clients, such as `client_factory("reviewer-1", {project_id: "reviewer"})`.

    Without a name, the client is unauthenticated.
    """
    from fastapi.testclient import TestClient

    def create_client(name=None, roles=None):
        member_client = TestClient(
            client.app, "http://localhost", cookies=name and create_session_cookies(app_context, name, roles or {})
        )
        member_client.portal = client.portal  # All clients share one event loop, as in a server.
        return member_client

    return create_client
