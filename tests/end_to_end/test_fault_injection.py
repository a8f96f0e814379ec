"""A shorter run of the fault injection in benchmarks/team."""

import pytest

from harness.team.annotators import AcknowledgedEdit
from harness.team.consistency_check import count_discrepancies
from harness.team.deployment import add_project, create_deployment
from harness.team.fault_injection import LEASE_SECONDS, run_fault_injection

NO_DISCREPANCIES = {"lost": 0, "doubled": 0, "unacknowledged": 0, "overwritten": 0}


@pytest.mark.slow
@pytest.mark.parametrize("is_team", [False, True], ids=["default", "team"])
def test_injected_faults_lose_no_edit_or_job(tmp_path, tiny_model, is_team):
    with create_deployment(
        tmp_path / "home", is_team=is_team, model=tiny_model, lease_seconds=LEASE_SECONDS
    ) as deployment:
        add_project(deployment.app_context, sequence_count=1, frame_count=24, masks_per_frame=4)
        result = run_fault_injection(deployment, kill_count=1, frame_count=24)
        assert result.items() >= (NO_DISCREPANCIES | {"stale_without_a_failed_job": 0}).items()
        assert {status for status in result["failures"] if status.isdigit()} == {"503"}
        assert result["jobs"]["done"]
        discrepancies = count_discrepancies(
            deployment.app_context, {"never sent": AcknowledgedEdit(1, 0, "0", is_correction=True)}
        )
        assert discrepancies == {"lost": 1, "doubled": 0, "unacknowledged": result["saves"], "overwritten": 1}
