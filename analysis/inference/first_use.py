"""A computer's first fit must compile both our kernels and the model. This does them side by side.

numba compiles one function at a time in a process, so the kernels are compiled in another, which
leaves them on disk. Any that it has not finished when they are needed are compiled here as usual.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..._support.compiled import is_on_disk
from ..._support.parallel import n_threads
from ...model.kernels import hear_looking_ahead
from ...model.listener import ModelListener
from ...model.observers import GAUSSIAN
from ...model.table import flat_table
from ...stimuli.paradigms import Galloping
from . import whitening
from .standardising import Standardising


def is_first_use() -> bool:
    """Whether the filter has yet to be compiled, and there is a core to spare for it."""
    return not is_on_disk(hear_looking_ahead) and n_threads() > 1


@contextmanager
def compiling_kernels() -> Iterator[None]:
    """Another process compiles them during the block, and is waited for at the end."""
    command = sys.executable, "-P", "-m", __name__
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as other:
        try:
            yield
        except BaseException:
            other.kill()
            raise


def _use_the_kernels() -> None:
    """Give each a tiny task, in the order in which a fit needs them."""
    flat_table(1, 2).log_odds(np.zeros(1, np.int64), np.zeros((1, 2)))
    Standardising.none(1).to_points(one := np.ones((1, 1)))
    whitening.deviations_from(one, one, np.ones((1, 1, 1)), one)
    whitening.gradients(one, one, one, np.ones((1, 1, 1)), one, one[0])
    whitening.log_density(one, one)
    listener = ModelListener(GAUSSIAN, {"sigma": 50, "alpha": 0.1, "lapse": 0}, looks_ahead=True)
    listener.p_answer(Galloping(df_st=6, soa_s=0.1, n_cycles=3).trial())


if __name__ == "__main__":
    _use_the_kernels()
