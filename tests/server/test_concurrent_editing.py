"""A stateful property test of concurrent editing. A failure's captured output lists every request in order.

`TEST_SIMULATION_SEEDS=100:200` runs that range of seeds instead of the default one.
"""

import os

import pytest

from tests.server.simulation.simulation import Simulation

SEEDS = range(*map(int, os.environ.get("TEST_SIMULATION_SEEDS", "0:6").split(":")))
STEP_COUNT = 120


@pytest.mark.parametrize("seed", SEEDS)
def test_concurrent_editing_keeps_the_invariants(scene, member, seed):
    simulation = Simulation(seed, scene, member)
    simulation.run(STEP_COUNT)
    print(simulation.outcomes)
    assert simulation.acknowledged_keys and simulation.outcomes["refused"]
