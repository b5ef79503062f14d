"""Threads and progress bars for long work."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import rich.progress
from joblib import cpu_count
from rich.console import Console


def n_threads() -> int:
    """The cores that this process may use, unless UNBRAID_THREADS says otherwise."""
    return max(1, int(os.environ.get("UNBRAID_THREADS") or cpu_count()))


def track[T](items: Iterable[T], description: str | None, total: int | None = None) -> Iterable[T]:
    """Iterate with a progress bar, which shows only on a terminal and with a description."""
    console = Console(stderr=True)
    if description is None or not console.is_terminal:
        return items
    return rich.progress.track(items, description, total=total, console=console, transient=True)


def thread_map[T, R](
    work: Callable[[T], R], items: Sequence[T], description: str | None = None
) -> list[R]:
    """Map over threads, in order. Worth it for compiled kernels, which release the GIL."""
    pool = ThreadPoolExecutor(n_threads())
    try:
        return list(track(pool.map(work, items), description, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
