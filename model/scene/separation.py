"""Splitting a sound into streams that add up to it. Any background is the last.

The default method has two models: two dry sources (`pair`), and any number of sources over a
background (`foreground`). The first is used where it explains the sound.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ...errors import InputError, suggestion
from ...stimuli.scenes.limits import check_sound
from ...stimuli.synthesis import Sound
from ...stimuli.tones import Ints
from . import attention
from .directions import MAX_SOURCES, Rest, Votes, vote
from .foreground import foreground, holds_events
from .grouping import Sharer, by_direction, by_timbre, undivided
from .hidden import two_directions
from .pair import DRY_EVIDENCE, MIN_EVIDENCE, STEADY_DB, Pair, find_pair
from .spectra import Reals, Spectra, Transform
from .streams import Separation

METHODS = ("default", "paper")
MAX_STREAMS = MAX_SOURCES + 1
# A source has appeared once a stretch this long holds this share of its fullest such stretch.
BEGUN_S, BEGUN_SHARE = 10.0, 0.02
# About the most that each way of parting two equally loud sounds gains. A pair's grows with its
# evidence.
MASKS_DB, TIMBRE_DB, PAIR_DB = 25.0, 5.0, (6.0, 22.0)
PAIR_EVIDENCE = MIN_EVIDENCE, DRY_EVIDENCE + 0.3


def check_request(n_streams: int | None, method: str, attend: attention.Focus | None) -> None:
    if method not in METHODS:
        raise InputError(f"there is no method '{method}'. {suggestion(method, METHODS)}")
    if n_streams is not None and not 1 <= n_streams <= MAX_STREAMS:
        raise InputError(f"{n_streams} streams were asked for. Ask for 1 to {MAX_STREAMS}.")
    if attend and method == "paper":
        raise InputError("the paper's method cannot attend. Use the default method.")
    if attend and n_streams not in (None, 2):
        raise InputError("attending gives two streams: the source and the rest. Drop --streams.")


def separate(
    sound: Sound,
    n_streams: int | None = None,
    method: str = "default",
    attend: attention.Focus | None = None,
    seed: int = 0,
) -> Separation:
    """Split a mono or stereo sound. `n_streams` counts the background.

    Without `n_streams`, the default method infers the number and the paper's makes two.
    """
    check_request(n_streams, method, attend)
    check_sound(sound)
    if method == "paper":
        from . import features, paper

        n_streams = n_streams or 2
        labels = paper.cluster(features.feature_maps(sound), n_streams, seed)
        return Separation(sound, n_streams, partial(paper.resynthesise, sound, labels, n_streams))

    pair = find_pair(sound)
    # Where both sources pause and something else goes on, masks do better than beams.
    use_beams = pair and (pair.is_dry or pair.swing_db.min() < STEADY_DB)
    found = _as_pair(sound, pair, n_streams, attend) if pair and use_beams else None
    return found or _over_background(sound, n_streams, attend, seed)


def _as_pair(
    sound: Sound, pair: Pair, n_streams: int | None, attend: attention.Focus | None
) -> Separation | None:
    """None if two beams cannot give what was asked for."""
    is_steady, azimuths_deg = pair.swing_db < STEADY_DB, pair.directions.azimuths_deg
    one_is_background = pair.is_dry and is_steady.sum() == 1
    n_inferred = 2 if one_is_background else 3
    order = np.argsort(is_steady if one_is_background else pair.onsets, kind="stable")
    n_streams = 2 if attend else n_streams or n_inferred
    last_role = "background" if one_is_background or n_streams == 3 else "source"
    if isinstance(attend, attention.Azimuth):
        error_deg = np.abs(azimuths_deg - attend.azimuth_deg)
        if error_deg.min() > attention.REACH_DEG:
            return None
        order, last_role = error_deg.argsort(), "rest"
    elif attend or n_streams not in (2, 3):
        return None

    parts = [sound, sound]
    if n_streams == 3 and not pair.is_dry and not is_steady.all():
        # The source that pauses can be told from the background as well.
        parts[is_steady.argmin()] = foreground(sound)
    shares = [(parts[at], partial(_beam, pair, at)) for at in order[: n_streams - 1]]
    blocks = partial(_divided, sound, shares, pair.transform)
    most_db = float(np.interp(pair.evidence, PAIR_EVIDENCE, PAIR_DB))
    places = tuple(azimuths_deg[order].tolist())
    return Separation(sound, n_streams, blocks, n_inferred, places, last_role, most_db)


def _beam(pair: Pair, source: int, spectra: Spectra, frames: slice) -> Iterator[Spectra]:
    yield pair.beam(source, spectra)


def _over_background(
    sound: Sound, n_streams: int | None, attend: attention.Focus | None, seed: int
) -> Separation:
    events, transform = foreground(sound), Transform(sound.sample_rate_hz)
    votes = vote(events, sound)
    sources = votes.sources() if votes.has_events and holds_events(events, sound) else []
    n_inferred = len(sources) + 1
    may_hide_one = (
        len(sources) == 1 and n_streams == 2 and not attend and sound.samples.shape[1] == 2
    )
    n_streams = 2 if attend else n_streams or n_inferred
    if n_streams == 1:
        return Separation(sound, 1, partial(_whole, sound), n_inferred)
    n_sources = n_streams - 1
    if may_hide_one and not Rest.of(sound, events, sources).is_heard_alone:
        sources = two_directions(sound) or sources
    if len(sources) > 1:
        rest = Rest.of(sound, events, sources)
        # With too few streams to go round, sources come before a background that is never alone.
        if not attend and n_streams <= len(sources) and not rest.is_heard_alone:
            n_sources = n_streams
        if rest.is_leftover or n_sources == n_streams:
            events, votes = sound, vote(sound, sound)
    if attend:
        shares = [attention.attend(attend, sound, events, votes)]
        blocks = partial(_divided, sound, shares, transform)
        return Separation(sound, 2, blocks, n_inferred, (), "rest", MASKS_DB)

    share, azimuths_deg = _group(events, votes, sources, n_sources, n_streams - 1, seed)
    blocks = partial(_divided, sound, [(events, share)], transform)
    last_role = "source" if n_sources == n_streams else "background"
    of_sources_db = TIMBRE_DB if n_sources > max(len(sources), 1) else MASKS_DB
    most_db = (of_sources_db,) * (n_streams - 1) + (MASKS_DB,)
    return Separation(sound, n_streams, blocks, n_inferred, azimuths_deg, last_role, most_db)


def _group(
    events: Sound, votes: Votes, sources: list[int], n_sources: int, n_kept: int, seed: int
) -> tuple[Sharer, tuple[float, ...]]:
    """By direction where there are enough of them, and else by timbre. Earlier sources go first."""
    if n_sources == 1:
        share: Sharer = undivided
        labels = np.zeros(len(votes.weight), np.int64)
    elif len(sources) >= n_sources:
        sources = sources[:n_sources]
        share = by_direction(votes, sources, Transform(events.sample_rate_hz).frequency_hz)
        labels = votes.agreement[:, sources].argmax(axis=1)
    else:
        share, labels = by_timbre(events, votes, n_sources, seed)

    weights = (labels == np.arange(n_sources)[:, None]) * votes.weight
    is_empty = ~weights.any(axis=1)
    order = np.lexsort([first_appearances(weights, votes.hop_s), is_empty])
    azimuths_deg = votes.directions.azimuths_deg[(weights @ votes.agreement).argmax(axis=1)]
    azimuths_deg[is_empty | (events.samples.shape[1] == 1)] = np.nan

    def in_order(spectra: Spectra, frames: slice) -> Iterator[Spectra]:
        parts = list(share(spectra, frames))
        return (parts[at] for at in order[:n_kept])

    return undivided if n_sources == 1 else in_order, tuple(azimuths_deg[order].tolist())


def first_appearances(weights: Reals, hop_s: float) -> Ints:
    """The frame at which each source appears, from its `weights` by (source, frame)."""
    so_far, n_frames = weights.cumsum(axis=1, dtype=float), round(BEGUN_S / hop_s)
    lately = so_far - np.pad(so_far, ((0, 0), (n_frames, 0)))[:, :-n_frames]
    return np.asarray((lately > BEGUN_SHARE * lately.max(axis=1, keepdims=True)).argmax(axis=1))


def _whole(sound: Sound) -> Iterator[Reals]:
    for block in Transform(sound.sample_rate_hz).blocks(len(sound.samples)):
        yield sound.samples[block.read][None, block.keep]


def _divided(
    sound: Sound, shares: Sequence[tuple[Sound, Sharer]], transform: Transform
) -> Iterator[Reals]:
    """The shares of each part of `sound`, and then whatever is left of it."""
    for block in transform.blocks(len(sound.samples)):
        streams = []
        for part, share in shares:
            samples = part.samples[block.read]
            if share is undivided:
                streams.append(samples[block.keep])
                continue
            # A loop here would leave its last spectra in memory throughout the next block.
            streams += (
                transform.inverse(each, block.n_samples)[block.keep]
                for each in share(transform.forward(samples), block.frames)
            )
        yield np.array([*streams, sound.samples[block.read][block.keep] - sum(streams)])
