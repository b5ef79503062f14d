"""Python's garbage collector, which takes a fifth of a short fit if it is left as it is."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# New objects between collections. Python 3.12 allows 700, and loading PyMC makes half a million.
RARE = 500_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """For work that makes many objects which last, such as imports. Also serves as a decorator."""
    first, *others = gc.get_threshold()
    if not 0 < first < RARE:
        yield
        return
    gc.set_threshold(RARE, *others)
    try:
        yield
    finally:
        gc.set_threshold(first, *others)
