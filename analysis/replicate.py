"""The streaming paper's figures, redrawn from the model."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ..data.io.results import Provenance, result_folder, write_json
from ..data.io.tables import write_table
from ..model.clustering import Clustering
from ..model.listener import ModelListener
from ..model.observers import GAUSSIAN
from ..model.posterior import Posterior, infer
from ..stimuli.paradigms import Bregman1978, BregmanCampbell, Paradigm, ThreeStream
from .phenomena import three_stream_rates
from .phenomena_page import write_phenomena
from .plots.streams import comparison_figure, draw_tones
from .plots.style import colour, panels, save

# The paper gives no values. These are ours, and serve all four figures.
SIGMA, ALPHA = 55.0, 0.002
LAPSE = 0.02
DENDROGRAMS: dict[str, dict[str, Paradigm]] = {
    "Bregman and Campbell (1971)": {
        "slow": BregmanCampbell(tone_s=0.5, n_cycles=1),
        "fast": BregmanCampbell(tone_s=0.1, n_cycles=1),
    },
    "Bregman (1978)": {"short": Bregman1978(n_cycles=2), "long": Bregman1978(n_cycles=8)},
}
PAPER_STREAMS = {"slow": 1, "fast": 2, "short": 1, "long": 2}


def replicate(
    folder: Path | str, sigma: float = SIGMA, alpha: float = ALPHA, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Write figures 1 to 4 and the phenomena. Returns dendrograms.csv and dprime.csv."""
    model = Clustering(sigma, alpha)
    values = f"σ = {sigma:g} st/s, α = {alpha:g}"
    posteriors: dict[str, Posterior] = {}
    with result_folder(folder, Provenance("replicate", asdict(model), seed, None)) as scratch:
        for number, (source, conditions) in enumerate(DENDROGRAMS.items(), 1):
            pair = {
                name: infer(each.as_pattern().tones(), model) for name, each in conditions.items()
            }
            save(comparison_figure(pair, f"{source}; {values}"), scratch / f"figure-{number}.png")
            posteriors |= pair
        dendrograms = pd.DataFrame(
            {
                "stimulus": name,
                "n_streams": posterior.streams.max(),
                "paper_n_streams": PAPER_STREAMS[name],
                "top_distance": posterior.linkage[-1, 2],
                "p_one_source": posterior.p_n_sources[0],
            }
            for name, posterior in posteriors.items()
        )
        d_primes = three_stream_rates(
            ModelListener(GAUSSIAN, {"sigma": sigma, "alpha": alpha, "lapse": LAPSE}, seed=seed)
        )
        save(_stimulus_figure(), scratch / "figure-3.png")
        save(_d_prime_figure(d_primes, values), scratch / "figure-4.png")
        write_table(dendrograms, scratch / "dendrograms.csv")
        write_table(d_primes, scratch / "dprime.csv")
        matrices = {name: each.coassignment.round(9).tolist() for name, each in posteriors.items()}
        write_json(matrices, scratch / "coassignment.json", indent=None)
        write_phenomena(scratch, seed)
    return dendrograms, d_primes


def _stimulus_figure() -> Figure:
    figure, grid = panels(2, 1, (10, 2.6))
    shades = {"L": colour(0), "M1": colour(1), "M2": colour(4), "H": colour(2)}
    for axes, swapped in zip(grid, (False, True), strict=True):
        pattern = ThreeStream(df_low_st=9, df_high_st=9).as_pattern(swapped)
        tones = pattern.tones()
        draw_tones(axes, tones, [shades[name] for name in tones.label])
        axes.set_title(f"Sequence {1 + swapped}: {pattern.pattern}. Paler tones are quieter.")
        for name, pitch_st in pattern.pitches_st.items():
            axes.text(1.025 * tones.end_s, pitch_st, name, color=shades[name], va="center")
    return figure


def _d_prime_figure(d_primes: pd.DataFrame, values: str) -> Figure:
    figure, [axes] = panels(1, 1, (6.5, 3.8))
    names = [f"{row.df_low_st}, {row.df_high_st}" for row in d_primes.itertuples()]
    axes.bar_label(axes.bar(names, d_primes.d_prime, color=colour(0)), fmt="%.2f")
    axes.set(xlabel="Semitones from L to M1, and from M2 to H", ylabel="d′")
    axes.set_title(f"The model's prediction, not listeners' data\n{values}, lapse rate {LAPSE}")
    return figure
