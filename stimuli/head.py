"""A spherical head: Woodworth's delay and Brown and Duda's (1998) one-pole shadow.

Azimuth is degrees, positive to the right. The last axis of every result is (left, right).
"""

import numpy as np
from numpy.typing import ArrayLike

from .tones import Floats

HEAD_RADIUS_M = 0.0875
SPEED_OF_SOUND_M_S = 343.0


def ear_delays_s(azimuth_deg: ArrayLike) -> Floats:
    """When the sound reaches each ear, counted from its arrival at the nearer one."""
    lateral = np.arcsin(np.sin(np.radians(azimuth_deg)))
    difference_s = HEAD_RADIUS_M / SPEED_OF_SOUND_M_S * (lateral + np.sin(lateral))
    return np.asarray(np.stack([difference_s, -difference_s], axis=-1).clip(min=0.0))


def ear_gains(frequency_hz: ArrayLike, azimuth_deg: ArrayLike) -> Floats:
    """Amplitude at each ear, relative to the same sound from straight ahead."""
    scaled = np.pi * np.asarray(frequency_hz)[..., None] * HEAD_RADIUS_M / SPEED_OF_SOUND_M_S

    def shadow(from_ear_deg: Floats) -> Floats:
        zero = 1.05 + 0.95 * np.cos(np.pi * from_ear_deg / 150)
        return np.asarray(np.hypot(1, zero * scaled))

    toward_right = np.sin(np.radians(azimuth_deg))[..., None]
    from_ear_deg = np.degrees(np.arccos(toward_right * np.array([-1.0, 1.0])))
    return shadow(from_ear_deg) / shadow(np.array(90.0))
