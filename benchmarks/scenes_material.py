"""The scenes on which the separator is tuned and judged.

The split was fixed before any setting was chosen. Events alternate in alphabetical order. The
held-out backgrounds are the paper's three: noise, a vehicle and a restaurant.
"""

import itertools

import numpy as np
from measure import SHARED
from scipy import signal

from unbraid.data.sounds import read_sound
from unbraid.data.sounds.sofa import read_sofa
from unbraid.stimuli.scenes.design import casts
from unbraid.stimuli.scenes.mixing import Layout, Scene, stage
from unbraid.stimuli.scenes.space import diffuse, point, reverberant
from unbraid.stimuli.scenes.synthetic import synthetic_backgrounds
from unbraid.stimuli.synthesis import Sound

AUDIO = SHARED / "audio"
EVENTS = {
    "tuning": ["drill", "female_voice", "piano", "ratchet", "saxophone", "train"],
    "held-out": ["drums", "male_voice", "pig", "saw", "scream"],
}
SNRS_DB = (-9, 0, 12)
CONDITIONS = {
    "Diffuse": (1, {}),
    "Mono": (1, {"field": "mono"}),
    "No lead-in": (1, {"lead_in_s": 0}),
    "Reverberant": (1, {"rt60_s": 0.5}),
    "Point": (1, {"field": "point"}),
    "Two events": (2, {}),
}
# Two sources that sound throughout: the reverberation time, and their SNR over a background.
AT_ONCE = {"Dry": (0, None), "In a room": (0.5, None), "Over a background": (0, 5)}
AT_ONCE_S = 3
AT_ONCE_AZIMUTHS_DEG = (-30, 30), (45, -45), (-60, 0), (0, 60), (60, -30)


def recording(kind, name):
    return read_sound(AUDIO / kind / f"{name}.flac")


def backgrounds(half, rng):
    if half == "held-out":
        recorded = {name: recording("backgrounds", name) for name in ("restaurant", "vehicle")}
        return recorded | synthetic_backgrounds(44_100, rng)
    # One recording is too few to tune on, so a crowd and a rumble are made from this half.
    n_frames = 5 * 44_100
    voice = recording("events", "female_voice").samples[:, 0]
    crowd = np.zeros(n_frames)
    for stretch in rng.integers(85, 170, 12):
        talker = signal.resample_poly(voice, stretch, 100)[:: rng.choice([-1, 1])]
        talker = np.pad(talker, (0, rng.integers(40_000)))
        looped = talker.take(rng.integers(n_frames) + np.arange(n_frames), mode="wrap")
        crowd += rng.uniform(0.4, 1) * looped
    room = rng.standard_normal(20_000) * np.exp(-np.arange(20_000) / 3000)
    crowd = signal.fftconvolve(np.tile(crowd, 2), room)[n_frames : 2 * n_frames]
    time_s = np.arange(n_frames) / 44_100
    rumble = signal.lfilter([1], [1, -1.97, 0.9702], rng.standard_normal(n_frames))
    hum = sum(np.sin(2 * np.pi * 43 * k * (time_s + 0.002 * np.sin(time_s))) / k for k in (1, 2, 4))
    rumble = (rumble / rumble.std() + hum) * (1 + 0.2 * np.sin(2 * np.pi * 0.7 * time_s))
    made = {"crowd": crowd, "rumble": rumble}
    return {"rain": recording("backgrounds", "rain")} | {
        name: Sound((wave / np.abs(wave).max()).astype(np.float32)[:, None], 44_100)
        for name, wave in made.items()
    }


def scenes(half, n_events, layout, snrs_db=SNRS_DB, seed=0):
    """Yield (cast, SNR, scene) for every event, or neighbouring pair, over every background."""
    rng = np.random.default_rng(seed)
    head = read_sofa(AUDIO / "hrtf" / "MIT_KEMAR_normal_pinna.sofa")
    behind = backgrounds(half, rng)
    for cast in casts(EVENTS[half], list(behind), n_events, rng):
        events = [recording("events", name) for name in cast.events]
        staging = stage(
            events, cast.azimuths_deg, behind[cast.background], Layout(**layout), head, rng
        )
        for snr_db in snrs_db:
            yield cast, snr_db, staging.at_snr(snr_db)


def at_once(half, rt60_s, snr_db, seed=0):
    """Yield (names, scene) for every pair of events, looped, equally loud and 60° or more apart."""
    rng = np.random.default_rng(seed)
    head = read_sofa(AUDIO / "hrtf" / "MIT_KEMAR_normal_pinna.sofa")
    n_frames = AT_ONCE_S * 44_100
    behind = [each for name, each in backgrounds(half, rng).items() if "/" not in name]
    for at, names in enumerate(itertools.combinations(EVENTS[half], 2)):
        parts = []
        for name, azimuth_deg in zip(names, AT_ONCE_AZIMUTHS_DEG[at % 5], strict=True):
            mono = np.resize(recording("events", name).samples[:, 0], n_frames)
            if rt60_s:
                parts.append(reverberant(mono, head, azimuth_deg, rt60_s, rng))
            else:
                parts.append(point(mono, head, azimuth_deg))
        if snr_db is not None:
            parts.append(diffuse(behind[at % len(behind)].samples[:, 0], n_frames, head, rng))
        sizes = 0.02, 0.02, 0.02 * 10 ** (-(snr_db or 0) / 20)
        scaled = (size * part / part.std() for size, part in zip(sizes, parts, strict=False))
        yield names, Scene(tuple(Sound(part.astype(np.float32), 44_100) for part in scaled))
