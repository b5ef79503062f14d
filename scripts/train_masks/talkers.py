"""Strings of English words, spoken by the synthesisers flite and espeak-ng in many voices."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal
from sounds import LOOP, RATE_HZ, between, coloured, unit

TEXT = """the a of and to in is you that it he was for on are with they at be this have from or one
had by but not what all were we when your can said there each which she how their if will up other
about out many then them these some would make like him into time look more go see number no way
could people first water call who now find long down day get come made may over new sound take only
little work know place year give most very after thing just name good think great where help through
much before right mean old same tell boy follow want show around small large because change picture
children measure kitchen yellow morning together question usually remember station evening"""
# The range of each voice's mean pitch, in Hz. rms keeps its own.
FLITE_VOICES = {"awb": (85, 160), "rms": (85, 130), "kal16": (80, 150), "slt": (150, 260)}
ESPEAK_VOICES = "m1", "m3", "m7", "f1", "f2", "f4"
ESPEAK_SHARE = 0.2


def command(rng, text, path):
    if rng.random() < ESPEAK_SHARE:
        voice, pitch = f"en+{rng.choice(ESPEAK_VOICES)}", str(rng.integers(25, 75))
        return ["espeak-ng", "-v", voice, "-p", pitch, "-w", path, text]
    voice = rng.choice(list(FLITE_VOICES))
    pitch_hz = between(rng, *FLITE_VOICES[voice])
    settings = {
        "int_f0_target_mean": pitch_hz,
        "int_f0_target_stddev": pitch_hz * between(rng, 0.08, 0.25),
        "duration_stretch": between(rng, 0.8, 1.3),
    }
    options = [part for key, value in settings.items() for part in ("--setf", f"{key}={value:.2f}")]
    return ["flite", "-voice", voice, *options, "-t", text, "-o", path]


def talker(rng):
    """A loop of speech. It is played faster or slower, as if from a smaller or larger throat."""
    words = rng.choice(TEXT.split(), 18)
    text = " ".join(word + "," * (rng.random() < 0.1) for word in words)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "speech.wav"
        subprocess.run(command(rng, text, path), check=True)
        wave, rate_hz = soundfile.read(path, dtype="float32")
    wave = signal.resample_poly(wave, round(40 * RATE_HZ / rate_hz * between(rng, 0.83, 1.15)), 40)
    wave = np.resize(wave, LOOP)
    # The synthesisers stop at about 8 kHz. Noise that follows their hisses fills the top.
    above = signal.butter(4, 5000, "high", fs=RATE_HZ, output="sos")
    hiss = signal.sosfilt(above, signal.sosfilt(above, wave) * rng.standard_normal(LOOP))
    return coloured(rng, unit(wave + between(rng, 0.1, 0.7) * hiss), 3, (-2, 3))
