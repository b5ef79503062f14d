"""Threads and progress bars for long work."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

import rich.progress
from joblib import cpu_count
from rich.console import Console
from threadpoolctl import threadpool_limits

_in_a_job = ContextVar("in_a_job", default=False)


def n_threads() -> int:
    """The cores that this process may use, unless UNBRAID_THREADS says otherwise."""
    return 1 if _in_a_job.get() else max(1, int(os.environ.get("UNBRAID_THREADS") or cpu_count()))


@contextmanager
def single_threaded() -> Iterator[None]:
    """For one job among many: it takes one core, rounds alike everywhere, and shows no bars."""
    token = _in_a_job.set(True)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _in_a_job.reset(token)


def not_in_a_job(_: object = None) -> bool:
    """Also a logging filter, since a batch reports its own progress."""
    return not _in_a_job.get()


def track[T](items: Iterable[T], description: str | None, total: int | None = None) -> Iterable[T]:
    """Iterate with a progress bar, which shows only on a terminal and with a description."""
    console = Console(stderr=True)
    if description is None or _in_a_job.get() or not console.is_terminal:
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
