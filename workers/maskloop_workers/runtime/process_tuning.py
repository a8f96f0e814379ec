"""Process-wide memory settings, which the entry points apply at start-up and the library never changes."""

import atexit
import gc

# Net container allocations between two collections of the youngest generation. Labels, rows and imported modules are
# numerous and long-lived, so at CPython's default threshold the search for cycles takes up to half of the run time.
_WORKER_GC_THRESHOLD = 50_000
_SHORT_LIVED_GC_THRESHOLD = 500_000
_MMAP_THRESHOLD_BYTES = 24 << 20


def raise_mmap_threshold() -> None:
    """Make glibc reuse frame-sized buffers, because mapping each one anew takes a third of the time of PNG I/O.

    When glibc frees a memory-mapped block, it raises its dynamic mmap threshold to that block's size.
    """
    bytes(_MMAP_THRESHOLD_BYTES)


def tune_worker_process() -> None:
    """Configure a long-lived process that loads models and runs jobs, in which cycles must still be freed regularly."""
    raise_mmap_threshold()
    gc.set_threshold(_WORKER_GC_THRESHOLD)


def tune_short_lived_process() -> None:
    """Configure a process that loads no model and exits after one command, and skip its final garbage collection."""
    raise_mmap_threshold()
    gc.set_threshold(_SHORT_LIVED_GC_THRESHOLD)
    atexit.register(gc.freeze)
