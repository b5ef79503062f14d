"""Sound through PsychoPy's ptb backend, on exactly the device and at the rate asked for."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from psychopy.hardware.speaker import SpeakerDevice
from psychopy.hardware.speaker.speaker_psychtoolbox import PsychtoolboxSpeakerDevice
from psychopy.sound.audioclip import AudioClip
from psychopy.sound.backend_ptb import SoundPTB
from psychtoolbox import GetSecs, PsychPortAudio, audio

from ...errors import InputError, suggestion
from ...stimuli.synthesis import Sound
from ..level import OutputLevel

FADE_S, FADE_LEAD_S = 0.05, 0.15
POLL_S, MIN_FREEZE_S, STALL_S = 0.004, 0.03, 3.0
# A dropout moves the card's clock by a buffer or more at once. Smaller steps are its jitter.
SLIP_BUFFERS, MIN_SLIP_S = 0.7, 0.005
MASTER_PLAYBACK, SHARED_LOW_LATENCY = 1 + 8, 1


@dataclass(frozen=True)
class Device:
    """`name` includes the sound system, since one card can appear under several."""

    name: str
    index: int
    n_channels: int
    default_rate_hz: float


def now_s() -> float:
    """The clock of sound onsets and key presses."""
    return float(GetSecs())


def output_devices() -> list[Device]:
    audio.verbosity(1)
    # Otherwise listing devices suspends PulseAudio, and playback is silent without an error.
    PsychPortAudio("EngineTunables", [], [], [], 0)
    return [
        Device(
            f"{each['DeviceName']} [{each['HostAudioAPIName']}]",
            int(each["DeviceIndex"]),
            int(each["NrOutputChannels"]),
            each["DefaultSampleRate"],
        )
        for each in audio.get_devices() or []
        if each["NrOutputChannels"] >= 2
    ]


def find_device(name: str) -> Device:
    """The device with this name. The sound system in brackets may be left off if it is unique."""
    devices = output_devices()
    if not devices:
        raise InputError("there is no stereo sound device. Plug one in.")
    fitting = [each for each in devices if name in (each.name, each.name.rpartition(" [")[0])]
    if len(fitting) != 1:
        cause = "several sound devices are" if fitting else "no sound device is"
        names = [each.name for each in fitting or devices]
        raise InputError(f"{cause} named '{name}'. {suggestion('' if fitting else name, names)}")
    return fitting[0]


class _Speaker(PsychtoolboxSpeakerDevice):  # type: ignore[misc]
    """The stock class opens every channel, and tries other rates without saying so."""

    def __init__(self, device: Device, rate_hz: int, latency_s: float) -> None:
        self._latency_s, self.sampleRateHz, self.channels = latency_s, rate_hz, 2
        super().__init__(index=device.index, resample=False)

    def createStream(self) -> None:
        self.stream = audio.Stream(
            self.index,
            MASTER_PLAYBACK,
            SHARED_LOW_LATENCY,
            self.sampleRateHz,
            self.channels,
            suggested_latency=self._latency_s,
        )


class Player:
    """Plays one buffer at a time. Each must first pass `OutputLevel.check`."""

    def __init__(self, device: Device, rate_hz: int, latency_s: float, level: OutputLevel) -> None:
        if not 0.005 <= latency_s <= 0.5:
            raise InputError(f"the latency is {latency_s:g} s, but must be 0.005 to 0.5 s.")
        self.device, self.rate_hz, self.level = device, rate_hz, level
        SpeakerDevice.backend = "ptb"
        try:
            self._speaker = _Speaker(device, rate_hz, latency_s)
        except Exception as error:  # Psychtoolbox raises nothing more specific
            raise InputError(
                f"{device.name} does not open in stereo at {rate_hz} Hz ({error}). Close other "
                f"programs, or set sample_rate_hz to its own {device.default_rate_hz:.0f}."
            ) from None
        status = self._speaker.stream.status
        if status["SampleRate"] != rate_hz:
            self._speaker.close()
            raise InputError(
                f"{device.name} opened at {status['SampleRate']:g} Hz, and not at {rate_hz} Hz. "
                "Set the device and the study's sample_rate_hz alike."
            )
        self.latency_s = max(latency_s, float(status["PredictedLatency"]))
        self._samples = np.zeros((rate_hz // 10, 2), np.float32)
        # One sound, refilled: PsychoPy never frees those that it makes.
        self._sound = SoundPTB(
            self._clip(), sampleRate=rate_hz, hamming=False, speaker=self._speaker, autoLog=False
        )
        self._due_s, self._behind_s, self._watching = 0.0, 0.0, False
        self._xruns_before = self._n_xruns = self._slipped = 0

    def play(self, sound: Sound, when_s: float = 0.0) -> None:
        """Start at `when_s` on the clock of `now_s`, or as soon as possible after."""
        if sound.sample_rate_hz != self.rate_hz:
            raise InputError(f"the sound is at {sound.sample_rate_hz} Hz, not {self.rate_hz} Hz.")
        self.level.check(sound)
        self.fade_out()
        self._samples = sound.samples
        self._sound.setSound(self._clip(), hamming=False, log=False)
        self._xruns_before, self._n_xruns, self._slipped = self._xruns(), 0, 0
        when_s = max(when_s, now_s())
        self._due_s = when_s + sound.duration_s
        self._sound.track.start(repetitions=1, when=when_s)
        self._behind_s, self._watching = 0.0, True

    @property
    def onset_s(self) -> float | None:
        """When the first sample reaches the output, once the driver has it."""
        status = self._status()
        return float(status["StartTime"]) if status["ElapsedOutSamples"] else None

    @property
    def frames_taken(self) -> int:
        return int(self._status()["ElapsedOutSamples"])

    @property
    def busy(self) -> bool:
        """Whether the driver has yet to take the last sample."""
        if self._status()["State"] != 0 and now_s() > self._due_s + STALL_S:
            taken = self.frames_taken
            time.sleep(1)  # it may be the whole computer that slept
            if self.frames_taken == taken and self._status()["State"] != 0:
                raise InputError(f"{self.device.name} has stopped playing. Is it still plugged in?")
            self._due_s = now_s()
        return bool(self._status()["State"] != 0)

    @property
    def dropouts(self) -> int:
        """From the latest `play` to the end of its sound."""
        self._status()
        return max(self._n_xruns, self._slipped)

    def idle(self) -> None:
        """Sleep between polls. Oversleeping the latency means that the whole process stood still.

        A sound server may then drop the late samples, which leaves the card's clock on time.
        """
        watching, before_s = self._watching, now_s()
        time.sleep(POLL_S)
        if watching and now_s() - before_s > max(self.latency_s, MIN_FREEZE_S):
            self._slipped |= self.frames_taken > 0

    def fade_out(self) -> None:
        """Stop without a click, by rewriting the part of the buffer that is yet to be read."""
        status, self._watching = self._status(), False
        if status["State"] == 0:
            return
        lead_s = FADE_LEAD_S + self.latency_s
        if not status["ElapsedOutSamples"] and status["RequestedStartTime"] > now_s() + 2 * lead_s:
            self._sound.track.stop()
            return
        start = int(status["ElapsedOutSamples"] + FADE_LEAD_S * self.rate_hz + status["BufferSize"])
        ramp = np.cos(np.linspace(0, np.pi / 2, round(FADE_S * self.rate_hz)))[:, None] ** 2
        tail = np.zeros_like(self._samples[start:])
        tail[: len(ramp)] = self._samples[start : start + len(ramp)] * ramp[: len(tail)]
        if len(tail):
            PsychPortAudio("RefillBuffer", self._sound.track.handle, 0, tail, start)
        give_up_s = now_s() + STALL_S
        while (status := self._status())["State"] != 0 and now_s() < give_up_s:
            if status["ElapsedOutSamples"] >= start + len(ramp):
                break
            time.sleep(0.005)
        self._sound.track.stop(block_until_stopped=int(now_s() < give_up_s))

    def close(self) -> None:
        self.fade_out()
        time.sleep(2 * self.latency_s)  # lets the device play what it already holds
        self._sound.track.close()
        self._speaker.close()

    def _clip(self) -> Any:
        return AudioClip(self._samples, sampleRateHz=self.rate_hz)

    def _status(self) -> Any:
        """Ask the driver, and note any sign of a dropout.

        Its count of underruns misses many. But after a dropout the samples taken no longer
        match the time gone by, so that is watched too.
        """
        status = self._sound.statusDetailed
        if self._watching:
            self._watching = status["State"] != 0
            self._n_xruns = self._xruns() - self._xruns_before
            if taken_s := status["ElapsedOutSamples"] / self.rate_hz:
                clock_s = status["CurrentStreamTime" if self._watching else "EstimatedStopTime"]
                behind_s = clock_s - status["StartTime"] - taken_s
                slip_s = max(SLIP_BUFFERS * status["BufferSize"] / self.rate_hz, MIN_SLIP_S)
                self._slipped |= abs(behind_s - self._behind_s) > slip_s
                self._behind_s = behind_s
        return status

    def _xruns(self) -> int:
        return int(self._speaker.stream.status["XRuns"])
