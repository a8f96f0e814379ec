"""Preemption of background inference, between two network layers, by interactive requests."""

import threading

# The thread that serves an interactive request holds this lock. It is reentrant, so that thread is not blocked by
# `yield_to_interactive`.
interactive_priority_lock = threading.RLock()


def yield_to_interactive() -> None:
    """Block while another thread holds `interactive_priority_lock`.

    Networks call this between their layers. The caller must hold no other lock.
    """
    with interactive_priority_lock:
        pass
