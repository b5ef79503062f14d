"""Mixing the paper's scenes from folders of recordings."""

import copy
import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...data.io.results import Provenance, result_folder
from ...data.io.tables import write_table
from ...data.sounds import file_sha256, read_sound, sounds_in
from ...data.sounds.scene_sets import MANIFEST, SCENE_SET_FORMAT
from ...data.sounds.sofa import read_sofa
from ...errors import InputError, located, suggestion
from ...parallel import track
from ...stimuli.scenes.design import PAPER_SNRS_DB, Cast, casts
from ...stimuli.scenes.excerpts import event_start_s, live_channel
from ...stimuli.scenes.mixing import BETWEEN_EVENTS_S, EVENT_S, Layout, Scene, Staging, stage
from ...stimuli.scenes.space import Head
from ...stimuli.scenes.synthetic import synthetic_backgrounds, synthetic_events
from ...stimuli.synthesis import Sound
from ..stimulus_set import MAX_SET_GB
from .plots import Picture

log = logging.getLogger(__name__)

MAX_SNR_DB = 40.0
MAX_BACKGROUND_S = 60.0
MAX_NAMES_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Scenes:
    """The result of `scenes`. A set can outgrow memory, so each scene is mixed when it is needed.

    Iterating gives each scene's row of the manifest and its `Scene`, and ``scenes["scene-0001"]``
    gives one `Scene`.

    Attributes
    ----------
    skipped
        The entries of the two folders that are not sound files.
    starts_s
        Where each event was cut from its recording.
    """

    plan: list[Cast]
    snrs_db: list[float]
    events: Mapping[str, Sound]
    backgrounds: Mapping[str, Sound]
    starts_s: Mapping[str, float]
    skipped: list[Path]
    layout: Layout
    head: Head
    rng: np.random.Generator
    provenance: Provenance

    def __len__(self) -> int:
        return len(self.plan) * len(self.snrs_db)

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Scene]]:
        rng = copy.deepcopy(self.rng)  # Every pass gives the same scenes.
        names = iter(self.names)
        for cast in track(self.plan, "Mixing"):
            with located(f"{' and '.join(cast.events)} over {cast.background}"):
                sounds = [self.events[name] for name in cast.events]
                behind = self.backgrounds[cast.background]
                staging = stage(sounds, cast.azimuths_deg, behind, self.layout, self.head, rng)
            about = self._describe(cast, staging)
            for snr_db in self.snrs_db:
                yield {"scene": next(names), "snr_db": snr_db, **about}, staging.at_snr(snr_db)

    def __getitem__(self, name: str) -> Scene:
        if name not in self.names:
            raise InputError(f"the set has no scene '{name}'. {suggestion(name, self.names)}")
        return next(scene for row, scene in self if row["scene"] == name)

    @property
    def names(self) -> list[str]:
        return [f"scene-{number:04}" for number in range(1, len(self) + 1)]

    @cached_property
    def manifest(self) -> pd.DataFrame:
        """A row for each scene. The saved manifest also lists the files."""
        return _table([row for row, _ in self])

    def plot(self, scene: str = "scene-0001", ax: Axes | None = None) -> Axes:
        """Draw the cochleagram of one scene's mixture."""
        return Picture.of(self[scene].mixture).plot(scene, ax)

    def save(self, folder: Path | str) -> None:
        """Write manifest.csv, and a folder for each scene with its mixture and sources."""
        shared = {**dict(self.layout), "head": self.provenance.settings["head"]}
        with result_folder(folder, self.provenance) as scratch:
            rows = [row | _write(scene, scratch, row["scene"]) | shared for row, scene in self]
            write_table(_table(rows).assign(format=SCENE_SET_FORMAT), scratch / MANIFEST)

    def _describe(self, cast: Cast, staging: Staging) -> dict[str, Any]:
        about: dict[str, Any] = {"n_events": len(cast.events)}
        for at, (onset_s, offset_s) in enumerate(staging.spans_s):
            event, is_mono = f"event_{at + 1}", self.layout.field == "mono"
            about[event] = cast.events[at]
            about[f"{event}_azimuth_deg"] = None if is_mono else cast.azimuths_deg[at]
            about[f"{event}_onset_s"] = round(onset_s, 6)
            about[f"{event}_duration_s"] = round(offset_s - onset_s, 6)
            about[f"{event}_cut_from_s"] = round(self.starts_s.get(cast.events[at], 0.0), 6)
        return about | {"background": cast.background}

    def __repr__(self) -> str:
        sizes = f"{len(self.events)} event(s) and {len(self.backgrounds)} background(s)"
        return f"<{len(self)} scene(s) of {sizes}>"


def scenes(
    events: Path | str,
    backgrounds: Path | str,
    *,
    n_events: int | Iterable[int] = (1, 2),
    snr_db: float | Iterable[float] = PAPER_SNRS_DB,
    field: str = "diffuse",
    sofa: Path | str | None = None,
    rt60_s: float = 0.0,
    lead_in_s: float = 1.0,
    sample_rate_hz: int = 44_100,
    synthetic: bool = True,
    all_pairs: bool = False,
    seed: int = 0,
) -> Scenes:
    """Mix binaural scenes: every event, or pair of events, over every background at every SNR.

    Parameters
    ----------
    events, backgrounds
        Folders of recordings. Of an event, 2 s are played, from where it first sounds.
    n_events
        1, 2 or both.
    snr_db
        An event's energy over the background's, at both ears, over the event's span.
    field
        A ``"diffuse"`` or ``"point"`` background, or ``"mono"`` for no head at all.
    sofa
        A file of measured head responses. By default the head is a sphere.
    rt60_s
        The reverberation time. The tail has as much energy as the direct sound.
    lead_in_s
        How long the background is alone, before and after the events.
    synthetic
        Add the paper's pure tone, harmonic tone and Gaussian noise.
    all_pairs
        Pair each event with every other, and not only with the next by name.

    Examples
    --------
    >>> scenes("events", "backgrounds", n_events=1, snr_db=[0, 6]).save("set")  # doctest: +SKIP
    """
    layout = Layout.checked(
        {"field": field, "lead_in_s": lead_in_s, "rt60_s": rt60_s, "sample_rate_hz": sample_rate_hz}
    )
    counts = sorted(set(n_events if isinstance(n_events, Iterable) else [n_events]))
    snrs_db = sorted(set(map(float, snr_db if isinstance(snr_db, Iterable) else [snr_db])))
    if not counts or not set(counts) <= {1, 2}:
        raise InputError("a scene has 1 or 2 events. Ask for one of those.")
    if not snrs_db or not all(abs(each) <= MAX_SNR_DB for each in snrs_db):
        raise InputError(f"each SNR must be from {-MAX_SNR_DB:g} to {MAX_SNR_DB:g} dB.")
    counts = list(map(int, counts))
    head = _head(sofa, layout)

    rng, rate_hz = np.random.default_rng(seed), layout.sample_rate_hz
    (event_files, odd), (background_files, more) = sounds_in(events), sounds_in(backgrounds)
    made_events = synthetic_events(rate_hz) if synthetic else {}
    made_backgrounds = synthetic_backgrounds(rate_hz, rng) if synthetic else {}
    names = [*event_files, *made_events], [*background_files, *made_backgrounds]
    plan = [cast for n in counts for cast in casts(*names, n, rng, all_pairs)]
    _check_size(plan, layout, len(snrs_db))
    if skipped := list(dict.fromkeys(odd + more)):
        shown = ", ".join(path.name for path in skipped[:MAX_NAMES_SHOWN])
        log.warning(
            "Skipped %d file(s) or folder(s) that are not WAV, FLAC, Ogg, MP3 or AIFF: %s.",
            *(len(skipped), shown + ", …" * (len(skipped) > MAX_NAMES_SHOWN)),
        )

    sounds, starts_s = {}, {}
    for name, path in event_files.items():
        sounds[name], starts_s[name] = _excerpt(path, EVENT_S, is_event=True)
    behind = {name: _excerpt(path, MAX_BACKGROUND_S)[0] for name, path in background_files.items()}

    inputs = [*event_files.values(), *background_files.values(), *([sofa] if sofa else [])]
    sha256 = hashlib.sha256("".join(map(file_sha256, inputs)).encode()).hexdigest()
    settings = {
        **dict(layout),
        "head": Path(sofa).name if sofa else "sphere",
        "n_events": counts,
        "snrs_db": snrs_db,
        "synthetic": synthetic,
        "all_pairs": all_pairs,
        "n_skipped": len(skipped),
    }
    provenance = Provenance("scenes", settings, seed, sha256, inputs=inputs)
    material = sounds | made_events, behind | made_backgrounds, starts_s, skipped
    return Scenes(plan, snrs_db, *material, layout, head, rng, provenance)


def _head(sofa: Path | str | None, layout: Layout) -> Head:
    if not sofa:
        return Head.spherical(layout.sample_rate_hz)
    if layout.field == "mono":
        raise InputError("mono scenes have no head. Drop the SOFA file, or choose another field.")
    head = read_sofa(sofa)
    if layout.field == "diffuse" or layout.rt60_s:
        with located(sofa):
            head.check_all_round()
    return head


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


def _excerpt(path: Path, duration_s: float, is_event: bool = False) -> tuple[Sound, float]:
    """The part of a recording that is played, and where it starts."""
    mono = live_channel(read_sound(path))
    start_s = event_start_s(mono, duration_s) if is_event else 0.0
    start = round(start_s * mono.sample_rate_hz)
    used = mono.samples[start : start + round(duration_s * mono.sample_rate_hz)].copy()
    if not np.ptp(used):
        raise InputError(
            f"{path}: the {duration_s:g} s that would be used are silent. "
            "Trim the silence, or remove the file."
        )
    if start:
        log.warning("%s is cut from %.2f s, where it begins to sound.", path, start_s)
    return Sound(used, mono.sample_rate_hz), start_s


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    # Two-event scenes come last, so the last row has every column, in order.
    return pd.DataFrame(rows, columns=list(rows[-1]))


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
