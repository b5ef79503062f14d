"""What the model hears in one sequence."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from ..data.results import Provenance, result_folder, write_json
from ..data.tables import write_table
from ..data.tone_tables import read_tone_table, tones_in
from ..errors import located
from ..model.clustering import Clustering
from ..model.posterior import Posterior, infer
from ..stimuli.tones import AUDIBLE_RANGE_DB
from .plots.streams import streams_figure
from .plots.style import save

log = logging.getLogger(__name__)

NOTABLE_ERROR = 0.015


def predict(
    source: Path | str,
    folder: Path | str,
    sigma: float,
    alpha: float,
    cue_sigmas: Mapping[str, float] | None = None,
    seed: int = 0,
) -> Posterior:
    """Cluster a tone table, and write posterior.json, streams.png and tones.csv."""
    model = Clustering(sigma, alpha, dict(cue_sigmas or {}))
    table = read_tone_table(source)
    tones = tones_in(table, model.cue_sigmas)
    with located(source):
        posterior = infer(tones, model, seed)

    n_inaudible = len(tones) - len(posterior.tones)
    for note in table.notes:
        log.warning("%s", note)
    if n_inaudible:
        log.warning(
            "Left out %d of %d tones, which are over %g dB below the loudest.",
            *(n_inaudible, len(tones), AUDIBLE_RANGE_DB),
        )
    if posterior.error > NOTABLE_ERROR:
        log.warning("At this length, a probability's standard error reaches %.3f.", posterior.error)

    provenance = Provenance("predict", asdict(model), seed, table.sha256)
    with result_folder(folder, provenance) as scratch:
        content = {
            **asdict(provenance),
            "method": posterior.method,
            "error": posterior.error,
            "n_inaudible": n_inaudible,
            "streams": posterior.streams.tolist(),
            "best_guess": posterior.best_guess.tolist(),
            "p_n_sources": posterior.p_n_sources.round(9).tolist(),
            "coassignment": posterior.coassignment.round(9).tolist(),
        }
        write_json(content, scratch / "posterior.json", indent=None)
        write_table(
            posterior.tones.to_frame().assign(stream=posterior.best_guess), scratch / "tones.csv"
        )
        save(streams_figure(posterior), scratch / "streams.png")
    return posterior
