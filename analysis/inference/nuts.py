"""nutpie's compiled sampler, given a log density that is already a C function."""

import json
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any

import numba
import numpy as np
import pyarrow as pa
import xarray as xr
from nutpie import _lib as nutpie

from ..._support.arrays import Floats
from .native import NativeDensity

REPORT_EVERY_MS = 100
NUMBERS = numba.types.CPointer(numba.float64)


def run_chains(
    density: NativeDensity,
    starts: Floats,
    report: Callable[[int], None],
    *,
    draws: int,
    tune: int,
    cores: int,
    seed: int,
    **settings: Any,
) -> tuple[Floats, xr.Dataset]:
    """The points by (chain, draw, unknown), and the sampler's statistics.

    There is a chain for each of the `starts`. `report` is told how many draws are finished, and the
    settings are those of `nutpie.sample`.
    """
    chains, n_finished = len(starts), [0] * len(starts)
    seeds = np.random.default_rng(seed).integers(2**62, size=chains).tolist()
    # The posterior is nearly standard normal here, and that part of a step is then made exactly.
    settings |= {"num_tune": tune, "num_draws": draws, "exact_normal_trajectory": True}
    chosen = [nutpie.PyNutsSettings.Diag(each) for each in seeds]

    # nutpie does not say which chain it wants a start for, so each has a sampler of its own.
    def begin(chain: int) -> Any:
        def count(progress: Sequence[Any]) -> None:
            n_finished[chain] = progress[0].finished_draws
            report(sum(n_finished))

        chosen[chain].update({**settings, "num_chains": 1})
        return nutpie.PySampler.from_pymc(
            chosen[chain],
            1,
            _as_model(density, starts[chain]),
            nutpie.ProgressType.none(),
            count,
            REPORT_EVERY_MS,
            nutpie.PyStorage.arrow(),
        )

    traces = [each for at_once in batched(range(chains), cores) for each in _traces(begin, at_once)]
    points, statistics = (
        [pa.record_batch(only).slice(tune) for [only] in each] for each in zip(*traces, strict=True)
    )
    flat = np.array([chain["point"].flatten() for chain in points])
    about = {
        "inference_library": "nutpie",
        "inference_library_version": nutpie.__version__,
        "inference_library_settings": json.dumps(chosen[0].as_dict()),
    }
    coords = {"chain": np.arange(chains), "draw": np.arange(draws)}
    return flat.reshape(chains, draws, -1), xr.Dataset(_by_draw(statistics), coords, about)


def _traces(begin: Callable[[int], Any], chains: Sequence[int]) -> list[Any]:
    """Run these chains side by side. An interrupt or a failure stops them all."""
    traces: list[Any] = []
    running: list[Any] = []
    try:
        running.extend(map(begin, chains))
        while running:
            running[0].wait(None)
            traces.append(running.pop(0).take_results().get_arrow_trace())
    finally:
        for each in running:
            each.abort()
    return traces


def _as_model(density: NativeDensity, start: Floats) -> Any:
    n, layout = start.shape[-1], density.layout.ctypes.data
    sizes, kept_alive = {"unknown": n}, (density.function, density.layout, density.data)
    # nutpie asks again only if the density is not finite at the start.
    first = iter([start])
    return nutpie.PyMcModel(
        nutpie.LogpFunc(density.function.address, layout, kept_alive),
        nutpie.ExpandFunc(n, n, _record_point.address, layout, kept_alive),
        nutpie.PyVariable.new_variables(["point"], ["float64"], [(n,)], sizes, {"point": [*sizes]}),
        n,
        sizes,
        {},
        lambda seed: next(first, jittered(start, seed)),
        None,
    )


def jittered(start: Floats, seed: int) -> Floats:
    """Chains must begin apart, or else R-hat could not show that they disagree."""
    return np.asarray(start + np.random.default_rng(seed).uniform(-1, 1, start.shape))


def _by_draw(chains: Sequence[Any]) -> dict[str, Any]:
    """The statistics that are one number for every draw. Others describe only rare events."""
    return {
        field.name: (
            ("chain", "draw"),
            np.array([each[field.name].to_numpy(False) for each in chains]),
        )
        for field in chains[0].schema
        if pa.types.is_primitive(field.type)
        and field.name not in ("chain", "draw")
        and not any(each[field.name].null_count for each in chains)
    }


@numba.cfunc(  # type: ignore[untyped-decorator]
    numba.int64(numba.uint64, numba.uint64, NUMBERS, NUMBERS, numba.types.voidptr), cache=True
)
def _record_point(n: int, n_recorded: int, point: Any, record: Any, layout: Any) -> int:
    for at in range(n):
        record[at] = point[at]
    return 0
