"""Tests of the job queue, leases and worker notifications."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis
from sqlalchemy import select

from harness.synthetic_scene import make_box_mask
from maskloop.errors import InputError
from maskloop.progress import ignore_progress
from maskloop_server.db.models.jobs import Job
from maskloop_server.jobs.broker import NOTIFY_TASK_NAME, create_celery_app, create_celery_notifier
from maskloop_server.jobs.leases import (
    MAX_CRASHES,
    LeaseLostError,
    begin_cli_job,
    claim_job,
    find_next_job,
    renew_lease,
)
from maskloop_server.jobs.service import request_job
from maskloop_server.projects.service import create_project
from maskloop_workers.runtime.command_jobs import run_command_job

EXPIRED_LEASE_SECONDS = -1


@pytest.fixture
def enqueue_job(app_context):
    with app_context.begin_transaction() as session:
        project = create_project(session, "p")

    def enqueue_job(key=None, **options):
        with app_context.begin_transaction() as session:
            return request_job(session, "export", project.id, key=key, **options).id

    return enqueue_job


def claim_next_job(app_context, lease_seconds=60):
    with app_context.begin_transaction() as session:
        return claim_job(session, lease_seconds, "files")


def test_consecutive_corrections_share_one_job_focused_on_the_last_frame(app_context, scene):
    for frame in range(1, 10):
        scene.draw_mask(1, frame, make_box_mask(10, 20, 30 + frame, 50))
    with app_context.begin_transaction() as session:
        assert list(session.scalars(select(Job.params).filter_by(track_id=scene.get_track_id(1)))) == [{"focus": 9}]


def test_the_latest_urgent_job_runs_first(app_context, enqueue_job):
    routine_id, urgent_id, latest_id = enqueue_job(), enqueue_job(urgent=True), enqueue_job(urgent=True)
    assert [claim_next_job(app_context).id for _ in range(3)] == [latest_id, urgent_id, routine_id]


def test_jobs_with_the_same_key_never_run_concurrently(app_context, enqueue_job):
    first_id = enqueue_job("same")
    assert claim_next_job(app_context).id == first_id
    assert enqueue_job("same") != first_id
    assert claim_next_job(app_context) is None


def test_each_job_is_claimed_by_exactly_one_concurrent_worker(app_context, enqueue_job):
    job_ids = [enqueue_job() for _ in range(30)]
    with ThreadPoolExecutor(6) as pool:
        claimed_ids = [job.id for job in pool.map(lambda _: claim_next_job(app_context), range(60)) if job]
    assert sorted(claimed_ids) == job_ids


def test_a_write_under_a_lost_lease_is_refused(app_context, enqueue_job):
    enqueue_job()
    expired_job, current_job = claim_next_job(app_context, EXPIRED_LEASE_SECONDS), claim_next_job(app_context)
    assert expired_job.id == current_job.id
    with pytest.raises(LeaseLostError), app_context.begin_transaction() as session:
        create_project(session, "late")
        renew_lease(session, expired_job, 60)
    with app_context.begin_transaction() as session:
        create_project(session, "late")  # The first transaction was rolled back.
        renew_lease(session, current_job, 60)


def test_a_job_fails_after_max_crashes_and_can_be_retried(app_context, enqueue_job, client):
    job = enqueue_job()
    assert [claim_next_job(app_context, EXPIRED_LEASE_SECONDS) is None for _ in range(MAX_CRASHES + 1)] == [
        False
    ] * MAX_CRASHES + [True]
    assert "The worker died" in client.get(f"/api/jobs/{job}").json()["error"]
    assert client.post(f"/api/jobs/{job}/retry").json()["state"] == "queued"
    assert claim_next_job(app_context).id == job
    assert client.post(f"/api/jobs/{job}/retry").status_code == 409


def test_cancellation_revokes_the_lease(app_context, enqueue_job, client):
    enqueue_job()
    job = claim_next_job(app_context)
    assert client.post(f"/api/jobs/{job.id}/cancel").json()["state"] == "cancelled"
    with pytest.raises(LeaseLostError), app_context.begin_transaction() as session:
        renew_lease(session, job, 60)


def test_workers_are_notified_only_after_the_commit(app_context, enqueue_job):
    notifications = []
    app_context.notify_workers = lambda queue_name: notifications.append((queue_name, claim_next_job(app_context).id))
    job = enqueue_job()
    assert notifications == [("files", job)]


def test_a_lease_renewed_during_a_claim_is_kept(app_context, enqueue_job, monkeypatch):
    enqueue_job()
    job = claim_next_job(app_context, EXPIRED_LEASE_SECONDS)

    def find_and_renew_job(*arguments):
        if next_job := find_next_job(*arguments):
            with app_context.begin_transaction() as session:
                renew_lease(session, job, 60)
        return next_job

    monkeypatch.setattr("maskloop_server.jobs.leases.find_next_job", find_and_renew_job)
    assert claim_next_job(app_context) is None


def test_a_cli_job_is_listed_and_can_be_canceled(app_context, enqueue_job, client):
    def list_job_states():
        return [(job["state"], job["status"]) for job in client.get("/api/projects/1/jobs").json()]

    with pytest.raises(InputError, match="bad file"), run_command_job(app_context, "import", 1, ignore_progress):
        raise InputError("bad file")
    assert list_job_states() == []
    with run_command_job(app_context, "import", 1, ignore_progress) as (progress, _):
        progress("Reading", 1, 2)
        assert (list_job_states(), claim_next_job(app_context)) == ([("running", "Reading")], None)
    assert list_job_states() == [("done", "Done")]
    with (
        pytest.raises(InputError, match="cancelled"),
        run_command_job(app_context, "import", 1, ignore_progress) as (_, begin_write),
    ):
        client.post("/api/jobs/3/cancel").raise_for_status()
        with begin_write() as session:
            create_project(session, "late")
    assert len(client.get("/api/projects").json()) == 1


def test_no_worker_claims_the_job_of_a_killed_command(app_context, enqueue_job, client):
    with app_context.begin_transaction() as session:
        job = begin_cli_job(session, "export", 1, EXPIRED_LEASE_SECONDS)
    assert claim_next_job(app_context) is None
    assert "Run it again" in client.get(f"/api/jobs/{job.id}").json()["error"]
    assert client.post(f"/api/jobs/{job.id}/retry").status_code == 409


def test_a_notification_uses_the_configured_broker(redis_url, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")  # This variable belongs to another program.
    with Redis.from_url(redis_url).pubsub() as listener:
        listener.psubscribe("*files*")
        listener.get_message(timeout=60)
        create_celery_notifier(create_celery_app(redis_url))("files")
        assert NOTIFY_TASK_NAME.encode() in listener.get_message(timeout=60)["data"]
