"""A serial trigger box, which puts each byte that it is sent on the EEG amplifier's lines."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import serial

from ..rig_settings import Rig, RigFault

REST = 0  # follows every code, since many boxes hold a byte until the next
WRITE_TIMEOUT_S = 1.0
SPIN_S = 0.002  # the last stretch before a code is too short to sleep through


@dataclass
class Trigger:
    """`due_s` and `sent_s` are on the box's clock. An `exact` one is never kept waiting."""

    code: int
    due_s: float
    exact: bool = True
    sent_s: float | None = None


class TriggerBox:
    """Writes codes at their times from a thread of its own, so that drawing cannot delay them."""

    def __init__(self, rig: Rig, clock: Callable[[], float]) -> None:
        self._name, self._width_s, self._clock = rig.trigger_port, rig.trigger_width_s, clock
        try:
            self._port = serial.Serial(
                self._name, rig.trigger_baud, write_timeout=WRITE_TIMEOUT_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise RigFault(
                f"the trigger box on {self._name} does not open ({error}). Plug it in, and close "
                "any program that holds it. `unbraid check` lists the serial ports."
            ) from None
        self._waiting: list[Trigger] = []
        self._changed = threading.Condition()
        self._error: OSError | None = None
        self._busy = self._closing = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def send(self, trigger: Trigger) -> None:
        """Write the code at its time, or as soon after as the line is free."""
        with self._changed:
            self._waiting.append(trigger)
            self._changed.notify_all()

    def cancel(self, trigger: Trigger) -> None:
        with self._changed:
            self._waiting = [each for each in self._waiting if each is not trigger]

    def drain(self) -> None:
        """Wait until every code has been written, or the box has failed."""
        with self._changed:
            self._changed.wait_for(lambda: self._error or not (self._waiting or self._busy))

    def probe(self) -> None:
        """Make sure that the box is still there, by a byte that marks nothing."""
        self.send(Trigger(REST, self._clock()))
        self.drain()
        self.check()

    def check(self) -> None:
        if self._error:
            raise RigFault(
                f"the trigger box on {self._name} has stopped taking codes ({self._error}). Is it "
                "still plugged in?"
            )

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join()
        self._port.close()

    def _work(self) -> None:
        while not self._error and (trigger := self._take_next()):
            try:
                self._write(trigger)
            except OSError as error:
                self._error = error
            with self._changed:
                self._busy = False
                self._changed.notify_all()

    def _take_next(self) -> Trigger | None:
        """Wait for the next code that is nearly due, or return None on closing."""
        with self._changed:
            while not self._closing:
                if not self._waiting:
                    self._changed.wait()
                    continue
                now_s = self._clock()
                trigger = min(self._waiting, key=lambda each: self._turn_s(each, now_s))
                if trigger.due_s - now_s <= SPIN_S:
                    self._waiting.remove(trigger)
                    self._busy = True
                    return trigger
                self._changed.wait(trigger.due_s - now_s - SPIN_S)
        return None

    def _turn_s(self, trigger: Trigger, now_s: float) -> float:
        """An answer's code goes first only if the line will be free again for the next tone's."""
        return trigger.due_s if trigger.exact else max(trigger.due_s, now_s) + 2 * self._width_s

    def _write(self, trigger: Trigger) -> None:
        while self._clock() < trigger.due_s:
            pass
        sent_s = self._clock()
        self._port.write(bytes([trigger.code]))
        trigger.sent_s = sent_s
        if trigger.code != REST:
            time.sleep(self._width_s)
            self._port.write(bytes([REST]))
            time.sleep(self._width_s / 2)  # so that the amplifier sees two codes as two
