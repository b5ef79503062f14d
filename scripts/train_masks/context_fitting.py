"""Fitting the context network to whole scenes with PyTorch, by the events' waveform."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from mixtures import BANDS, TRANSFORM
from torch.nn import functional

from unbraid.model.scene.context import N_HALVINGS, POOLED_FROM, ContextNetwork
from unbraid.model.scene.masks import noise_weights
from unbraid.model.scene.resolutions import N_ESTIMATES
from unbraid.parallel import track

# The features of each cell: in the first layer, after each number of halvings, and of each pitch.
N_OWN, WIDTHS, PITCH_WIDTH, N_TRACKS = 32, (16, 32, 48, 64, 64), 16, 4
CUE_LAYERS = "cell", "frame", "band"
SCENES_PER_STEP = 4
# Making a scene costs more than learning from it, so each step adds one to a pool and draws four.
POOL = 500
MUON_RATE, ADAM_RATE, WEIGHT_DECAY, WARM_STEPS = 0.006, 0.002, 0.03, 60
# The learning rate falls to nothing over this last share of the steps.
COOLING = 0.8
# A network that is trained further starts again at this share of the learning rate.
FURTHER_PACE = 0.5
# No scene is asked for an error below this share of its events' power.
LEAST_ERROR = 3e-4
# An SI-SDR under this ratio is a failure, however far under.
FAILED = 0.005
# A background alone may leak this share of its power, and its loss has this weight.
LEAK, ALONE_WEIGHT = 0.01, 0.5
# One scene that fails badly must not decide a step. One with nothing to teach leaves the pool.
MAX_GRADIENT, MIN_GRADIENT = 10.0, 0.1


@dataclass
class Example:
    """`cues` are stacked. At the left ear, `beams` and `noises` are spectra and `events` a wave."""

    kind: str
    cues: tuple
    beams: np.ndarray
    noises: np.ndarray
    events: np.ndarray
    background_energy: float


class Trainable(ContextNetwork):
    """The same network on 16-bit tensors. Each layer is a pair: weights and biases."""

    def _by_frames(self, step, *maps):
        return step(*maps)

    def _dense(self, name, values):
        weights, biases = (each.bfloat16() for each in self.layers[name])
        return functional.linear(values, weights.T, biases)

    def _convolved(self, name, values):
        weights, biases = (each.bfloat16() for each in self.layers[name])
        kernel = weights.view(3, 3, -1, len(biases)).permute(3, 2, 0, 1)
        image = values[None].permute(0, 3, 1, 2)
        return functional.conv2d(image, kernel, biases, padding=1).permute(0, 2, 3, 1).squeeze(0)

    def _refined(self, name, values):
        return values + self._convolved(name, values.relu())

    def _combs(self, n_bands, bin_hz):
        return _combs(n_bands, bin_hz)

    def _chosen(self, scores):
        return functional.pad(scores, (0, 0, 0, 1)).softmax(0)[:-1]

    def _rectified(self, values):
        return values.relu()

    def _padded(self, values, n_frames, n_bands):
        return functional.pad(values, (0, 0, 0, n_bands, 0, n_frames))


@cache
def _combs(n_bands, bin_hz):
    return [torch.tensor(each).bfloat16() for each in ContextNetwork({})._combs(n_bands, bin_hz)]


class Masked(torch.autograd.Function):
    """The waveform of the masked beams less the weighted noises. A transform gives its slope."""

    @staticmethod
    def forward(ctx, masks, weights, example):
        ctx.example, ctx.n_bands = example, masks.shape[2]
        spread = np.repeat(masks.detach().numpy(), BANDS.widths[: ctx.n_bands], axis=2)
        spectra = np.zeros((1, spread.shape[1], len(TRANSFORM.frequency_hz)), np.complex64)
        spectra[0, :, : spread.shape[2]] = (spread * example.beams).sum(axis=0)
        spectra[0, :, : weights.shape[2]] -= (weights.detach().numpy() * example.noises).sum(axis=0)
        return torch.from_numpy(TRANSFORM.inverse(spectra, len(example.events))[:, 0])

    @staticmethod
    def backward(ctx, slope):
        spectra = TRANSFORM.forward(slope.numpy()[:, None] / (3 * TRANSFORM.hop)).conj()
        by_bin, by_noise = (
            (spectra[..., : each.shape[2]] * each).real
            for each in (ctx.example.beams, ctx.example.noises)
        )
        by_band = np.add.reduceat(by_bin, BANDS.starts[: ctx.n_bands], axis=2)
        return torch.from_numpy(by_band), torch.from_numpy(-by_noise), None


def found_by(network, example):
    """The waveform that the network takes for the events."""
    log_odds = network.log_odds(example.kind, *example.cues, TRANSFORM.frequency_hz[1])
    shares = log_odds.permute(2, 0, 1).contiguous().float().sigmoid()
    masks, low = shares[:-N_ESTIMATES], shares[..., : example.noises.shape[2]]
    return Masked.apply(masks, noise_weights(low[-N_ESTIMATES:], low[0]), example)


def loss(found, example):
    """The mean logarithm of the scale-invariant error and the plain one, which sets the level."""
    events = torch.from_numpy(example.events)
    kept, wanted = found @ found, events @ events
    if wanted == 0:
        return ALONE_WEIGHT * torch.log(kept / example.background_energy + LEAK)
    plain = (found - events).square().sum() / wanted + LEAST_ERROR
    right = (found @ events).relu() ** 2 / wanted / (kept + 1e-6 * wanted)
    return torch.log(plain * (1 - right + LEAST_ERROR) / (right + FAILED)) / 2


def shapes(examples):
    """Yield each layer's name, numbers of inputs and outputs, and the size of its first weights."""
    for kind, example in {each.kind: each for each in examples}.items():
        for name, cues in zip(CUE_LAYERS, example.cues, strict=True):
            yield f"{kind}.{name}", cues.shape[-1], N_OWN, 1 if name == "cell" else 0.3
        yield f"{kind}.masks", WIDTHS[0], len(example.beams) + N_ESTIMATES, 0.3
        yield f"{kind}.own", N_OWN, len(example.beams) + N_ESTIMATES, 0
    yield "in", N_OWN, WIDTHS[0], 1.4
    for depth, width in enumerate(WIDTHS):
        yield from ((f"{depth}.{name}", 9 * width, width, 0.5) for name in ("before", "after"))
        if depth >= POOLED_FROM:
            yield f"{depth}.between", 9 * width, width, 0.5
            yield f"{depth}.pooled", width, width, 1
            yield from ((f"{depth}.{name}", width, width, 0.3) for name in ("band", "frame"))
        if depth < N_HALVINGS:
            yield f"{depth}.down", 4 * width, WIDTHS[depth + 1], 1.4
            yield f"{depth}.up", WIDTHS[depth + 1], 4 * width, 0.5
    yield "pitch.in", WIDTHS[0], N_TRACKS, 1
    yield "pitch.first", 9 * N_TRACKS, PITCH_WIDTH, 1
    yield "pitch.second", 9 * PITCH_WIDTH, PITCH_WIDTH, 0.5
    yield "pitch.out", PITCH_WIDTH, N_TRACKS, 1
    yield "harmonics", N_TRACKS, WIDTHS[0], 1
    yield "out", 9 * WIDTHS[0], WIDTHS[0], 0.5
    yield "rejoin", WIDTHS[0], N_OWN, 0.3


class Learner:
    """`draw` makes a new `Example`."""

    def __init__(self, draw, rng):
        self.draw, self.rng = draw, rng
        first = [draw() for _ in range(POOL // 4)]
        self.scalings = {}
        for kind in dict.fromkeys(each.kind for each in first):
            columns = zip(*(each.cues for each in first if each.kind == kind), strict=True)
            rows = [np.concatenate([x[::7].reshape(-1, x.shape[-1]) for x in c]) for c in columns]
            self.scalings[kind] = [(x.mean(0, float), x.std(0, float) + 1e-3) for x in rows]
        self.layers = {
            name: [
                torch.tensor(values, dtype=torch.float32, requires_grad=True)
                for values in (rng.normal(0, size / n_in**0.5, (n_in, n_out)), np.zeros(n_out))
            ]
            for name, n_in, n_out, size in shapes(first)
        }
        self.pool = [self._standardised(each) for each in first]
        self.tensors = [each for layer in self.layers.values() for each in layer]
        is_wide = [each.ndim == 2 and min(each.shape) >= WIDTHS[0] for each in self.tensors]
        wide, others = (
            [each for each, found in zip(self.tensors, is_wide, strict=True) if found == wanted]
            for wanted in (True, False)
        )
        # Muon takes a matrix's rows for its outputs, and would lengthen the steps of tall ones.
        groups = [{"params": [w], "lr": MUON_RATE / max(1, len(w) / len(w.T)) ** 0.5} for w in wide]
        self.optimisers = [
            torch.optim.Muon(groups, weight_decay=WEIGHT_DECAY, momentum=0.9),
            torch.optim.AdamW(others, ADAM_RATE, (0.9, 0.99), weight_decay=0, fused=True),
        ]
        self.groups = [(g, g["lr"]) for each in self.optimisers for g in each.param_groups]

    def _standardised(self, example):
        pairs = zip(example.cues, self.scalings[example.kind], strict=True)
        example.cues = [
            torch.from_numpy((cues - centre.astype("f4")) / scale.astype("f4"))
            .bfloat16()
            .contiguous()
            for cues, (centre, scale) in pairs
        ]
        return example

    def start_again(self, values, draw):
        """From these values of `tensors`, on other examples."""
        with torch.no_grad():
            torch._foreach_copy_(self.tensors, values)
        self.draw, self.pool = draw, [self._standardised(draw()) for _ in range(POOL // 4)]

    def learn(self, n_steps, pace, description):
        for step in track(range(n_steps), description):
            self.step(pace * min((step + 1) / WARM_STEPS, 1, (1 - step / n_steps) / COOLING))

    def step(self, pace):
        """One step at this share of the full learning rate. Returns the mean loss."""
        self.pool = [*self.pool[1 - POOL :], self._standardised(self.draw())]
        network, losses, gradients = Trainable(self.layers), [], []
        for _ in range(SCENES_PER_STEP):
            example = self.pool[at := self.rng.integers(len(self.pool))]
            value = loss(found_by(network, example), example)
            gradient = torch.autograd.grad(value, self.tensors, materialize_grads=True)
            size = float(torch.nn.utils.get_total_norm(gradient))
            if size > MAX_GRADIENT:
                torch._foreach_mul_(gradient, MAX_GRADIENT / size)
            elif size < MIN_GRADIENT:
                self.pool.pop(at)
            gradients.append(gradient)
            losses.append(value.item())
        for tensor, *parts in zip(self.tensors, *gradients, strict=True):
            tensor.grad = sum(parts[1:], parts[0])
        for group, rate in self.groups:
            group["lr"] = pace * rate
        for optimiser in self.optimisers:
            optimiser.step()
        return np.mean(losses)

    def network(self, kind):
        """The layers for that kind of sound, with the cues' scaling folded into the first."""
        layers = {
            name: np.vstack([each.detach().numpy() for each in layer])
            for name, layer in self.layers.items()
        }
        for name, (centre, scale) in zip(CUE_LAYERS, self.scalings[kind], strict=True):
            layer = layers[f"{kind}.{name}"]
            layer[:-1] /= scale[:, None]
            layer[-1] -= centre @ layer[:-1]
        others = tuple(self.scalings.keys() - {kind})
        return ContextNetwork(
            {name: x for name, x in layers.items() if not name.startswith(others)}
        )


def fitted_in_context(draw_either, draws, n_steps, n_further, rng):
    """A network for each kind of sound in `draws`. They learn as one, and then each alone."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    learner, networks = Learner(draw_either, rng), {}
    learner.learn(n_steps, 1, "Fitting the context network")
    shared = [each.detach().clone() for each in learner.tensors]
    for kind, draw in draws.items():
        learner.start_again(shared, draw)
        learner.learn(n_further, FURTHER_PACE, f"Fitting it to {kind}")
        networks[kind] = learner.network(kind)
    return networks
