"""Tests of class numbering, error responses and the concurrency limiter."""

import asyncio

import pytest

from maskloop_server.api.middleware.concurrency import PriorityLimiter


def test_classes_keep_their_kitti_numbers_in_any_order(client):
    names = ["Pedestrian", *"abcdefgh", "car"]
    classes = client.post("/api/projects", json={"name": "p", "classes": names}).json()["classes"]
    assert [object_class["number"] for object_class in classes] == [1, 2, 3, 4, 5, 6, 7, 8, 9, 11]
    assert [object_class["name"] for object_class in classes[:2]] == ["car", "Pedestrian"]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/projects", {"name": "a\0b"}, 400),
        ("/projects", {"name": "p", "classes": ["car", "CAR"]}, 400),
        ("/projects", {"nmae": "p"}, 400),
        (f"/projects/{10**30}/generate", {}, 404),
        ("/tracks/5/follow", {"frame": 1, "direction": "forward", "key": "12345678"}, 404),
    ],
)
def test_errors_are_one_sentence(client, path, body, status):
    response = client.post(f"/api{path}", json=body)
    assert (response.status_code, type(response.json()["detail"])) == (status, str)
    assert client.get("/api/projects").json() == []


def test_a_save_has_priority_over_queued_reads(monkeypatch):
    monkeypatch.setattr("maskloop_server.api.middleware.concurrency._SLOT_TIMEOUT_SECONDS", 600)
    limiter, completion_order = PriorityLimiter(), []

    async def run_request(name, step_count):
        async with limiter.acquire_slot(is_save=name == "save"):
            for _ in range(step_count):
                await asyncio.sleep(0)
            completion_order.append(name)

    async def run_requests():
        await asyncio.gather(*(run_request("read", 1) for _ in range(5)), run_request("save", 20))

    asyncio.run(run_requests())
    assert completion_order == ["read", "read", "save", "read", "read", "read"]
