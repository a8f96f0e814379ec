"""The inference executor, the tensor cache and preemption."""

from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import torch

from maskloop.errors import InputError
from maskloop_models.runtime.executor import InferenceExecutor
from maskloop_models.runtime.preemption import interactive_priority_lock, yield_to_interactive
from maskloop_models.runtime.tensor_cache import TensorCache

CachedEntry = namedtuple("CachedEntry", "values")


def create_memory_limited_function(max_batch_size):
    def double_items(batch):
        if len(batch) > max_batch_size:
            raise torch.OutOfMemoryError
        return [item * 2 for item in batch]

    return double_items


def test_batch_size_is_halved_after_out_of_memory_errors():
    executor = InferenceExecutor("cpu")
    executor.batch_size = 32
    assert list(executor.map_batches(create_memory_limited_function(5), range(70))) == list(range(0, 140, 2))
    assert executor.batch_size <= 5
    with pytest.raises(InputError, match="run out of memory"):
        list(executor.map_batches(create_memory_limited_function(0), range(4)))


def test_unknown_device_error_names_the_device():
    with pytest.raises(InputError, match="'abacus' cannot be used"):
        InferenceExecutor("abacus")


def test_cache_respects_its_capacity_and_evicts_the_least_recently_used():
    cache, computed_keys = TensorCache(1), []

    def compute_values(keys):
        computed_keys.extend(keys)
        return [CachedEntry(torch.full((100_000 if key < 9 else 999_999,), float(key))) for key in keys]

    for keys in ([1, 2], [1], [3], [1, 2], [9], [9]):
        assert [int(value[0][0]) for value in cache.get_or_compute(keys, compute_values)] == keys
    assert computed_keys == [1, 2, 3, 2, 9, 9]


def test_inference_blocks_while_another_thread_holds_the_priority_lock():
    with ThreadPoolExecutor(1) as pool:
        with interactive_priority_lock:
            yield_to_interactive()
            background_future = pool.submit(yield_to_interactive)
            assert not wait([background_future], 0.05).done
        background_future.result(60)
