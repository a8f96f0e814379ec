"""Times HTTP requests against `maskloop serve` and its worker."""

import os
import random
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx
import psutil

from benchmarks.scale.processes import TimingRows
from harness.installation import Installation
from harness.uploads import upload_files

_REPEAT_COUNT = 5
_FRAME_COUNT = 30


def time_requests(input_directory: Path, scratch_directory: Path) -> TimingRows:
    with Installation(scratch_directory / "served", model=os.environ["MASKLOOP_MODEL"]) as installation:
        yield "Start the server and sign in", _measure_median_time(lambda _: installation.start_server(), [0])
        client = installation.enter_context(
            httpx.Client(base_url=installation.url, cookies=installation.api.cookies, timeout=120, trust_env=False)
        )
        client.event_hooks["response"] = [httpx.Response.raise_for_status]
        client.post("/api/projects", json={"name": "p"})
        yield from _time_jobs(client, input_directory)
        server = psutil.Process(installation.server.pid)
        yield "Worker's peak memory so far", _read_peak_memory(server.children()[0])
        sequence_id = client.get("/api/projects/1").json()["sequences"][0]["id"]
        yield from _time_reads(client, f"/api/sequences/{sequence_id}")
        yield from _time_edits(client, f"/api/sequences/{sequence_id}")
        yield "Server's peak memory", _read_peak_memory(server)


def _time_jobs(client: httpx.Client, input_directory: Path) -> TimingRows:
    def upload_directory(directory_name: str) -> Any:
        return upload_files(
            client,
            1,
            {
                f"{directory_name}/{path.name}": path.read_bytes()
                for path in (input_directory / directory_name).iterdir()
            },
        )

    def run_job(route: str, **body: object) -> Any:
        job = client.post(f"/api/projects/1/{route}", json=body).json()
        while job["state"] != "done":
            assert job["state"] != "failed", job["error"]
            time.sleep(0.05)
            job = client.get(f"/api/jobs/{job['id']}").json()
        return job["result"]

    def download_export() -> None:
        with client.stream("GET", f"/api/exports/{run_job('exports')['export_id']}/download") as download:
            sum(map(len, download.iter_raw()))

    steps: dict[str, Callable[[], object]] = {
        "Upload and import video": lambda: run_job("imports", footage=upload_directory("videos")),
        "Upload and import masks": lambda: run_job("imports", labels=upload_directory("proposals"), proposals=True),
        "Export and download": download_export,
        "Upload a reference": lambda: run_job("references", labels=upload_directory("truth"), name="truth"),
        "Score the project": lambda: run_job("scores", reference_id=1),
    }
    for name, step in steps.items():
        yield name, _measure_median_time(lambda action: action(), [step])


def _time_reads(client: httpx.Client, sequence_url: str) -> TimingRows:
    def fetch_frame(frame: int) -> None:
        client.get(f"{sequence_url}/frames/{frame}")
        client.get(f"{sequence_url}/frames/{frame}/image")

    yield "First dashboard", _measure_median_time(client.get, ["/api/projects/1/dashboard"])
    sequence = client.get(sequence_url).json()
    track_url = f"/api/tracks/{sequence['tracks'][0]['id']}"
    crop_query = f"x0=0&y0=0&x1={sequence['width'] // 8}&y1={sequence['height'] // 4}"
    for name, url in {
        "Dashboard": "/api/projects/1/dashboard",
        "Open the project": "/api/projects/1",
        "Open a sequence": sequence_url,
        "Queue, first 50": "/api/projects/1/queue?limit=50",
        "A track's timeline": f"{track_url}/timeline",
        "A track's contact sheet": f"{track_url}/sheet",
        "One of its crops": f"{sequence_url}/frames/1/crop?{crop_query}",
    }.items():
        yield name, _measure_median_time(client.get, [url] * _REPEAT_COUNT)
    yield "Next frame, with masks", _measure_median_time(fetch_frame, sequence["frames"][:_FRAME_COUNT])
    yield (
        "Random frame, with masks",
        _measure_median_time(fetch_frame, random.Random(0).sample(sequence["frames"], _FRAME_COUNT)),
    )


def _time_edits(client: httpx.Client, sequence_url: str) -> TimingRows:
    """Time clicks and edits. From the first correction on, the worker is regenerating masks concurrently."""

    def submit_edit(operations: list[dict[str, Any]]) -> Any:
        return client.post(f"{sequence_url}/edits", json={"key": uuid4().hex, "operations": operations}).json()

    def build_operations(track_id: int, operation_type: str, limit: int) -> list[dict[str, Any]]:
        cells = client.get(f"/api/tracks/{track_id}/sheet?limit={limit}").json()["cells"]
        mask_fields = (
            {"frame": cell["frame"], "rle": cell["shape"]["rle"], "base_version": cell["shape"]["version"]}
            for cell in cells
        )
        return [{"type": operation_type, "track_id": track_id} | fields for fields in mask_fields]

    def segment_click(frame: int) -> None:
        client.post(f"{sequence_url}/frames/{frame}/segment", json={"clicks": [{"x": 99, "y": 99}]})

    def correct_and_wait(operation: dict[str, Any]) -> None:
        submit_edit([operation])
        while client.get(f"/api/tracks/{corrected_track_id}/sheet?offset=10&limit=1").json()["cells"][0]["shape"][
            "stale"
        ]:
            time.sleep(0.05)

    sequence = client.get(sequence_url).json()
    approved_track_id, split_track_id, corrected_track_id = (track["id"] for track in sequence["tracks"][:3])
    segment_click(0)  # Loads the model.
    yield "Click to mask, in a new frame", _measure_median_time(segment_click, range(1, 1 + _REPEAT_COUNT))
    first_operation, *other_operations = build_operations(corrected_track_id, "set_mask", _FRAME_COUNT)
    yield "Fix to ten new masks", _measure_median_time(correct_and_wait, [first_operation])
    yield "Save a mask", _measure_median_time(submit_edit, [[fields] for fields in other_operations])
    yield (
        "Approve a sheet of masks",
        _measure_median_time(submit_edit, [build_operations(approved_track_id, "approve", 100)]),
    )
    yield (
        "Split a track",
        _measure_median_time(submit_edit, [[{"type": "split_track", "track_id": split_track_id, "frame": 1}]]),
    )
    new_track_id = max(track["id"] for track in client.get(f"{sequence_url}/tracks").json())
    yield (
        "Merge it again",
        _measure_median_time(
            submit_edit, [[{"type": "merge_tracks", "track_id": split_track_id, "other_id": new_track_id}]]
        ),
    )


def _measure_median_time(action: Callable[[Any], object], arguments: Iterable[Any]) -> str:
    durations = []
    for argument in arguments:
        start = time.perf_counter()
        action(argument)
        durations.append(time.perf_counter() - start)
    seconds = statistics.median(durations)
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def _read_peak_memory(process: psutil.Process) -> str:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return f"{int(status['VmHWM'].split()[0]) >> 10} MB"
