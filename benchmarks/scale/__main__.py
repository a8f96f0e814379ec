"""Runs the scale benchmark, and prints one Markdown table per interface."""

import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.data.process_timing import compile_modules, measure_python
from benchmarks.scale.inputs import CASES, generate_case_inputs
from benchmarks.scale.processes import time_commands, time_python
from benchmarks.scale.requests import time_requests

_INTERFACES = {"http": time_requests, "commands": time_commands, "python": time_python}
_SAVE_MODEL_SCRIPT = "import sys; from harness.tiny_models import save_tiny_sam2; save_tiny_sam2(sys.argv[1])"


def main(
    cases: str = ",".join(CASES),
    interfaces: str = ",".join(_INTERFACES),
    inputs: Annotated[Path | None, typer.Option(help="Keep the drawn inputs here, for the next run.")] = None,
) -> None:
    compile_modules()
    with tempfile.TemporaryDirectory() as temporary_directory:
        inputs = inputs or Path(temporary_directory)
        os.environ["MASKLOOP_MODEL"] = str(model_directory := inputs / "model")
        if not model_directory.exists():
            measure_python("-c", _SAVE_MODEL_SCRIPT, model_directory)
        for interface in interfaces.split(","):
            table = defaultdict(list, {interface: cases.split(","), "---": ["---"] * len(cases.split(","))})
            for case in cases.split(","):
                with tempfile.TemporaryDirectory() as scratch_directory:
                    for name, measurement in _INTERFACES[interface](
                        generate_case_inputs(CASES[case], inputs / case), Path(scratch_directory)
                    ):
                        print(f"{case}: {name}: {measurement}", file=sys.stderr)
                        table[name].append(measurement)
            print(*(f"| {' | '.join([name, *measurements])} |" for name, measurements in table.items()), "", sep="\n")


typer.run(main)
