"""Splitting a sound into streams that add up to it. The background is the last."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from scipy import ndimage

from ...errors import InputError, suggestion
from ...stimuli.scenes.limits import check_sound, peak
from ...stimuli.synthesis import Sound
from ...stimuli.tones import Floats
from . import attention
from .directions import MAX_SOURCES, Votes, lacks_background, vote
from .foreground import foreground
from .grouping import Sharer, by_direction, by_timbre, undivided
from .spectra import Reals, Spectra, Transform

METHODS = ("default", "paper")
MAX_STREAMS = MAX_SOURCES + 1
CEILING = 0.999
LIMITER_S = 0.005
SILENCE_DBFS = -200.0


@dataclass(frozen=True, eq=False)
class Separation:
    """`streams` holds every stream in memory, and `blocks` gives them a few seconds at a time.

    `n_inferred` is the number of streams that the default method finds, whatever was asked for.
    `azimuths_deg` is NaN where a stream has no direction. The streams add up to the input times
    `gain`, which is 1 unless the input itself passes full scale.
    """

    sound: Sound
    n_streams: int
    unlimited_blocks: Callable[[], Iterator[Reals]]
    n_inferred: int | None = None
    azimuths_deg: tuple[float, ...] = ()
    last_role: str = "background"
    # What the first whole pass through `blocks` has measured.
    _measured: dict[str, Floats] = field(default_factory=dict, init=False, repr=False)

    @property
    def roles(self) -> list[str]:
        others = "attended" if self.last_role == "rest" else "source"
        return [others] * (self.n_streams - 1) + [self.last_role]

    @property
    def products(self) -> Floats:
        """The mean product of each pair of streams. The diagonal holds their powers."""
        if not self._measured:
            for _ in self.blocks():
                pass
        return self._measured["products"]

    @property
    def levels_dbfs(self) -> Floats:
        """Each stream's RMS level."""
        return np.asarray(10 * np.log10(self.products.diagonal() + 10 ** (SILENCE_DBFS / 10)))

    @cached_property
    def gain(self) -> float:
        size = peak(self.sound)
        return CEILING / size if size > 1 else 1.0

    def blocks(self) -> Iterator[Reals]:
        """Arrays of shape (streams, samples, channels), all within full scale."""
        total = np.zeros((self.n_streams, self.n_streams))
        for unlimited in self.unlimited_blocks():
            block = _limited(unlimited * np.float32(self.gain), self.sound.sample_rate_hz)
            rows = block.reshape(self.n_streams, -1)
            total += rows @ rows.T
            yield block
        self._measured["products"] = total / self.sound.samples.size

    @cached_property
    def streams(self) -> list[Sound]:
        samples, start = np.empty((self.n_streams, *self.sound.samples.shape), np.float32), 0
        for block in self.blocks():
            samples[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return [Sound(each, self.sound.sample_rate_hz) for each in samples]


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

    events = foreground(sound)
    votes = vote(events, sound)
    sources = votes.sources() if votes.has_events else []
    n_inferred = len(sources) + 1
    if is_bare := len(sources) > 1 and lacks_background(sound, events, sources):
        events, votes = sound, vote(sound, sound)
    if attend:
        part, share = attention.attend(attend, sound, events, votes)
        return Separation(sound, 2, partial(_divided, sound, part, share), n_inferred, (), "rest")
    n_streams = n_streams or n_inferred
    if n_streams == 1:
        return Separation(sound, 1, partial(_whole, sound), n_inferred)
    # With no background to hold, the last stream is free for a source.
    n_sources = n_streams if is_bare and n_streams <= len(sources) else n_streams - 1
    share, azimuths_deg = _group(events, votes, sources, n_sources, n_streams - 1, seed)
    blocks = partial(_divided, sound, events, share)
    return Separation(sound, n_streams, blocks, n_inferred, azimuths_deg)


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
    so_far = weights.cumsum(axis=1)
    is_empty = so_far[:, -1] == 0
    order = np.lexsort([(so_far > 0.02 * so_far[:, -1:]).argmax(axis=1), is_empty])
    azimuths_deg = votes.directions.azimuths_deg[(weights @ votes.agreement).argmax(axis=1)]
    azimuths_deg[is_empty | (events.samples.shape[1] == 1)] = np.nan

    def in_order(spectra: Spectra, frames: slice) -> Iterator[Spectra]:
        parts = list(share(spectra, frames))
        return (parts[at] for at in order[:n_kept])

    return in_order, tuple(azimuths_deg[order].tolist())


def _whole(sound: Sound) -> Iterator[Reals]:
    for block in Transform(sound.sample_rate_hz).blocks(len(sound.samples)):
        yield sound.samples[block.read][None, block.keep]


def _divided(sound: Sound, part: Sound, share: Sharer) -> Iterator[Reals]:
    """The shares of `part`, and then whatever is left of `sound`."""
    transform = Transform(sound.sample_rate_hz)
    for block in transform.blocks(len(sound.samples)):
        spectra = transform.forward(part.samples[block.read])
        streams = [
            transform.inverse(each, block.n_samples)[block.keep]
            for each in share(spectra, block.frames)
        ]
        yield np.array([*streams, sound.samples[block.read][block.keep] - sum(streams)])


def _limited(streams: Reals, sample_rate_hz: int) -> Reals:
    """Where a stream would clip, ease all of them towards an equal share. The sum is kept."""
    if len(streams) == 1:
        return streams.clip(-1, 1)  # It is the input, so only rounding can pass full scale.
    if np.abs(streams).max() <= CEILING:
        return streams
    equal = streams.mean(axis=0)
    away = streams - equal
    room = (CEILING - np.sign(away) * equal) / np.maximum(np.abs(away), 1e-9)
    allowed = np.minimum(room.min(axis=(0, 2)), 1)
    size = 2 * round(LIMITER_S * sample_rate_hz) + 1
    eased = ndimage.uniform_filter1d(ndimage.minimum_filter1d(allowed, size), size)
    return np.asarray(equal + eased[:, None] * away, np.float32)
