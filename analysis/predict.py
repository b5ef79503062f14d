"""What the model hears in one sequence."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from ..data.io.results import Provenance, result_folder, write_json
from ..data.io.tables import write_table
from ..data.sounds import file_sha256, is_sound, read_sound
from ..data.tone_tables import read_tone_table, tones_in
from ..errors import located
from ..model.clustering import Clustering
from ..model.posterior import Posterior, infer
from ..model.scene.cutting import cut_streams
from ..model.scene.events import Events, find_events
from ..stimuli.tones import AUDIBLE_RANGE_DB
from .plots.streams import streams_figure
from .plots.style import save
from .scenes.separate import check_not_replaced, write_streams

log = logging.getLogger(__name__)

NOTABLE_ERROR = 0.015
MAX_EXPORTED_STREAMS = 16


def predict(
    source: Path | str,
    folder: Path | str,
    sigma: float,
    alpha: float,
    cue_sigmas: Mapping[str, float] | None = None,
    seed: int = 0,
) -> Posterior:
    """Cluster a tone table or a sound's events. Writes posterior.json, streams.png and tones.csv.

    A sound is also cut into stream-N.wav, one for each stream, and background.wav.
    """
    model = Clustering(sigma, alpha, dict(cue_sigmas or {}))
    events = None
    if is_sound(source):
        check_not_replaced(source, folder, "predict")
        sound = read_sound(source)
        with located(source):
            events = find_events(sound)
        tones, sha256, notes = events.tones, file_sha256(source), _doubts(events)
    else:
        table = read_tone_table(source)
        tones, sha256, notes = tones_in(table, model.cue_sigmas), table.sha256, table.notes
    with located(source):
        posterior = infer(tones, model, seed)

    n_inaudible = len(tones) - len(posterior.tones)
    for note in notes:
        log.warning("%s", note)
    if n_inaudible:
        log.warning(
            "Left out %d of %d tones, which are over %g dB below the loudest.",
            *(n_inaudible, len(tones), AUDIBLE_RANGE_DB),
        )
    if posterior.error > NOTABLE_ERROR:
        log.warning("At this length, a probability's standard error reaches %.3f.", posterior.error)

    provenance = Provenance("predict", asdict(model), seed, sha256)
    with result_folder(folder, provenance) as scratch:
        content = {
            **provenance.as_record(),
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
        if events:
            _write_sounds(events, posterior, scratch)
    return posterior


def _doubts(events: Events) -> list[str]:
    notes = []
    if not events.is_clean:
        notes.append("The sound is not clean tones, so check the events found in tones.csv.")
    if events.n_unpitched:
        notes.append(
            f"{events.n_unpitched} event(s) have no clear pitch, and were given the frequency "
            "that halves their spectrum."
        )
    return notes


def _write_sounds(events: Events, posterior: Posterior, folder: Path) -> None:
    streams = posterior.best_guess
    if streams.max() > MAX_EXPORTED_STREAMS:
        log.warning(
            "Only the first %d of %d streams are written as sound. The rest are in background.wav.",
            *(MAX_EXPORTED_STREAMS, streams.max()),
        )
    names = [f"stream-{at + 1}.wav" for at in range(min(streams.max(), MAX_EXPORTED_STREAMS))]
    separation = cut_streams(events, streams, len(names))
    write_streams(separation, [folder / name for name in (*names, "background.wav")])
