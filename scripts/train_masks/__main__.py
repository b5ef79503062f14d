"""Train the default separator's masks on made-up scenes, and write model/scene/masks-*.npz.

python scripts/train_masks

docs/scenes-methods.md lists the programs, voices and recordings that it needs.
"""

from functools import partial
from importlib.resources import files

import numpy as np
from cell_fitting import drawn_cells, fitted_by_cell
from context_fitting import Example, fitted_in_context
from mixtures import BANDS, TRANSFORM, Material
from talkers import talkers

from unbraid.model.scene.ears import beam_filter, filtered
from unbraid.model.scene.masks import KINDS, evidence
from unbraid.parallel import single_threaded, track

N_UTTERANCES, N_SYNTHESISED, N_PLAYED, N_BACKGROUNDS = 600, 1600, 700, 800
# The scenes for each first network, and the context network's steps: on both kinds, and on each.
N_SCENES, N_STEPS, N_FURTHER_STEPS = 1300, 8200, 13_000
MONO_SHARE = 0.6


def n_bands_heard(rng):
    """Some scenes stop where a lower sample rate would stop them."""
    return np.searchsorted(BANDS.centres_hz, rng.choice([4e3, 8e3, 16e3], p=[0.04, 0.1, 0.86]))


def pooled(events, behind, rng):
    """A scene's cells, and the part of each that is in phase with the events."""
    own, other, n_bands = TRANSFORM.forward(events), TRANSFORM.forward(behind), n_bands_heard(rng)
    cells, own, other = (BANDS.cells(x)[..., :n_bands] for x in (own + other, own, other))
    scale = cells[0].mean()
    return cells / scale, (cells + own - other) / (2 * scale)


def first_network(material, n_channels, rng):
    drawn = [
        drawn_cells(*pooled(*material.scene(rng, n_channels), rng), rng)
        for _ in track(range(N_SCENES), f"Making {KINDS[n_channels]} scenes")
    ]
    return fitted_by_cell(*(np.array(column) for column in zip(*drawn, strict=True)), rng)


def example(material, first_networks, mono_share, rng):
    n_channels, n_bands = 1 if rng.random() < mono_share else 2, n_bands_heard(rng)
    events, behind = material.scene(rng, n_channels)
    spectra, widths = TRANSFORM.forward(events + behind), BANDS.widths[:n_bands]
    cells = BANDS.cells(spectra)[..., :n_bands]
    beams, resolutions, cues = evidence(
        spectra, cells, BANDS.centres_hz[:n_bands], first_networks[n_channels]
    )
    spectra = spectra[..., : widths.sum()]
    if beams.points:
        kept = filtered(np.repeat(beam_filter(*beams.points)[:1], widths, -1), spectra)[0]
        spectra = np.array([kept, spectra[0] - kept])
    wanted = TRANSFORM.forward(events[:, :1])
    wanted[..., widths.sum() :] = 0
    wave = TRANSFORM.inverse(wanted, len(events))[:, 0]
    noises = resolutions.noises[:, 0] * resolutions.unit
    return Example(KINDS[n_channels], cues, spectra, noises, wave, behind[:, 0] @ behind[:, 0])


def train(rng):
    spoken = list(talkers(rng, N_UTTERANCES))
    material = Material(rng, N_SYNTHESISED, N_PLAYED, N_BACKGROUNDS, spoken)
    first = {n_channels: first_network(material, n_channels, rng) for n_channels in KINDS}
    either, mono, stereo = (partial(example, material, first, x, rng) for x in (MONO_SHARE, 1, 0))
    draws = {"mono": mono, "stereo": stereo}
    return first, fitted_in_context(either, draws, N_STEPS, N_FURTHER_STEPS, rng)


def save(first, context):
    folder = files("unbraid.model.scene")
    for n_channels, network in first.items():
        np.savez(folder / f"masks-{KINDS[n_channels]}.npz", *network.layers)
    for kind, network in context.items():
        halved = {name: layer.astype(np.float16) for name, layer in network.layers.items()}
        np.savez(folder / f"masks-{kind}-context.npz", **halved)


if __name__ == "__main__":
    with single_threaded():
        save(*train(np.random.default_rng(0)))
