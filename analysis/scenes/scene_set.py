"""The paper's scenes as files."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...data.io.results import Provenance, result_folder
from ...data.io.tables import write_table
from ...data.sounds import file_sha256, read_sound, sounds_in
from ...data.sounds.scene_sets import MANIFEST, SCENE_SET_FORMAT
from ...data.sounds.sofa import read_sofa
from ...errors import InputError, located
from ...parallel import track
from ...stimuli.scenes.design import PAPER_SNRS_DB, Cast, casts
from ...stimuli.scenes.mixing import BETWEEN_EVENTS_S, EVENT_S, Layout, Scene, Staging, stage
from ...stimuli.scenes.space import Head
from ...stimuli.scenes.synthetic import synthetic_backgrounds, synthetic_events
from ...stimuli.synthesis import Sound
from ..stimulus_set import MAX_SET_GB

MAX_SNR_DB = 40.0
MAX_BACKGROUND_S = 60.0


def write_scenes(
    events: Path | str,
    backgrounds: Path | str,
    folder: Path | str,
    layout: Layout | None = None,
    n_events: Sequence[int] = (1, 2),
    snrs_db: Sequence[float] = PAPER_SNRS_DB,
    sofa: Path | str | None = None,
    synthetic: bool = True,
    all_pairs: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Mix scenes from two folders of recordings, and write each with its sources."""
    layout = layout or Layout()
    n_events, snrs_db = sorted(set(n_events)), sorted(set(snrs_db))
    if not n_events or not set(n_events) <= {1, 2}:
        raise InputError("a scene has 1 or 2 events. Ask for one of those.")
    if not snrs_db or not all(abs(snr_db) <= MAX_SNR_DB for snr_db in snrs_db):
        raise InputError(f"each SNR must be from {-MAX_SNR_DB:g} to {MAX_SNR_DB:g} dB.")
    if sofa and layout.field == "mono":
        raise InputError("mono scenes have no head. Drop the SOFA file, or choose another field.")
    rng, rate_hz = np.random.default_rng(seed), layout.sample_rate_hz
    event_files, background_files = sounds_in(events), sounds_in(backgrounds)
    made_events = synthetic_events(rate_hz) if synthetic else {}
    made_backgrounds = synthetic_backgrounds(rate_hz, rng) if synthetic else {}
    names = [*event_files, *made_events], [*background_files, *made_backgrounds]
    plan = [cast for n in n_events for cast in casts(*names, n, rng, all_pairs)]
    _check_size(plan, layout, len(snrs_db))
    head = read_sofa(sofa) if sofa else Head.spherical(rate_hz)
    event_sounds = _read(event_files, EVENT_S) | made_events
    background_sounds = _read(background_files, MAX_BACKGROUND_S) | made_backgrounds

    inputs = [*event_files.values(), *background_files.values(), *([sofa] if sofa else [])]
    sha256 = hashlib.sha256("".join(map(file_sha256, inputs)).encode()).hexdigest()
    shared = {**dict(layout), "head": Path(sofa).name if sofa else "sphere"}
    design = {"n_events": n_events, "snrs_db": snrs_db, "synthetic": synthetic}
    provenance = Provenance("scenes", shared | design | {"all_pairs": all_pairs}, seed, sha256)
    rows: list[dict[str, Any]] = []
    with result_folder(folder, provenance) as scratch:
        for cast in track(plan, "Mixing"):
            with located(f"{' and '.join(cast.events)} over {cast.background}"):
                sounds = [event_sounds[name] for name in cast.events]
                behind = background_sounds[cast.background]
                staging = stage(sounds, cast.azimuths_deg, behind, layout, head, rng)
            for snr_db in snrs_db:
                name = f"scene-{len(rows) + 1:04}"
                files = _write(staging.at_snr(snr_db), scratch, name)
                about = _describe(cast, staging, layout)
                rows.append({"scene": name, "snr_db": snr_db, **about, **files, **shared})
        # The last row has every column, in order.
        manifest = pd.DataFrame(rows, columns=list(rows[-1])).assign(format=SCENE_SET_FORMAT)
        write_table(manifest, scratch / MANIFEST)
    return manifest


def _check_size(plan: list[Cast], layout: Layout, n_snrs: int) -> None:
    if not plan:
        raise InputError("two-event scenes need two events. Add a recording.")
    seconds = sum(
        (len(cast.events) + 2)
        * (2 * layout.lead_in_s + len(cast.events) * (EVENT_S + BETWEEN_EVENTS_S))
        for cast in plan
    )
    size_gb = seconds * n_snrs * layout.sample_rate_hz * (3 if layout.field == "mono" else 6) / 1e9
    if size_gb > MAX_SET_GB:
        raise InputError(
            f"the set would take {size_gb:.0f} GB; the limit is {MAX_SET_GB} GB. "
            "Use fewer recordings or SNRs."
        )


def _read(files: Mapping[str, Path], limit_s: float) -> dict[str, Sound]:
    sounds = {}
    for name, path in files.items():
        sound = read_sound(path)
        used = sound.samples[: round(limit_s * sound.sample_rate_hz), :1].copy()
        if not used.any():
            raise InputError(
                f"{path}: its left channel is silent for the first {limit_s:g} s, the part that "
                "is used. Trim the silence, or remove the file."
            )
        sounds[name] = Sound(used, sound.sample_rate_hz)
    return sounds


def _write(scene: Scene, root: Path, name: str) -> dict[str, str]:
    (root / name).mkdir()
    events = [f"event-{number}" for number in range(1, len(scene.sources))]
    files = {}
    for part, sound in zip(
        ["mixture", *events, "background"], [scene.mixture, *scene.sources], strict=True
    ):
        column = "file" if part == "mixture" else f"{part.replace('-', '_')}_file"
        files[column] = f"{name}/{part}.wav"
        sound.write(root / files[column])
    return files | {"sha256": file_sha256(root / files["file"])}


def _describe(cast: Cast, staging: Staging, layout: Layout) -> dict[str, Any]:
    about: dict[str, Any] = {"n_events": len(cast.events)}
    for at, (onset_s, offset_s) in enumerate(staging.spans_s):
        event = f"event_{at + 1}"
        about[event] = cast.events[at]
        about[f"{event}_azimuth_deg"] = None if layout.field == "mono" else cast.azimuths_deg[at]
        about[f"{event}_onset_s"] = round(onset_s, 6)
        about[f"{event}_duration_s"] = round(offset_s - onset_s, 6)
    return about | {"background": cast.background}
