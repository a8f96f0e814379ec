"""A thread-safe LRU cache of tensors."""

import mmap
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import torch
from cachetools import LRUCache
from torch import Tensor

CacheKey = TypeVar("CacheKey", bound=Hashable)
CacheValue = TypeVar("CacheValue", bound=tuple[Tensor, ...])


class TensorCache:
    """Stores named tuples of tensors, up to `megabytes` MiB in total. An evicted value is computed again."""

    def __init__(self, megabytes: int) -> None:
        self.capacity_bytes = megabytes << 20
        self._entries: LRUCache[Hashable, Any] = LRUCache(self.capacity_bytes, get_byte_size)
        self._lock = threading.Lock()

    def get_or_compute(
        self, keys: Sequence[CacheKey], compute_values: Callable[[list[CacheKey]], list[CacheValue]]
    ) -> list[CacheValue]:
        """Return the value of each of `keys`. `compute_values` is called at most once, with all missing keys."""
        with self._lock:
            values_by_key = {key: self._entries.get(key) for key in keys}
        if missing_keys := [key for key, value in values_by_key.items() if value is None]:
            computed_values = dict(
                zip(missing_keys, map(_copy_to_own_storage, compute_values(missing_keys)), strict=True)
            )
            with self._lock:
                self._entries.update(
                    {
                        key: value
                        for key, value in computed_values.items()
                        if get_byte_size(value) <= self.capacity_bytes
                    }
                )
            values_by_key |= computed_values
        values: list[Any] = [values_by_key[key] for key in keys]
        return values


def _copy_to_own_storage(value: Any) -> Any:
    """Return a copy of the named tuple `value` in which each CPU tensor has its own memory mapping.

    A view would keep its whole batch alive. On the heap, long-lived entries between short-lived activations cause
    fragmentation that doubles the size of the process.
    """
    copies = [
        torch.frombuffer(mmap.mmap(-1, tensor.nbytes, access=mmap.ACCESS_COPY), dtype=tensor.dtype)
        .view(tensor.shape)
        .copy_(tensor)
        if tensor.is_cpu
        else tensor.clone()
        for tensor in value
    ]
    return value._make(copies)


def get_byte_size(tensors: tuple[Tensor, ...]) -> int:
    return sum(tensor.nbytes for tensor in tensors)
