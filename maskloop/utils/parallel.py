"""An ordered map over a thread pool, with bounded read-ahead."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_COUNT = min(8, os.cpu_count() or 1)


def map_in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` for each of `items`, in order.

    Unlike `Executor.map`, this reads two items per thread ahead, so memory is bounded and an error stops it early.
    """
    futures: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        for item in items:
            futures.append(executor.submit(function, item))
            if len(futures) > 2 * _THREAD_COUNT:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
