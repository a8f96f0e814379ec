"""The command line of the team benchmarks."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from benchmarks.team.backup import measure_backup_under_load
from benchmarks.team.concurrent_load import measure_concurrent_load
from benchmarks.team.scaling import measure_worker_scaling
from harness.data_directory import DATA_DIRECTORY
from harness.team.deployment import add_project, create_deployment
from harness.team.fault_injection import LEASE_SECONDS, run_fault_injection
from harness.tiny_models import save_tiny_sam2


def main(
    part: Literal["load", "faults", "backup", "scaling"],
    team: Annotated[bool, typer.Option("--team/--default", help="Postgres and Celery, or the default set-up.")] = True,
    sequences: Annotated[int, typer.Option(help="Of 20,000 masks each.")] = 50,
    people: int = 50,
    seconds: float = 120,
    kills: int = 25,
) -> None:
    result: dict[str, Any]
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        if part == "scaling":
            result = measure_worker_scaling(directory, DATA_DIRECTORY, boxes_per_track=12)
        elif part == "faults":
            with create_deployment(
                directory / "home", is_team=team, model=save_tiny_sam2(directory / "model"), lease_seconds=LEASE_SECONDS
            ) as deployment:
                add_project(deployment.app_context, sequence_count=1, frame_count=60, masks_per_frame=4)
                result = run_fault_injection(deployment, kills, frame_count=60)
        else:
            with create_deployment(directory / "home", is_team=team) as deployment:
                add_project(deployment.app_context, sequence_count=sequences, frame_count=1000, masks_per_frame=20)
                if part == "load":
                    result = measure_concurrent_load(deployment, people, seconds, sequences)
                else:
                    with create_deployment(directory / "restored", is_team=not team) as restore_target:
                        result = measure_backup_under_load(
                            deployment, restore_target, annotator_count=4, frame_count=1000
                        )
    print(json.dumps(result, indent=2))


typer.run(main)
