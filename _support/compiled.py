"""Numba's decorator, with the project's settings and the function's types kept."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from numba import njit


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile, cache on disk and release the GIL.

    The cache misses edits to a callee in another file, so keep kernels that call each other
    together.
    """
    return cast(F, njit(cache=True, nogil=True)(function))


def is_on_disk(function: Any) -> bool:
    """Whether a kernel has been compiled since its file last changed."""
    source = Path(inspect.getfile(function.py_func))
    kept = Path(function.stats.cache_path).glob(f"{source.stem}.{function.__name__}-*")
    return any(each.stat().st_mtime >= source.stat().st_mtime for each in kept)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a small helper into the kernels that call it."""
    return cast(F, njit(inline="always")(function))
