"""The callback through which long operations report their progress."""

from collections.abc import Callable

# The arguments are a status text, the count of completed items, and the total count.
ProgressCallback = Callable[[str, int, int], None]


def ignore_progress(status: str, completed_count: int, total_count: int) -> None:
    pass


def prefix_progress_status(progress: ProgressCallback, sequence_name: str) -> ProgressCallback:
    return lambda status, completed_count, total_count: progress(
        f"{sequence_name}: {status}", completed_count, total_count
    )
