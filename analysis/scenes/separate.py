"""A sound file's streams as files."""

import logging
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from ...data.io.results import Provenance, check_folder, result_folder
from ...data.io.tables import write_table
from ...data.sounds import file_sha256, read_sound
from ...errors import InputError, located
from ...model.scene.attention import Focus
from ...model.scene.features import feature_maps
from ...model.scene.separation import Separation, check_request, separate
from ...stimuli.tones import Floats
from ..plots.style import save
from .plots import Picture, cochleagrams_figure, features_figure

log = logging.getLogger(__name__)

SILENCE_DBFS = -200.0


def separate_file(
    source: Path | str,
    folder: Path | str,
    n_streams: int | None = None,
    method: str = "default",
    attend: Focus | None = None,
    seed: int = 0,
    features: bool = False,
) -> pd.DataFrame:
    """Write stream-N.wav, cochleagrams.png and streams.csv, and return that table."""
    check_request(n_streams, method, attend)
    check_not_replaced(source, folder, "separate")
    sound = read_sound(source)
    with located(source):
        separation = separate(sound, n_streams, method, attend, seed)
    settings = {
        "method": method,
        "n_streams": n_streams,
        "attend": asdict(attend) if attend else None,
        "n_inferred": separation.n_inferred,
        "gain": separation.gain,
    }
    roles = ["source"] * (separation.n_streams - 1) + ["background"]
    table = pd.DataFrame({"role": ["attended", "rest"] if attend else roles})
    table.insert(0, "file", [f"stream-{at + 1}.wav" for at in table.index])
    table["azimuth_deg"] = pd.Series(separation.azimuths_deg, dtype=float)
    with result_folder(folder, Provenance("separate", settings, seed, file_sha256(source))) as new:
        paths = [new / name for name in table["file"]]
        table["level_dbfs"] = write_streams(separation, paths).round(1)
        write_table(table, new / "streams.csv")
        if features:
            save(features_figure(feature_maps(sound)), new / "features.png")
        pictures = {"Input": Picture.of(sound)}
        del sound, separation  # A long sound leaves room for only one stream at a time.
        for path, row in zip(paths, table.itertuples(), strict=True):
            place = "" if np.isnan(row.azimuth_deg) else f" near {row.azimuth_deg:g}°"
            pictures[f"{row.file}: {row.role}{place}"] = Picture.of(read_sound(path))
        save(cochleagrams_figure([pictures]), new / "cochleagrams.png")
    return table


def check_not_replaced(source: Path | str, folder: Path | str, command: str) -> None:
    """Refuse a folder that cannot be written, or whose earlier results include the input."""
    earlier = check_folder(Path(folder), command)
    if any((Path(folder) / name).resolve() == Path(source).resolve() for name in earlier):
        raise InputError(f"{source} would be replaced by the results. Choose another folder.")


def write_streams(separation: Separation, paths: list[Path]) -> Floats:
    """Write 24-bit WAV a block at a time. Returns each stream's RMS level in dB re full scale."""
    if separation.gain != 1:
        log.warning(
            "The input passes full scale, so every stream is turned down by %.2f dB.",
            -20 * np.log10(separation.gain),
        )
    sound, energy = separation.sound, np.zeros(len(paths))
    kind = sound.sample_rate_hz, sound.samples.shape[1], "PCM_24"
    with ExitStack() as stack:
        files = [stack.enter_context(soundfile.SoundFile(path, "w", *kind)) for path in paths]
        for block in separation.blocks():
            energy += np.square(block).sum(axis=(1, 2), dtype=float)
            for file, samples in zip(files, block, strict=True):
                file.write(samples)
    return np.asarray(10 * np.log10(energy / sound.samples.size + 10 ** (SILENCE_DBFS / 10)))
