"""Pausing of lower-priority job queues."""

from types import SimpleNamespace

from maskloop_server.db.models.jobs import Job
from maskloop_workers.runtime import priority_gate


def test_lower_priority_queue_gets_a_full_time_slice_after_the_maximum_pause(monkeypatch):
    clock, pause_times = [10.0], []
    monkeypatch.setattr(priority_gate, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    gate = priority_gate.QueuePriorityGate()
    monkeypatch.setattr(gate._condition, "wait_for", lambda predicate, _: predicate() or pause_times.append(clock[0]))
    with gate.register_job(Job(queue_name="regenerate", priority=1)):
        for clock[0] in (10.0, 10.4, 10.8, 11.2):
            gate.wait_for_higher_priority("files")
            gate.wait_for_higher_priority("interactive")
    assert pause_times == [10.0, 11.2]
