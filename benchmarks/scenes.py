"""Separation quality beside AuxIVA and noisereduce, on the same scenes.

python benchmarks/scenes.py [held-out | tuning]
"""

import sys

import noisereduce
import numpy as np
import pandas as pd
import pyroomacoustics
from measure import markdown
from scenes_material import CONDITIONS, scenes

from unbraid.analysis.scenes.metrics import match
from unbraid.analysis.scenes.score import streams_of
from unbraid.model.scene.spectra import Transform
from unbraid.stimuli.synthesis import Sound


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
    """Yield (name, streams, inferred number). The peers can give only two streams."""
    for method in "default", "paper", "ideal":
        yield method, *streams_of(scene, method, 0)
    mixture = scene.mixture
    if len(scene.sources) == 2:
        waves = {
            "noisereduce, stationary": noise_reduction(mixture, True),
            "noisereduce, non-stationary": noise_reduction(mixture, False),
        }
        if mixture.samples.shape[1] == 2:
            waves["AuxIVA"] = auxiva(mixture)
        for name, pair in waves.items():
            yield name, [Sound(wave[:, None], mixture.sample_rate_hz) for wave in pair], None


def measure(half):
    for condition, (n_events, layout) in CONDITIONS.items():
        for cast, snr_db, scene in scenes(half, n_events, layout):
            for method, streams, n_inferred in every_method(scene):
                *events_db, background_db = match(streams, scene).improvement_db
                yield {
                    "condition": condition,
                    "method": method,
                    "behind": cast.background,
                    "snr_db": snr_db,
                    "events": np.mean(events_db),
                    "first": events_db[0],
                    "last": events_db[-1],
                    "background": background_db,
                    "counted": n_inferred == n_events + 1,
                }


def show(title, rows, index, value, statistic="mean"):
    table = rows.pivot_table(value, index, "condition", statistic, sort=False)
    cells = table.map("{:.1f}".format, na_action="ignore").fillna("").reset_index()
    print(f"\n{title}\n\n{markdown(cells.to_dict('records'))}")


if __name__ == "__main__":
    rows = pd.DataFrame(measure(sys.argv[1] if sys.argv[1:] else "held-out"))
    ours = rows[rows["method"] == "default"]
    show("Events: mean SI-SDR improvement (dB)", rows, "method", "events")
    show("Its standard error", rows, "method", "events", "sem")
    show("Background", rows, "method", "background")
    show("Default method, by background", ours, "behind", "events")
    show("Default method, by SNR", ours, "snr_db", "events")
    print(
        "\nTwo events:", ours.query("condition == 'Two events'")[["first", "last"]].mean(), sep="\n"
    )
    counted = ours[ours["snr_db"] >= 0].groupby("condition", sort=False)["counted"]
    print("\nRight number of streams at 0 dB and above:", counted.agg(["sum", "size"]), sep="\n")
