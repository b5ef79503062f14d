"""A rig with no hardware: an X server, a virtual sound card, and a robot at the keyboard.

Run as a script, this is `unbraid`, except that it names each screen on standard output as it
appears, and saves a picture of it in $SCREENSHOTS.
"""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

RATE_HZ = 48_000
DEVICE = "pulse [ALSA]"
FULL_SCALE_DB_SPL = 100.0, 97.0
PATIENCE_S = 90


class VirtualRig:
    def __init__(self, home, environment):
        self.home, self.environment = home, environment

    def calibrate(self):
        """Store what `unbraid calibrate` would."""
        calibration = {
            "device": DEVICE,
            "headphones": "test pair",
            "date": time.strftime("%Y-%m-%d"),
            "full_scale_db_spl": FULL_SCALE_DB_SPL,
            "volume_setting": "virtual",
        }
        (self.home / "calibrations.json").write_text(
            json.dumps({"format": 1, "calibrations": [calibration]})
        )

    def keys(self, *commands):
        subprocess.run(["xdotool", *map(str, commands)], env=self.environment, check=True)

    @contextmanager
    def unbraid(self, *arguments, **environment):
        """Start the command, while recording the sound card."""
        with tempfile.TemporaryFile() as raw, ExitStack() as stack:
            record = "parec -d lab.monitor --format=float32le --channels=2 --latency-msec=50"
            _start(stack, [*record.split(), f"--rate={RATE_HZ}"], env=self.environment, stdout=raw)
            process = _start(
                stack,
                [sys.executable, __file__, *map(str, arguments)],
                env=self.environment | {name: str(value) for name, value in environment.items()},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
            )
            yield Running(process, raw)


class Running:
    def __init__(self, process, raw):
        self.process, self._raw, self.output = process, raw, ""
        self._screens = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def screens(self):
        """The name of each screen, until the command ends."""
        while name := self._screens.get(timeout=PATIENCE_S):
            yield name
        self.process.wait(PATIENCE_S)
        assert "Traceback" not in self.output, self.output

    @property
    def n_frames(self):
        return os.fstat(self._raw.fileno()).st_size // 8

    def recording(self, since=0):
        raw = os.pread(self._raw.fileno(), 8 * (self.n_frames - since), 8 * since)
        return np.frombuffer(raw, "<f4").reshape(-1, 2)

    def wait_for_sound(self, peaks=None):
        """Until something new is heard, or something with these `peaks`. Returns each ear's."""
        since, give_up = self.n_frames, time.monotonic() + PATIENCE_S
        while time.monotonic() < give_up:
            time.sleep(0.01)
            new = self.recording(since)
            since += len(new)
            heard = np.abs(new).max(axis=0, initial=0)
            if heard.any() and (peaks is None or np.allclose(heard, peaks, rtol=1e-6, atol=0)):
                return heard
        raise AssertionError(f"the sound never came:\n{self.output}")

    def _read(self):
        for line in self.process.stdout:
            self.output += line
            if line.startswith("screen "):
                self._screens.put(line.split()[1])
        self._screens.put(None)


@contextmanager
def virtual_rig():
    # Not under pytest's folder, whose path can be too long for a socket.
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        home = Path(folder)
        private = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "UNBRAID_CONFIG"), folder)
        environment = os.environ | private | {"PULSE_SERVER": f"unix:{home / 'pulse.socket'}"}
        quiet = {"env": environment, "stderr": subprocess.DEVNULL}
        server = "Xvfb -displayfd 1 -screen 0 1024x768x24 -nolisten tcp -noreset"
        display = _start(stack, server.split(), stdout=subprocess.PIPE, **quiet).stdout.readline()
        environment["DISPLAY"] = f":{int(display)}"
        sound_card = [
            *["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"],
            *["--disable-shm", "-L"],
            f"module-null-sink sink_name=lab rate={RATE_HZ} format=float32le norewinds=1",
            "-L",
            f"module-native-protocol-unix socket={home / 'pulse.socket'} auth-anonymous=1",
        ]
        process = _start(stack, sound_card, **quiet)
        while subprocess.run(["pactl", "info"], stdout=subprocess.DEVNULL, **quiet).returncode:
            assert process.poll() is None, "PulseAudio did not start"
            time.sleep(0.05)
        yield VirtualRig(home, environment)


def _start(stack, command, **options):
    process = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(process.terminate)
    return process


def _announce_screens():
    from unbraid.experiments.rig.display import Display

    def show(display, screen):
        display.draw(screen)
        if folder := os.environ.get("SCREENSHOTS"):
            name = f"{screen.name}-lit" if screen.lit else screen.name
            display.window.getMovieFrame(buffer="back").save(Path(folder) / f"{name}.png")
            display.window.movieFrames.clear()
        display.window.flip()
        print(f"\nscreen {screen.name}", flush=True)

    Display.show = show


if __name__ == "__main__":
    from unbraid.cli.main import main

    if sys.argv[1] == "run" or "--windowed" in sys.argv:
        _announce_screens()
    main()
