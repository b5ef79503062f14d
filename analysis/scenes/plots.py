"""Cochleagrams, feature maps, and scores against SNR."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from ...model.scene.features import FeatureMaps
from ...model.scene.gammatone import SILENCE_DB, Filterbank, cochleagram, erb_rate
from ...model.scene.spectra import Reals
from ...stimuli.synthesis import Sound
from ...stimuli.tones import Floats
from ..plots.style import GREY, colour, literal, panels

RANGE_DB = 60.0
MAX_COLUMNS = 1500
TICKS_HZ = np.array([100, 500, 2000, 8000])
METHOD_STYLES = {
    "default": ("Default method", colour(0), "-"),
    "paper": ("The paper's method", colour(1), "-"),
    "mixture": ("Unseparated mixture", GREY, "--"),
    "ideal": ("Ideal mask", "black", ":"),
}
# The values that the text of Daley et al. (2021) gives for its figures 4 and 6: SNR to r.
PUBLISHED = {
    (1, "event"): {-9: 0.3, 6: 0.6, 12: 0.7},
    (1, "background"): {-9: 0.7, 6: 0.6, 12: 0.45},
    (2, "event"): {-9: 0.235, 3: 0.55, 12: 0.68},
    (2, "background"): {-9: 0.65, 3: 0.55, 12: 0.1},
}


@dataclass(frozen=True, eq=False)
class Picture:
    """A cochleagram of both ears' mean power, thinned to what a figure can show."""

    level_db: Reals
    centres_hz: Floats
    duration_s: float

    @classmethod
    def of(cls, sound: Sound) -> "Picture":
        ears = [10 ** (cochleagram(sound, ear) / 10) for ear in range(sound.samples.shape[1])]
        starts = np.arange(0, len(ears[0]), -(-len(ears[0]) // MAX_COLUMNS))
        level_db = 10 * np.log10(np.maximum.reduceat(np.mean(ears, axis=0), starts))
        return cls(level_db, Filterbank(sound.sample_rate_hz).centres_hz, sound.duration_s)


def cochleagrams_figure(columns: Sequence[Mapping[str, Picture]]) -> Figure:
    """Columns of titled cochleagrams on one scale, as in the paper's figures 3 and 5."""
    n_rows = max(map(len, columns))
    figure = Figure(figsize=(max(9, 3.1 * len(columns)), 1.7 * n_rows + 0.6), layout="constrained")
    grid = figure.add_gridspec(2 * n_rows, len(columns))
    peak_db = max(float(each.level_db.max()) for column in columns for each in column.values())
    top_db = max(peak_db, SILENCE_DB + RANGE_DB)
    for across, column in enumerate(columns):
        for down, (title, picture) in enumerate(column.items()):
            row = 2 * down + n_rows - len(column)
            axes = figure.add_subplot(grid[row : row + 2, across])
            image = _draw(axes, picture.level_db, picture.centres_hz, picture.duration_s, "magma")
            image.set_clim(top_db - RANGE_DB, top_db)
            axes.set_title(literal(title), fontsize=9)
            axes.tick_params(labelleft=across == 0)
    figure.colorbar(
        image, ax=figure.axes, label="dB re full scale", shrink=0.8, aspect=30, pad=0.02
    )
    figure.supxlabel("Time (s)", fontsize=10)
    figure.supylabel("Frequency (Hz)", fontsize=10)
    return figure


def features_figure(maps: FeatureMaps) -> Figure:
    shown = {
        "Cochleagram (dB)": (maps.cochleagram_db, "magma"),
        "After attentional attenuation (dB)": (maps.attenuated_db, "magma"),
        "Narrow spectral shape, less the broad": (maps.narrow_shape, "viridis"),
        "Broad spectral shape": (maps.broad_shape, "viridis"),
        "Shape mask": (maps.shape_mask.astype(np.float32), "Greys_r"),
        "From onset to offset (dB)": (maps.onset_db, "viridis"),
        "Interaural time difference (ms; right is positive)": (maps.itd_s * 1000, "coolwarm"),
    }
    figure, grid = panels(len(shown), 2, (5.5, 2.1))
    step = -(-len(maps.time_s) // MAX_COLUMNS)
    for axes, (title, (values, colours)) in zip(grid, shown.items(), strict=True):
        image = _draw(axes, values[::step], maps.centres_hz, maps.time_s[-1], colours)
        if colours == "coolwarm":
            image.set_clim(-1, 1)
        axes.set_title(title, fontsize=10)
        figure.colorbar(image, ax=axes, pad=0.02)
    figure.supxlabel("Time (s)", fontsize=10)
    figure.supylabel("Frequency (Hz)", fontsize=10)
    return figure


def scores_figure(scores: pd.DataFrame, column: str) -> Figure:
    """Mean and standard error at each SNR, for one design. The paper's figures 4 and 6."""
    roles = list(scores["role"].unique())
    n_events, is_correlation = len(roles) - 1, column == "correlation"
    figure, grid = panels(len(roles), 3, (10 / len(roles), 3.1))
    for axes, role in zip(grid, roles, strict=True):
        for method, rows in scores[scores["role"] == role].groupby("method", sort=False):
            label, shade, line = METHOD_STYLES[method]
            values = rows.groupby("snr_db")[column].agg(["mean", "sem"])
            axes.errorbar(
                values.index, *values.to_numpy().T, color=shade, ls=line, marker=".", label=label
            )
        if is_correlation:
            published = PUBLISHED[n_events, role.partition("-")[0]]
            points = list(published), list(published.values())
            axes.scatter(*points, marker="D", c="none", ec=colour(1), label="Daley et al. (2021)")
            axes.set_ylim(min(0, scores.groupby(["method", "role"])[column].mean().min()), 1.03)
        axes.set(title=role.replace("-", " ").capitalize(), xlabel="SNR (dB)")
        axes.set_xticks(scores["snr_db"].unique())
    grid[0].set_ylabel("Best-match correlation" if is_correlation else "SI-SDR improvement (dB)")
    handles, labels = grid[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False)
    return figure


def _draw(axes: Axes, values: Reals, centres_hz: Floats, end_s: float, colours: str) -> AxesImage:
    low, high = erb_rate(centres_hz[[0, -1]])
    ticks_hz = TICKS_HZ[centres_hz[-1] > TICKS_HZ]
    image = axes.imshow(
        values.T, colours, origin="lower", aspect="auto", extent=(0, end_s, low, high)
    )
    axes.set_yticks(erb_rate(ticks_hz), ticks_hz)
    axes.tick_params(labelsize=8)
    return image
