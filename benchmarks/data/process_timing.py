"""Measures the wall time, CPU time and peak memory of Python subprocesses."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class ProcessMeasurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s, {self.cpu_seconds:6.2f} s of CPU, {self.megabytes:4.0f} MB"


def compile_modules() -> None:
    """Compile the packages to bytecode, as an installation does, so that timings exclude compilation."""
    for package in ("maskloop", "models", "server", "workers", "cli", "migrations"):
        compileall.compile_dir(package, quiet=1)


def measure_python(*arguments: object, home: Path | None = None) -> ProcessMeasurement:
    """Run Python with `arguments` and with `home` as `MASKLOOP_HOME`, and measure the whole process."""
    env = os.environ | {"MASKLOOP_HOME": str(home or "")}
    with tempfile.TemporaryFile() as log_file:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], env=env, stdout=log_file, stderr=log_file)
        peak_future = ThreadPoolExecutor(1).submit(_sample_peak_memory, psutil.Process(process.pid))
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        if status:
            log_file.seek(0)
            raise RuntimeError(log_file.read().decode()[-2000:])
    return ProcessMeasurement(seconds, usage.ru_utime + usage.ru_stime, peak_future.result() / 2**20)


def _sample_peak_memory(process: psutil.Process) -> int:
    """Return the peak resident bytes of `process`, sampled because `ru_maxrss` starts at the parent's size."""
    peak_bytes = 0
    with suppress(psutil.Error):
        while True:
            time.sleep(0.02)
            peak_bytes = max(peak_bytes, process.memory_info().rss)
    return peak_bytes


def measure_maskloop(*arguments: object, home: Path | None = None) -> ProcessMeasurement:
    return measure_python("-m", "maskloop_cli", *arguments, home=home)


def measure_baseline(*arguments: object) -> ProcessMeasurement:
    return measure_python("-m", "benchmarks.data.baselines", *arguments)


def print_comparison(
    name: str, measurement: ProcessMeasurement, comparison: ProcessMeasurement, comparison_name: str
) -> None:
    print(
        f"{name}\n  Maskloop   {measurement}\n  {comparison_name:10} {comparison}\n"
        f"  ratio      {comparison.seconds / measurement.seconds:6.2f}",
        flush=True,
    )
