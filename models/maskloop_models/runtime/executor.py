"""Device and dtype selection, and the thread pools in which inference runs."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import torch

from maskloop.errors import InputError
from maskloop_models.runtime.malloc_trim import release_free_memory

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

IS_X86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
_CORE_COUNT = torch.get_num_threads()  # This respects OMP_NUM_THREADS.
_MAX_STREAM_COUNT = 4  # Additional threads mostly wait for the global interpreter lock.
_GPU_BATCH_SIZE = 32


class InferenceExecutor:
    """Runs inference on one device.

    On a CPU, crops run concurrently, each on its own core. On a GPU, they run in batches while other threads read
    frames.
    """

    def __init__(self, device: str | None = None) -> None:
        self.device = _resolve_device(device)
        self.dtype = _select_dtype(self.device)
        is_cpu = self.device.type == "cpu"
        self.prefers_int8 = is_cpu and IS_X86 and self.dtype == torch.float32
        # cuDNN attention builds an execution plan for every new shape, which takes longer than the inference.
        torch.backends.cuda.enable_cudnn_sdp(False)
        self.batch_size = 1 if is_cpu else _GPU_BATCH_SIZE
        self._stream_count = min(_CORE_COUNT, _MAX_STREAM_COUNT) if is_cpu else 2
        self._stream_pool = ThreadPoolExecutor(
            self._stream_count, "stream", set_thread_count, (_CORE_COUNT // self._stream_count if is_cpu else 1,)
        )
        self._reader_pool = None if is_cpu else ThreadPoolExecutor(_MAX_STREAM_COUNT, "reader", set_thread_count, (1,))

    def map_ordered(self, function: Callable[[ItemT], ResultT], items: Iterable[ItemT]) -> Generator[ResultT]:
        """Yield `function(item)` for each of `items`, in order.

        At most one call per stream runs ahead of the consumer, which can therefore pause or stop the iteration.
        """
        pending_futures: deque[Future[ResultT]] = deque()
        try:
            for item in items:
                release_free_memory()
                pending_futures.append(self._stream_pool.submit(function, item))
                if len(pending_futures) > self._stream_count:
                    yield pending_futures.popleft().result()
            while pending_futures:
                yield pending_futures.popleft().result()
        finally:
            for future in pending_futures:
                future.cancel()

    def map_batches(
        self, function: Callable[[Sequence[ItemT]], list[ResultT]], items: Iterable[ItemT]
    ) -> Generator[ResultT]:
        """Call `function` on batches of at most `batch_size` of `items`, and yield each result in order."""
        item_iterator = iter(items)
        batches = iter(lambda: list(islice(item_iterator, self.batch_size)), [])
        for results in self.map_ordered(lambda batch: self._run_with_oom_retry(function, batch), batches):
            yield from results

    def map_on_cpu(self, function: Callable[[ItemT], ResultT], items: Iterable[ItemT]) -> list[ResultT]:
        """Return `function(item)` for each of `items`. Use it for the CPU-side processing of one batch."""
        return list(self._reader_pool.map(function, items) if self._reader_pool else map(function, items))

    def _run_with_oom_retry(
        self, function: Callable[[Sequence[ItemT]], list[ResultT]], batch: Sequence[ItemT]
    ) -> list[ResultT]:
        """Return `function(batch)`. On an out-of-memory error, halve `batch` and all later batches."""
        try:
            return function(batch)
        except torch.OutOfMemoryError as error:
            if len(batch) == 1:
                raise InputError(
                    f"{self.device} has run out of memory. Free some, or set MASKLOOP_DEVICE=cpu."
                ) from error
        half_size = len(batch) // 2
        self.batch_size = min(self.batch_size, half_size)
        return self._run_with_oom_retry(function, batch[:half_size]) + self._run_with_oom_retry(
            function, batch[half_size:]
        )


def set_thread_count(thread_count: int | None = None) -> None:
    """Set torch's intra-op `thread_count` for the calling thread. None selects all cores."""
    torch.get_num_threads()  # The first call in a thread resets its thread count, so it must come first.
    torch.set_num_threads(thread_count or _CORE_COUNT)


def _resolve_device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or torch.accelerator.current_accelerator(check_available=True) or "cpu")
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device {name!r} cannot be used: {str(error).splitlines()[0]}") from error
    return device


def _select_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if `device` supports it natively, else float32. Emulated bfloat16 is slower."""
    if device.type == "cuda":
        has_native_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_native_bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if has_native_bfloat16 else torch.float32
