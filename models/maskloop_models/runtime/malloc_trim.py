"""Release of free heap memory to the operating system.

Activations of many sizes fragment glibc's per-thread arenas, until a worker holds a gigabyte of unused memory.
"""

import ctypes
import platform
import time

_TRIM_INTERVAL_SECONDS = 2.0  # Released pages take time to allocate again.
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_last_trim_time = 0.0


def release_free_memory() -> None:
    """Call glibc's `malloc_trim`, at most once per `_TRIM_INTERVAL_SECONDS`. Do nothing without glibc."""
    global _last_trim_time
    if _glibc and time.monotonic() - _last_trim_time > _TRIM_INTERVAL_SECONDS:
        _last_trim_time = time.monotonic()
        _glibc.malloc_trim(0)
