"""Separation quality beside AuxIVA and noisereduce, on the same scenes.

python benchmarks/scenes.py [held-out | tuning]
"""

import sys

import noisereduce
import numpy as np
import pandas as pd
import pyroomacoustics
from measure import NEXT_PART, markdown
from scenes_material import CONDITIONS, scenes

from unbraid.analysis.scenes.methods import streams_of
from unbraid.analysis.scenes.metrics import match
from unbraid.model.scene.spectra import Transform
from unbraid.stimuli.synthesis import Sound

NAMES = {"default": "**Default**", "paper": "The paper's", "ideal": "Ideal mask"}


def auxiva(mixture):
    transform = Transform(mixture.sample_rate_hz)
    # An empty band makes its covariance singular, so add noise like a 16-bit file's.
    dither = 1e-5 * np.random.default_rng(0).standard_normal(mixture.samples.shape)
    spectra = transform.forward(mixture.samples + dither).transpose(1, 2, 0).astype(complex)
    parts = pyroomacoustics.bss.auxiva(spectra, n_iter=30, proj_back=True).transpose(2, 0, 1)
    return transform.inverse(parts, len(mixture.samples)).T


def noise_reduction(mixture, stationary):
    left = mixture.samples[:, 0]
    kept = noisereduce.reduce_noise(left, mixture.sample_rate_hz, stationary=stationary)
    return kept, left - kept


def every_method(scene):
    """Yield (name, streams). The peers can give only two streams."""
    for method, name in NAMES.items():
        yield name, streams_of(scene, method, 0)[0]
    mixture = scene.mixture
    if len(scene.sources) == 2:
        waves = {
            "noisereduce, stationary": noise_reduction(mixture, True),
            "noisereduce, non-stationary": noise_reduction(mixture, False),
        }
        if mixture.samples.shape[1] == 2:
            waves["AuxIVA (pyroomacoustics, 30 iterations)"] = auxiva(mixture)
        for name, pair in waves.items():
            yield name, [Sound(wave[:, None], mixture.sample_rate_hz) for wave in pair]


def measure(half):
    for condition, (n_events, layout) in CONDITIONS.items():
        for cast, _, scene in scenes(half, n_events, layout):
            for method, streams in every_method(scene):
                *events_db, background_db = match(streams, scene).improvement_db
                yield {
                    "condition": condition,
                    "method": method,
                    "behind": cast.background.removeprefix("synthetic/"),
                    "events": np.mean(events_db),
                    "background": background_db,
                }


def means(rows, index, value="events"):
    table = rows.pivot_table(value, index, "condition", sort=False)
    return table.map("{:.1f}".format, na_action="ignore").fillna("")


def show(table, heading):
    print(markdown(table.rename_axis(heading).reset_index().to_dict("records")))


if __name__ == "__main__":
    rows = pd.DataFrame(measure(sys.argv[1] if sys.argv[1:] else "held-out"))
    show(means(rows, "method"), "Events")
    errors = rows.groupby(["method", "condition"]).events.sem()
    print(f"\nStandard errors are {errors.min():.1f} to {errors.max():.1f} dB.", NEXT_PART)
    ours = rows[rows["method"] == NAMES["default"]].assign(all="The background stream, over all")
    by_background = means(ours, "behind").rename("Events over the {}".format)
    show(pd.concat([by_background, means(ours, "all", "background")]), "Default method")
