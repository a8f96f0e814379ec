"""Simulated annotators that send the same HTTP requests as the editor."""

import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import uuid4

import httpx

from harness.accounts import create_session_cookies
from harness.synthetic_sequences import HEIGHT, WIDTH
from harness.team.deployment import PROJECT_ID, Deployment
from maskloop.boxes import Box
from maskloop.masks.mask import Mask

_RETRY_DELAY_SECONDS = 0.2
_TIMEOUT_SECONDS = 500


class AcknowledgedEdit(NamedTuple):
    track_id: int
    frame: int
    rle: str
    is_correction: bool


@dataclass
class RequestLog:
    # Keyed by idempotency key, in order of acknowledgement.
    acknowledged_edits: dict[str, AcknowledgedEdit] = field(default_factory=dict)
    latencies: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    failure_counts: Counter[str] = field(default_factory=Counter)  # Keyed by HTTP status or transport error type.


class SimulatedUser:
    def __init__(self, deployment: Deployment, name: str, role: str, log: RequestLog) -> None:
        cookies = create_session_cookies(deployment.app_context, name, {PROJECT_ID: role})
        base_url = f"{deployment.installation.url}/api"
        self.api = httpx.Client(base_url=base_url, cookies=cookies, timeout=90, trust_env=False, verify=False)
        self.log = log

    def send_request(self, request_name: str, method: str, path: str, body: Any = None) -> httpx.Response:
        """Retry the request until the response is not a server error, and log its latency under `request_name`."""
        start_time = time.perf_counter()
        while time.perf_counter() - start_time < _TIMEOUT_SECONDS:
            try:
                response = self.api.request(method, path, json=body)
            except httpx.TransportError as error:
                self.log.failure_counts[type(error).__name__] += 1
            else:
                if response.is_error:
                    self.log.failure_counts[str(response.status_code)] += 1
                if not response.is_server_error:
                    self.log.latencies[request_name].append(time.perf_counter() - start_time)
                    return response
            time.sleep(_RETRY_DELAY_SECONDS)
        raise TimeoutError(f"{method} {path} got no response within {_TIMEOUT_SECONDS} s")


class SimulatedAnnotator(SimulatedUser):
    """Claims items from the review queue, redraws half of their masks and approves the others.

    With `redraw_frames`, it instead redraws the masks of those frames indefinitely.
    """

    def __init__(
        self, deployment: Deployment, index: int, log: RequestLog, sequence_id: int, redraw_frames: range | None
    ) -> None:
        super().__init__(deployment, f"annotator-{index}", "annotator", log)
        self._rng = random.Random(index)
        self._sequence_id = sequence_id
        self._sequence_path = f"/sequences/{sequence_id}"
        self._redraw_frames = redraw_frames

    def annotate_masks(self, stop_event: threading.Event, mean_pause_seconds: float) -> None:
        stop_event.wait(self._rng.uniform(0, 2 * mean_pause_seconds))
        for frame, track_id in self._iterate_targets():
            shapes = self.send_request("frame", "GET", f"{self._sequence_path}/frames/{frame}").json()["shapes"]
            self.send_request("image", "GET", f"{self._sequence_path}/frames/{frame}/image")
            if stop_event.wait(self._rng.uniform(0, 2 * mean_pause_seconds)):
                return
            shape = self._rng.choice([shape for shape in shapes if track_id in (None, shape["track_id"])])
            self._save_edit(frame, shape)
            self.send_request("tracks", "GET", f"{self._sequence_path}/tracks")
            self.send_request("timeline", "GET", f"/tracks/{shape['track_id']}/timeline")

    def consume_events(self, stop_event: threading.Event) -> None:
        while not stop_event.wait(_RETRY_DELAY_SECONDS):
            with suppress(httpx.TransportError), self.api.stream("GET", f"{self._sequence_path}/events") as events:
                for _ in events.iter_raw():
                    if stop_event.is_set():
                        return

    def _iterate_targets(self) -> Iterator[tuple[int, int | None]]:
        while self._redraw_frames:
            yield self._rng.choice(self._redraw_frames), None
        request = {"sequence_id": self._sequence_id, "count": 5}
        while items := self.send_request("pull", "POST", f"/projects/{PROJECT_ID}/queue/pull", request).json()["items"]:
            self.send_request("status", "GET", f"{self._sequence_path}/status")
            yield from ((item["frame"], item["track_id"]) for item in items)

    def _save_edit(self, frame: int, shape: dict[str, Any]) -> None:
        is_correction = bool(self._redraw_frames) or self._rng.random() < 0.5
        box = Box(*(edge + self._rng.randint(-4, 4) for edge in shape["box"]))
        rle = Mask.from_box(box, HEIGHT, WIDTH).rle if is_correction else shape["rle"]
        target = {"track_id": shape["track_id"], "frame": frame, "base_version": shape["version"]}
        key, operation = uuid4().hex, {"type": "set_mask" if is_correction else "approve", "rle": rle, **target}
        if self.send_request(
            "save", "POST", f"{self._sequence_path}/edits", {"key": key, "operations": [operation]}
        ).is_success:
            self.log.acknowledged_edits[key] = AcknowledgedEdit(shape["track_id"], frame, rle, is_correction)


@contextmanager
def run_annotators(
    deployment: Deployment,
    annotator_count: int,
    mean_pause_seconds: float,
    *,
    sequence_count: int = 1,
    redraw_frame_count: int = 0,
) -> Iterator[RequestLog]:
    """Run `annotator_count` annotators during the block, and yield their request log.

    Each pauses for `mean_pause_seconds` per mask on average, and completes its current save when the block ends.
    """
    log, stop_event = RequestLog(), threading.Event()
    redraw_frames = range(0, redraw_frame_count, 3)  # The masks of the other frames remain generated.
    annotators = [
        SimulatedAnnotator(
            deployment, index, log, 1 + index % sequence_count, redraw_frames[index::annotator_count] or None
        )
        for index in range(annotator_count)
    ]
    with ThreadPoolExecutor(annotator_count) as pool:
        for annotator in annotators:
            threading.Thread(target=annotator.consume_events, args=(stop_event,), daemon=True).start()
        futures = [pool.submit(annotator.annotate_masks, stop_event, mean_pause_seconds) for annotator in annotators]
        try:
            yield log
        finally:
            stop_event.set()
        for future in futures:
            future.result()
